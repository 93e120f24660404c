"""Each user's events in the order that they happened."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recommender.kernels.arrays import Indices, Offsets
from recommender.kernels.chronology import put_in_order
from recommender.kernels.sorting import gather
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


def histories_of(events: "Events") -> Histories:
    indptr, none = events.by_user.indptr, np.empty(0, np.int64)
    clocks = none if events.times is None else events.times, none if events.positions is None else events.positions
    # The shuffle depends on the items alone, so that a newcomer is treated like a known user with the same events.
    hashes = events.items.hashes(0)
    order, steps = np.empty((2, len(events)), np.int32)
    over_rows(lambda a, b: put_in_order(indptr[a : b + 1], events.item_index, hashes, *clocks, order, steps), indptr)
    return Histories(indptr, gather(events.item_index, order), steps, order)
