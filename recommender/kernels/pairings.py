"""Listed items, each beside a run of liked ones. Listed item k has the pairings `starts[k]:starts[k + 1]`.

Its liked items are as many entries of `liked`, from `firsts[k]`.
"""

import numpy as np

from recommender.kernels.arrays import Array, Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import kernel
from recommender.kernels.sums import dot_of_rows


@kernel
def for_each_pairing(starts: Offsets, firsts: Offsets, per_entry: Array) -> Array:
    out = np.empty(starts[-1], per_entry.dtype)
    for row in range(len(firsts)):
        target, source = out[starts[row] : starts[row + 1]], per_entry[firsts[row] :]
        for place in range(len(target)):
            target[place] = source[place]
    return out


@kernel
def cubed_cosines(
    starts: Offsets, firsts: Offsets, liked: Indices, listed: Indices, factors: Floats32, least: float
) -> Floats32:
    """0 for a cosine up to `least`."""
    out, inverse_lengths = np.empty(starts[-1], np.float32), np.empty(len(liked), np.float32)
    for entry, item in enumerate(liked):
        inverse_lengths[entry] = _inverse_length(factors, item)
    for row, item in enumerate(listed):
        own, shift = _inverse_length(factors, item), firsts[row] - starts[row]
        for pairing in range(starts[row], starts[row + 1]):
            at = np.uint64(pairing + shift)
            cosine = dot_of_rows(factors, liked[at], factors, item) * own * inverse_lengths[at]
            out[np.uint64(pairing)] = cosine * cosine * cosine * np.float32(cosine > least)
    return out


@kernel
def _inverse_length(factors: Floats32, row: int) -> np.float32:
    return np.float32(1) / max(np.sqrt(dot_of_rows(factors, row, factors, row)), np.float32(1e-15))


@kernel
def links_to_listed(
    starts: Offsets, firsts: Offsets, liked: Indices, listed: Indices, incoming: Rows, n_items: int
) -> Floats32:
    """The value that the listed item's row of `incoming` has for the liked item, or 0."""
    out, spread = np.empty(starts[-1], np.float32), np.zeros(n_items, np.float32)
    indptr, sources, values = incoming
    by_item = np.argsort(listed)
    for place, row in enumerate(by_item):
        item, shift = listed[row], firsts[row] - starts[row]
        if place == 0 or listed[by_item[place - 1]] != item:
            for link in range(indptr[item], indptr[item + 1]):
                spread[sources[link]] = values[link]
        for pairing in range(starts[row], starts[row + 1]):
            out[np.uint64(pairing)] = spread[np.uint32(liked[np.uint64(pairing + shift)])]
        if place + 1 == len(listed) or listed[by_item[place + 1]] != item:
            for link in range(indptr[item], indptr[item + 1]):
                spread[sources[link]] = 0
    return out


@kernel
def cells(starts: Offsets, firsts: Offsets, liked: Indices, listed: Indices, matrix: Floats32) -> Floats32:
    """`matrix[listed, liked]`, or 0 where either is negative."""
    out = np.zeros(starts[-1], np.float32)
    for row in np.argsort(listed):  # so that each row of the matrix is fetched once
        shift = firsts[row] - starts[row]
        for pairing in range(starts[row], starts[row + 1] if listed[row] >= 0 else 0):
            column = liked[np.uint64(pairing + shift)]
            out[np.uint64(pairing)] = matrix[np.uint32(listed[row]), np.uint32(max(column, 0))] * (column >= 0)
    return out


@kernel
def add_shares(starts: Offsets, amounts: Floats32, out: Floats32) -> None:
    """Add each positive amount, as a share of its listed item's."""
    for row in range(len(starts) - 1):
        own, sums, total = amounts[starts[row] : starts[row + 1]], out[starts[row] : starts[row + 1]], np.float32(1e-20)
        for amount in own:
            total += max(amount, np.float32(0))
        for place in range(len(own)):
            sums[place] += max(own[place], np.float32(0)) / total


@kernel
def strongest(starts: Offsets, amounts: Floats32) -> Offsets:
    """Each listed item's pairing with the highest amount, the last in a tie, or −1 where none is above 0."""
    best = np.empty(len(starts) - 1, np.int64)
    for row in range(len(best)):
        found, highest = -1, np.float32(0)
        for pairing in range(starts[row], starts[row + 1]):
            if amounts[np.uint64(pairing)] >= highest:
                found, highest = pairing, amounts[np.uint64(pairing)]
        best[row] = found if highest > 0 else -1
    return best
