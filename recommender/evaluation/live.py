"""What users went on to do after some lists were made, and how much of it those lists had foreseen."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recommender.dataset.events import Events
from recommender.dataset.ids import Ids
from recommender.evaluation.metrics import LIST_LENGTH, ndcg
from recommender.kernels.arrays import Floats, Indices, Mask, Offsets
from recommender.kernels.arrivals import Log, arrivals
from recommender.models.base import or_zero

MOST_LIVE_USERS = 100_000


@dataclass(frozen=True)
class Sequel:
    """The items that some users liked next."""

    users: Ids
    items: Ids
    keys: Offsets  # sorted: a user's index << 32 | an item's

    @classmethod
    def of(cls, old: Events, new: Events, liked: float | None) -> "Sequel":
        """The events of `new` that `old` lacked, by users who had a history in it, unless rated below `liked`."""
        old_users = old.users.indices(new.users.text)
        rows = np.flatnonzero(_is_news(old, new, old_users))
        if new.values is not None and liked is not None:
            ratings = new.values if new.is_all_rated or new.opinions is None else new.opinions
            rows = rows[~(ratings[rows] < liked)]
        rows = rows[or_zero(old.by_user.counts, old_users[new.user_index[rows]]) > 0]
        users = np.unique(new.user_index[rows])
        if len(users) > MOST_LIVE_USERS:
            users = np.sort(users[np.argsort(new.users.hashes(0)[users])[:MOST_LIVE_USERS]])
            rows = rows[np.isin(new.user_index[rows], users)]
        keys = np.searchsorted(users, new.user_index[rows]) << 32 | new.item_index[rows]
        return cls(Ids(new.users.take(users)), new.items, np.unique(keys))

    def ndcg(self, lists: pa.Table) -> Floats:
        """Each user's, from the user_id, rank and item_id of their top ten. A user with no list scores 0."""
        users = self.users.indices(lists["user_id"]).astype(np.int64)
        hits = np.zeros((len(self.users), LIST_LENGTH), np.bool_)
        is_hit = np.isin(users << 32 | self.items.indices(lists["item_id"]), self.keys)
        hits[users[is_hit], lists["rank"].to_numpy()[is_hit] - 1] = True
        return ndcg(hits, np.bincount(self.keys >> 32))


def _is_news(old: Events, new: Events, old_users: Indices) -> Mask:
    """A known pair is news again at a later moment or, lacking those, with a new rating or more rows."""
    both = ((old.times, new.times), (old.positions, new.positions))
    moments = next(((was, now) for was, now in both if was is not None and now is not None), None)
    are_ratings = moments is None and old.is_all_rated and new.is_all_rated
    before, after = (
        Log(
            events.user_index,
            events.item_index,
            moments[side] if moments else np.empty(0, np.int64),
            events.by_user.source if are_ratings else np.empty(0),
        )
        for side, events in enumerate((old, new))
    )
    return arrivals(before, after, old_users, old.items.indices(new.items.text))
