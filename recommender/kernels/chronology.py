"""Sorts each user's events by when they happened."""

import numpy as np

from recommender.kernels.arrays import Hashes, Indices, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.hashing import mix


@kernel
def put_in_order(
    indptr: Offsets, items: Indices, hashes: Hashes, times: Offsets, positions: Offsets, order: Indices, steps: Indices
) -> None:
    """By time, then position (either may be empty), then a shuffle that is different for each history."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        salt = np.uint64(0)
        for slot in range(start, stop):
            salt += hashes[items[slot]]
        keys = np.empty(stop - start, np.int64)
        for slot in range(start, stop):
            keys[slot - start] = np.int64(mix(hashes[items[slot]] + salt))
        places = np.argsort(keys, kind="mergesort") + start
        for clock in (positions, times):
            if len(clock):
                places = places[np.argsort(clock[places], kind="mergesort")]
        step = 0
        for place in range(len(places)):
            now, before = places[place], places[max(place - 1, 0)]
            if (len(times) and times[now] != times[before]) or (len(positions) and positions[now] != positions[before]):
                step += 1
            order[start + place], steps[start + place] = now, step
