"""Finds the events that one set has and an earlier one lacked, in one pass over both."""

from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel


class Log(NamedTuple):
    """Events sorted by user, item and moment. An array that says nothing of what is new is empty."""

    users: Indices
    items: Indices
    moments: Offsets
    ratings: Floats


def arrivals(old: Log, new: Log, old_users: Indices, old_items: Indices) -> Mask:
    """Whether each event of `new` is news. The maps give each new index's old one, in the same order, or else -1."""
    is_news = np.ones(len(new.users), np.bool_)
    _unmark_known(old, new, old_users, old_items, is_news)
    return is_news


@kernel
def _unmark_known(old: Log, new: Log, old_users: Indices, old_items: Indices, is_news: Mask) -> None:
    n_old, n_new = len(old.users), len(new.users)
    start = stop = last = 0
    while stop < n_new:
        start = stop
        while stop < n_new and new.users[stop] == new.users[start] and new.items[stop] == new.items[start]:
            stop += 1
        user, item = old_users[new.users[start]], old_items[new.items[start]]
        if user < 0 or item < 0:
            continue
        while last < n_old and (old.users[last] < user or (old.users[last] == user and old.items[last] < item)):
            last += 1
        first = last
        while last < n_old and old.users[last] == user and old.items[last] == item:
            last += 1
        if first == last:
            continue
        for row in range(start, stop):
            if len(new.moments):
                is_news[row] = new.moments[row] > old.moments[last - 1]
            elif len(new.ratings):
                is_news[row] = row == stop - 1 and new.ratings[row] != old.ratings[last - 1]
            else:
                is_news[row] = row - start >= last - first
