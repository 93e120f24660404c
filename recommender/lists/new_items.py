"""Items too new to have a history, and whom to show each to."""

from typing import Any

import numpy as np
from scipy import sparse

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats32, Indices, Mask, Span
from recommender.lists.top import Request, leaders_for
from recommender.models.base import Model
from recommender.models.baselines.popular import days_before, first_seen, present_moment
from recommender.models.features import item_vectors
from recommender.models.profiles import BALANCED, profiles_of

_ENOUGH_USERS, _NEW_DAYS = 5, 14
_SHUFFLE = 1e-4


def new_items(events: Events) -> Mask:
    """Those that nobody has taken, or that fewer than five users have, all in the last fortnight."""
    counts = events.pairs.item_counts
    if events.times is None:
        return np.equal(counts, 0)
    now = present_moment(events)
    return (counts < _ENOUGH_USERS) & (days_before(now, first_seen(events, now)) <= _NEW_DAYS)


def newest_for(model: Model[Any], request: Request, is_new: Mask, n: int) -> Indices:
    """Each user's `n` new items, by how like their history the attributes are. Ties are shared out among users."""
    if not is_new.any():
        return np.empty((len(request.users), 0), np.int32)
    events, vectors = model.history_events, item_vectors(model.train_events)
    user_luck, item_luck = (
        np.append(ids.hashes(0) / 2.0**64, 0).astype(np.float32) for ids in (events.users, events.items)
    )
    columns = np.flatnonzero(is_new).astype(np.int32)
    of_new = vectors[columns].T.tocsr()

    def likeness(users: Indices, _: Span) -> Floats32:
        scores: Floats32 = _SHUFFLE * ((user_luck[users, None] + item_luck[columns]) % 1)
        if users[0] != UNKNOWN:
            indptr, items, weights = profiles_of(events, users).blended(BALANCED)
            profiles = sparse.csr_array((weights, items, indptr), shape=(len(users), events.n_items))
            scores += (profiles @ vectors @ of_new).toarray()
        return scores

    return (
        leaders_for(model, request._replace(allowed=is_new), n)
        .among_all(likeness, request.users, columns=columns)
        .items
    )
