"""Picks each row's largest entries without sorting the row."""

import numpy as np

from recommender.kernels.arrays import Mask, Offsets
from recommender.kernels.compiler import kernel

_HIGHEST = np.iinfo(np.int64).max


@kernel
def mark_largest(indptr: Offsets, quotas: Offsets, times: Offsets, hashes: Offsets, out: Mask) -> None:
    """Mark each row's `quota` largest entries by time (unless `times` is empty), then by hash. Spoils `hashes`."""
    for row in range(len(quotas)):
        start, stop = indptr[row], indptr[row + 1]
        if quotas[row] == 0:
            continue
        keys = hashes[start:stop]
        if len(times):
            cut = threshold(times[start:stop], quotas[row])
            for slot in range(len(keys)):
                if times[start + slot] != cut:
                    keys[slot] = _HIGHEST if times[start + slot] > cut else -_HIGHEST
        cut = threshold(keys, quotas[row])
        for slot in range(len(keys)):
            out[start + slot] = keys[slot] >= cut


@kernel
def threshold(keys: Offsets, quota: int) -> int:
    """A value that exactly `quota` keys reach or, in a tie, the tied value. Counting vectorizes; sorting doesn't."""
    low = high = keys[0]
    for slot in range(len(keys)):
        low, high = min(low, keys[slot]), max(high, keys[slot])
    while low < high:
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        reached = 0
        for slot in range(len(keys)):
            reached += keys[slot] >= middle
        if reached >= quota:
            low = middle
        if reached <= quota:
            high = middle - (reached < quota)
    return int(low)
