"""Sorts each user's events by when they happened."""

import numpy as np

from recommender.kernels.arrays import Hashes, Indices, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.hashing import mix

_RUN = 32  # up to this many are sorted by counting, which vectorizes


@kernel
def put_in_order(
    users: Indices,
    indptr: Offsets,
    items: Indices,
    hashes: Hashes,
    clocks: tuple[Offsets, Offsets],
    out: tuple[Indices, Indices, Indices],
) -> None:
    """By time, then position (either clock may be empty), then a shuffle that is different for each history.

    `out` is (items, steps, order). Only final values are written to it, so two threads may sort the same user.
    """
    times, positions = clocks
    longest = 0
    for user in users:
        longest = max(longest, indptr[user + 1] - indptr[user])
    keys, rows = np.empty((2, longest), np.int64), np.empty((2, longest), np.int32)
    opens = np.empty(longest + 1, np.bool_)
    for user in users:
        start, count, salt = indptr[user], indptr[user + 1] - indptr[user], np.uint64(0)
        for place in range(count):
            rows[0, place], opens[place] = start + place, place == 0
            salt += hashes[items[start + place]]
        opens[count] = True
        for level, clock in enumerate((times, positions, times[:0])):
            is_shuffle, first = level == 2, 0
            while first < count and (len(clock) or is_shuffle):  # each run that is still tied
                last = first + 1
                while not opens[last]:
                    last += 1
                if last - first > 1:
                    for place in range(first, last):
                        row = rows[0, place]
                        keys[0, place] = np.int64(mix(hashes[items[row]] + salt)) if is_shuffle else clock[row]
                    _sort(keys, rows, first, last)
                    for place in range(first + 1, first + 1 if is_shuffle else last):
                        opens[place] = keys[0, place] != keys[0, place - 1]
                first = last
        step = -1
        for place in range(count):
            step += opens[place]
            row = rows[0, place]
            out[0][start + place], out[1][start + place], out[2][start + place] = items[row], step, row


@kernel
def _sort(keys: Offsets, rows: Indices, first: int, last: int) -> None:
    """A stable merge sort of both arrays' first lines, by the keys. The second lines are scratch."""
    for start in range(first, last, _RUN):
        stop = min(start + _RUN, last)
        for place in range(start, stop):
            key, rank = keys[0, place], start
            for other in range(np.uint64(start), np.uint64(stop)):
                rank += (keys[0, other] < key) | ((keys[0, other] == key) & (other < np.uint64(place)))
            keys[1, rank], rows[1, rank] = key, rows[0, place]
    source, width = 1, _RUN
    while width < last - first or source == 1:
        for start in range(first, last, 2 * width):
            middle, stop = min(start + width, last), min(start + 2 * width, last)
            left, right = start, middle
            for place in range(start, stop):
                a, b = np.uint64(min(left, last - 1)), np.uint64(min(right, last - 1))
                is_right = (left == middle) | ((right < stop) & (keys[source, b] < keys[source, a]))
                taken = b if is_right else a
                keys[1 - source, place], rows[1 - source, place] = keys[source, taken], rows[source, taken]
                left, right = left + (not is_right), right + is_right
        source, width = 1 - source, 2 * width
