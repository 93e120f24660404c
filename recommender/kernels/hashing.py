"""Hashes that are the same on every machine, so that splits and samples follow from ids and the seed alone."""

import numpy as np

from recommender.kernels.arrays import Array, Hashes, Indices, Offsets
from recommender.kernels.compiler import inlined, kernel


@inlined
def mix(value: np.uint64) -> np.uint64:
    """The SplitMix64 finalizer (Steele, Lea and Flood 2014)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def hash_texts(offsets: Offsets, data: Array, seed: int, out: Hashes) -> None:
    """Hash each text `data[offsets[row]:offsets[row + 1]]`."""
    for row in range(len(out)):
        value = mix(np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15))
        for position in range(offsets[row], offsets[row + 1]):
            value = mix(value + np.uint64(data[position]) + np.uint64(1))
        out[row] = value


@kernel
def hash_pairs(users: Indices, items: Indices, user_hashes: Hashes, item_hashes: Hashes, out: Hashes) -> None:
    for row in range(len(out)):
        out[row] = mix(user_hashes[users[row]] + np.uint64(3) * item_hashes[items[row]])
