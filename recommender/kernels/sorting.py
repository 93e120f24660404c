"""Counting sorts: linear in the number of ratings, where a comparison sort would dominate a large run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from recommender.kernels.arrays import Array, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.threads import in_parallel, over_range, thread_count

_SMALLEST_PIECE = 100_000


def count(keys: Indices, n_keys: int) -> Offsets:
    """How often each key occurs."""
    counts = np.zeros(n_keys, np.int64)
    _count(keys, 0, len(keys), counts)
    return counts


def group(keys: Indices, n_keys: int) -> tuple[Offsets, Indices]:
    """(indptr, order): `order[indptr[k]:indptr[k + 1]]` are the positions that hold key k, ascending."""
    n_pieces = max(1, min(thread_count(), len(keys) // max(_SMALLEST_PIECE, n_keys)))
    cuts = [len(keys) * piece // n_pieces for piece in range(n_pieces + 1)]
    counts = np.zeros((n_pieces, n_keys), np.int64)
    in_parallel(lambda piece: _count(keys, cuts[piece], cuts[piece + 1], counts[piece]), range(n_pieces))
    indptr = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    cursors = indptr[:-1] + counts.cumsum(axis=0) - counts
    order = np.empty(len(keys), np.int32)
    in_parallel(lambda piece: _place(keys, cuts[piece], cuts[piece + 1], cursors[piece], order), range(n_pieces))
    return indptr, order


def gather(values: Array, order: Indices) -> Array:
    """`values[order]` on all threads, without NumPy's 64-bit copy of the whole order."""
    out = np.empty(len(order), values.dtype)

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, _SMALLEST_PIECE):
            piece = slice(first, min(first + _SMALLEST_PIECE, stop))
            np.take(values, order[piece], out=out[piece], mode="wrap")

    over_range(fill, len(order))
    return out


def joined(chunks: Sequence[Any], convert: Callable[[Any], Array], dtype: type) -> Array:
    """The converted chunks end to end, on all threads, and never all converted at once."""
    ends = np.cumsum([0, *map(len, chunks)])
    out = np.empty(ends[-1], dtype)
    in_parallel(lambda k: np.copyto(out[ends[k] : ends[k + 1]], convert(chunks[k])), range(len(chunks)))
    return out


def latest_of_pairs(users: Indices, items: Indices, times: Offsets, n_users: int) -> Indices:
    """Each distinct pair's latest position (by `times` unless that is empty, then by position), by user and item."""
    indptr, order = group(users, n_users)
    keep = np.ones(len(order), np.bool_)

    # A few users at a time, so that each sort stays in the cache.
    def sort_users(start: int, stop: int) -> None:
        while start < stop:
            end = min(stop, max(start + 1, int(np.searchsorted(indptr, indptr[start] + _SMALLEST_PIECE)) - 1))
            span = slice(indptr[start], indptr[end])
            keys = users[order[span]].astype(np.int64) << 32 | items[order[span]]
            if (keys[1:] <= keys[:-1]).any():
                by_key = np.argsort(keys)
                order[span] = order[span][by_key]
                _keep_latest(keys[by_key], order[span], times, keep[span])
            start = end

    over_range(sort_users, n_users, cost=max(1, len(order) // max(n_users, 1)))
    return order if keep.all() else order[keep]


@kernel
def _count(keys: Indices, start: int, stop: int, counts: Offsets) -> None:
    for position in range(start, stop):
        counts[keys[position]] += 1


@kernel
def _place(keys: Indices, start: int, stop: int, cursors: Offsets, order: Indices) -> None:
    for position in range(start, stop):
        order[cursors[keys[position]]] = position
        cursors[keys[position]] += 1


@kernel
def _keep_latest(keys: Offsets, order: Indices, times: Offsets, keep: Mask) -> None:
    """In each run of equal keys, carry the latest position to the run's end and keep only that."""
    for slot in range(1, len(keys)):
        if keys[slot] == keys[slot - 1]:
            first, second = min(order[slot - 1], order[slot]), max(order[slot - 1], order[slot])
            order[slot] = first if len(times) and times[first] > times[second] else second
            keep[slot - 1] = False
