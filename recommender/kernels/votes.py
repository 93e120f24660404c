"""Weighted averages of neighbours' ratings: Σ weight × (value + gap) ÷ (Σ weight + damping).

Only the `k` strongest neighbours that have a value in the column vote. Neighbours come as `similarity`'s keys.
"""

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import kernel
from recommender.kernels.holdout import threshold
from recommender.kernels.similarity import row_of, weight_of


@kernel
def vote_on_pairs(
    targets: Indices,
    found: tuple[Offsets, Offsets, Floats32],
    asked: tuple[Offsets, Indices, Indices],
    by_column: Rows,
    k: int,
    damping: float,
    scratch: tuple[Offsets, Floats32, Offsets, Indices],
    out: Floats,
) -> None:
    """`asked` is (indptr, order, columns): a target's pairs are at `order[indptr[target]:indptr[target + 1]]`.

    A pair with no vote keeps its value in `out`. The first of `scratch`, a key for each row, is zero before and after.
    """
    indptr, keys, gaps = found
    column_indptr, rows, values = by_column
    pair_indptr, order, columns = asked
    key_of, gap_of, voters, slots = scratch
    for place in range(len(targets)):
        for entry in range(indptr[place], indptr[place + 1]):
            key_of[row_of(keys[entry])], gap_of[row_of(keys[entry])] = keys[entry], gaps[entry]
        for position in range(pair_indptr[targets[place]], pair_indptr[targets[place] + 1]):
            column = columns[order[position]]
            n_voters = np.uint64(0)
            for slot in range(np.uint64(column_indptr[column]), np.uint64(column_indptr[column + 1])):
                key = key_of[np.uint32(rows[slot])]
                voters[n_voters], slots[n_voters] = key, slot
                n_voters += np.uint64(key > 0)
            if np.int64(n_voters) > k:
                cut, n_candidates, n_voters = threshold(voters[:n_voters], k), n_voters, np.uint64(0)
                for voter in range(n_candidates):
                    key = voters[voter]
                    voters[n_voters], slots[n_voters] = key, slots[voter]
                    n_voters += np.uint64(key >= cut)
            total = weights = 0.0
            for voter in range(n_voters):
                weight = np.float64(weight_of(voters[voter]))
                total += weight * (values[np.uint32(slots[voter])] + gap_of[row_of(voters[voter])])
                weights += weight
            if n_voters:
                out[order[position]] = total / (weights + damping)
        for entry in range(indptr[place], indptr[place + 1]):
            key_of[row_of(keys[entry])] = 0


@kernel
def vote_on_columns(
    found: tuple[Offsets, Offsets, Floats32],
    by_row: Rows,
    columns: Offsets,
    k: int,
    damping: float,
    places: Offsets,
    out: Floats32,
) -> None:
    """Fill row `places[t]` of `out` for target t, whose neighbours come strongest first. A cell with no vote is left.

    Walking the neighbours in that order, and counting each column's votes, spares every cell a selection of its own.
    """
    indptr, keys, gaps = found
    row_indptr, row_columns, values = by_row
    tally = np.empty((len(columns), 4), np.float32)  # the total, the weights and the votes still wanted
    for place in range(len(places)):
        for each in range(len(columns)):
            tally[each, 0], tally[each, 1], tally[each, 2] = 0, 0, k
        wanted = len(columns) * k
        for entry in range(indptr[place], indptr[place + 1]):
            row, weight, gap = row_of(keys[entry]), weight_of(keys[entry]), gaps[entry]
            n_votes = np.float32(0)
            for slot in range(np.uint64(row_indptr[row]), np.uint64(row_indptr[row + 1])):
                column = np.uint32(row_columns[slot])
                counts = np.fmin(tally[column, 2], np.float32(1))  # 0 or 1: a branch here would be unpredictable
                tally[column, 0] += counts * weight * (values[slot] + gap)
                tally[column, 1] += counts * weight
                tally[column, 2] -= counts
                n_votes += counts
            wanted -= int(n_votes)
            if not wanted:
                break
        for each in range(len(columns)):
            if tally[each, 1] > 0:
                out[places[place], columns[each]] = tally[each, 0] / (tally[each, 1] + damping)
