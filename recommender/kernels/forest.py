"""What ranking by boosted trees needs beside the library that grows them."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel

_BLOCK = 256


@kernel
def add_trees(signals: Floats32, tested: Indices, thresholds: Floats32, leaves: Floats32, out: Floats32) -> None:
    """Add each tree's leaf for each column of `signals`. The trees are complete: node k leads to 2k + 1 and 2k + 2."""
    n_nodes = tested.shape[1]
    nodes, block = np.empty(_BLOCK, np.uint32), np.empty((len(signals), _BLOCK), np.float32)
    for first in range(0, len(out), _BLOCK):
        width = min(_BLOCK, len(out) - first)
        sums = out[first : first + width]
        for row in range(len(signals)):
            for place in range(width):
                block[row, place] = signals[row, first + place]
        for tree in range(len(tested)):
            nodes[:] = 0
            # Trying every node on a block of columns vectorizes, where following one column's path does not.
            for node in range(n_nodes):
                values, threshold = block[tested[tree, node]], thresholds[tree, node]
                here, left = np.uint32(node), np.uint32(2 * node + 1)
                if threshold == np.inf:
                    for place in range(width):
                        nodes[place] = left if nodes[place] == here else nodes[place]
                    continue
                for place in range(width):
                    child = left if values[place] < threshold else np.uint32(left + 1)
                    nodes[place] = child if nodes[place] == here else nodes[place]
            for place in range(width):
                sums[place] += leaves[tree, np.uint32(nodes[place] - n_nodes)]


@kernel
def softmax_gradients(
    indptr: Offsets, scores: Floats32, offsets: Floats32, targets: Floats32, first: Floats32, second: Floats32
) -> None:
    """The derivatives of −Σ target × log softmax(score + offset), where each softmax is over one user's rows."""
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        highest, total, wanted = (
            (scores[start:stop] + offsets[start:stop]).max(),
            np.float32(0),
            targets[start:stop].sum(),
        )
        for row in range(start, stop):
            first[row] = np.exp(scores[row] + offsets[row] - highest)
            total += first[row]
        for row in range(start, stop):
            share = first[row] / total
            first[row], second[row] = wanted * share - targets[row], max(wanted * share * (1 - share), 1e-9)


@kernel
def standings(indptr: Offsets, scores: Floats32, ranks: Floats32, gaps: Floats32) -> None:
    """For each score, how many of its user's are higher, and how far it is below the highest."""
    for user in range(len(indptr) - 1):
        own = scores[indptr[user] : indptr[user + 1]]
        if not len(own):
            continue
        highest = own.max()
        if len(own) > 2_000:
            ranks[indptr[user] : indptr[user + 1]] = len(own) - np.searchsorted(np.sort(own), own, side="right")
        else:  # counting vectorizes, and beats sorting
            for place in range(len(own)):
                score, higher = own[place], np.int32(0)
                for other in range(len(own)):
                    higher = np.int32(higher + (own[other] > score))
                ranks[indptr[user] + place] = higher
        for place in range(len(own)):
            gaps[indptr[user] + place] = own[place] - highest
