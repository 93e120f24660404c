"""Values for many pairs of rows or cells, where the pairs come in runs that share their target."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import kernel
from recommender.kernels.sums import dot_of_rows


@kernel
def find_links(indptr: Offsets, linked: Indices, sources: Indices, targets: Indices) -> Offsets:
    """Where each target is in its source's row, which is ascending, or −1."""
    places = np.empty(len(sources), np.int64)
    for pair in range(len(sources)):
        low, stop = indptr[sources[pair]], indptr[sources[pair] + 1]
        length = stop - low
        while length > 1:
            half = length >> 1
            low += half * (linked[np.uint64(low + half)] <= targets[pair])
            length -= half
        places[pair] = low if low < stop and linked[low] == targets[pair] else -1
    return places


@kernel
def sparse_products(vectors: Rows, n_features: int, sources: Indices, targets: Indices) -> Floats32:
    """The inner product of each pair of rows."""
    indptr, features, amounts = vectors
    out, spread, held = np.zeros(len(sources), np.float32), np.zeros(n_features, np.float32), -1
    for pair in range(len(sources)):
        if targets[pair] != held:
            if held >= 0:
                for cell in range(indptr[held], indptr[held + 1]):
                    spread[features[cell]] = 0
            held = targets[pair]
            for cell in range(indptr[held], indptr[held + 1]):
                spread[features[cell]] = amounts[cell]
        for cell in range(indptr[sources[pair]], indptr[sources[pair] + 1]):
            out[pair] += amounts[cell] * spread[np.uint32(features[cell])]
    return out


@kernel
def cosines(factors: Floats32, sources: Indices, targets: Indices) -> Floats32:
    out = np.empty(len(sources), np.float32)
    for pair in range(len(sources)):
        one, other = sources[pair], targets[pair]
        own, others = dot_of_rows(factors, one, factors, one), dot_of_rows(factors, other, factors, other)
        product = dot_of_rows(factors, one, factors, other)
        out[pair] = product / max(np.sqrt(own) * np.sqrt(others), np.float32(1e-30))
    return out
