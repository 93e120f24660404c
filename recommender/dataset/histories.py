"""Each user's events in the order that they happened."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recommender.kernels.arrays import Indices, Offsets
from recommender.kernels.chronology import put_in_order
from recommender.kernels.threads import over_rows

if TYPE_CHECKING:
    from recommender.dataset.events import Events


class Histories(NamedTuple):
    """User u took `items[indptr[u]:indptr[u + 1]]`, oldest first.

    Events at one moment, such as a basket, share a step. Within it they are in the order of a hash, which means
    nothing. With neither times nor positions, a user's whole history is one step.
    """

    indptr: Offsets
    items: Indices
    steps: Indices  # from 0 for each user
    order: Indices  # `per_event[order]` puts anything that has an entry for each event in this order


class Chronicle:
    """Sorts a user's events when they are first asked for, as a list or a shard of lists needs only its own."""

    def __init__(self, events: "Events") -> None:
        times, positions = (
            np.require([] if clock is None else clock, np.int64, ["C", "W"])
            for clock in (events.times, events.positions)
        )
        self._histories = Histories(events.by_user.indptr, *np.empty((3, len(events)), np.int32))
        # The shuffle depends on the items alone, so that a newcomer is treated like a known user with the same events.
        self._given = events.by_user.indptr, events.item_index, events.items.hashes(0), (times, positions)
        self._is_sorted = np.zeros(events.n_users, np.bool_)

    def of(self, users: Indices) -> Histories:
        """Only these users' stretches of the arrays may be read."""
        indptr, out = self._histories.indptr, self._histories[1:]
        if len(new := users[~self._is_sorted[users]].astype(np.int32)):
            work = np.append(0, (indptr[new + 1] - indptr[new]).cumsum())
            over_rows(lambda start, stop: put_in_order(new[start:stop], *self._given, out), work)
            self._is_sorted[new] = True
        return self._histories
