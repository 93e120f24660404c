"""Compares rows of a sparse matrix with all of its rows, a few at a time, so that no matrix of results is kept.

Every measure is a function of a few sums over the columns that two rows share. With a and b the two rows' values,
each sum's term is a polynomial in a and b, so one loop serves them all: a vector holds the sums of several targets.

A result is a 64-bit key, with the float32 weight above the other row's inverted index. Among positive weights, a
larger key is a stronger neighbour, and a tie goes to the lower index.
"""

from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Mask, Offsets, Rows
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, load, prefetch, splat, store

COSINE, CO_RATED_COSINE, PEARSON, MSD, JACCARD, WEIGHTED_SLOPE, SLOPE = range(7)
MOST_AT_ONCE = LANES // 2
_INDEX = 0x7FFFFFFF
_PREFETCHED = 128  # entries of a target's next column, which is far away in memory
_FLAT = 1e-5  # a variance this small beside its sum of squares is float32's rounding

# A term is {(power of a, power of b): coefficient}. Every measure's first sum is the count.
_ONE, _A, _B, _AA, _AB, _BB = ({powers: 1} for powers in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)))
_GAP, _SQUARED_GAP = _A | {(0, 1): -1}, _AA | _BB | {(1, 1): -2}
_TERMS = {
    COSINE: (_ONE, _AB),
    CO_RATED_COSINE: (_ONE, _AB, _AA, _BB),
    PEARSON: (_ONE, _AB, _AA, _BB, _A, _B, {}, {}),
    MSD: (_ONE, _SQUARED_GAP),
    JACCARD: (_ONE, {}),
    WEIGHTED_SLOPE: (_ONE, _GAP),
    SLOPE: (_ONE, _GAP),
}


class Measure(NamedTuple):
    kind: int
    unit: float  # of the values, in ratings
    min_overlap: int
    shrinkage: float
    precise: bool = False  # the extra is then what the weight loses as a float32


def coefficients(kind: int) -> tuple[Floats32, int]:
    """The measure's terms by power of b, power of a and lane; and how many lanes one target takes."""
    terms, table = _TERMS[kind], np.zeros((3, 3, LANES), np.float32)
    for lane in range(LANES):
        for (of_a, of_b), coefficient in terms[lane % len(terms)].items():
            table[of_b, of_a, lane] = coefficient
    return table, len(terms)


def unpack(keys: Offsets) -> tuple[Indices, Floats32]:
    """The other rows and their weights."""
    return (~keys & _INDEX).astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


@inlined
def row_of(key: np.int64) -> np.uint32:
    return np.uint32(~key & _INDEX)


@inlined
def weight_of(key: np.int64) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@inlined
def with_row(key: np.int64, row: int) -> np.int64:
    """The same weight, for another row."""
    return (key | _INDEX) - np.int64(row)


@kernel
def compare_rows(
    targets: Indices,
    own: Rows,
    own_sizes: Floats,
    columns: Rows,
    sizes: Floats,
    limits: Indices,
    skip_self: bool,
    measure: Measure,
    table: Floats32,
    width: int,
    floor: float,
    scratch: tuple[Floats32, Mask, Array],
    out: tuple[Offsets, Offsets, Floats32],
) -> int:
    """Compare `own`'s target rows with the first `limits[target]` rows of the matrix that `columns` holds by column.

    Returns how many targets were done when `out` filled up. `out` is (indptr, keys, extras): each target's weights
    above `floor`, in no order. An extra is the count of shared columns or, for a slope, the mean of a − b.
    `scratch` is a vector of sums, a flag and an index for each row and one more; the first two start and end as zeros.
    """
    own_indptr, own_columns, own_values = own
    column_indptr, rows, values = columns
    sums, seen, touched = scratch
    indptr, keys, extras = out
    at_once = LANES // width
    cursors = np.empty(MOST_AT_ONCE, np.int64)
    lanes = np.empty(2 * LANES, np.float32)  # for each lane, whether its target has this column; then its value
    done = filled = 0
    while done < len(targets) and done + at_once < len(indptr) and filled + at_once * len(sizes) <= len(keys):
        n_targets, limit = min(at_once, len(targets) - done), 0
        for place in range(n_targets):
            cursors[place], limit = own_indptr[targets[done + place]], max(limit, limits[targets[done + place]])
        n_touched = visits = 0
        while True:  # over the targets' columns, merged in ascending order
            column = _INDEX
            for place in range(n_targets):
                if cursors[place] < own_indptr[targets[done + place] + 1]:
                    column = min(column, own_columns[cursors[place]])
            if column == _INDEX:
                break
            store(lanes, 0, splat(0))
            store(lanes, LANES, splat(0))
            for place in range(n_targets):
                cursor = cursors[place]
                if cursor < own_indptr[targets[done + place] + 1] and own_columns[cursor] == column:
                    cursors[place] += 1
                    ahead = column_indptr[own_columns[min(cursor + 1, len(own_columns) - 1)]]
                    for offset in range(ahead, ahead + _PREFETCHED, 2 * LANES):
                        prefetch(rows, offset)
                        prefetch(values, offset)
                    for lane in range(place * width, (place + 1) * width):
                        lanes[lane], lanes[LANES + lane] = 1, own_values[cursor]
            has, a = load(lanes, 0), load(lanes, LANES)
            constant = has * load(table, 0) + a * (load(table, LANES) + a * load(table, 2 * LANES))
            linear = has * load(table, 3 * LANES) + a * load(table, 4 * LANES)
            square = has * load(table, 6 * LANES)
            stop = start = column_indptr[column]
            end = column_indptr[column + 1]
            while stop + 4 <= end and rows[np.uint64(stop + 3)] < limit:  # fewer tests in the loop that takes the time
                for step in range(4):
                    position = np.uint64(stop + step)
                    at, b = np.int64(np.uint32(rows[position])) * LANES, splat(values[position])
                    store(sums, at, load(sums, at) + (constant + b * (linear + b * square)))
                stop += 4
            while stop < end and rows[np.uint64(stop)] < limit:
                at, b = np.int64(rows[np.uint64(stop)]) * LANES, splat(values[np.uint64(stop)])
                store(sums, at, load(sums, at) + (constant + b * (linear + b * square)))
                stop += 1
            visits += stop - start
            if visits < limit:  # beyond that, it is quicker to look at every row
                for slot in range(start, stop):
                    touched[n_touched] = rows[slot]
                    n_touched += not seen[rows[slot]]
                    seen[rows[slot]] = True
        if visits >= limit:
            n_touched = limit
            for every in range(limit):
                touched[every] = every
        for place in range(n_targets):
            target, first = targets[done], filled
            if skip_self:
                sums[target, place * width] = 0
            own_size, own_limit, mine = own_sizes[target], limits[target], sums.ravel()[place * width :]
            for visit in range(n_touched):
                row, entry = touched[visit], np.uint64(first + visit)
                at = np.int64(row) * LANES
                found = mine[at], mine[at + 1], mine[at + 2], mine[at + 3], mine[at + 4], mine[at + 5]
                weight, extras[entry] = _measured(measure, found, own_size, sizes[row])
                bits = np.float32(weight if row < own_limit else np.nan).view(np.int32)
                keys[entry] = with_row(np.int64(bits) << 32, row)
            for candidate in range(np.uint64(first), np.uint64(first + n_touched)):
                key = keys[candidate]
                keys[np.uint64(filled)], extras[np.uint64(filled)] = key, extras[candidate]
                filled += 1 if weight_of(key) > floor else 0
            done += 1
            indptr[done] = filled
        for visit in range(n_touched):
            store(sums, np.int64(touched[visit]) * LANES, splat(0))
            seen[touched[visit]] = False
    return done


@inlined
def _measured(measure: Measure, sums: tuple[float, ...], own_size: float, size: float) -> tuple[float, float]:
    """(weight, extra) from sums in the order of _TERMS. The weight is NaN where the measure is undefined."""
    n, first, aa, bb = 1.0 * sums[0], 1.0 * sums[1], 1.0 * sums[2], 1.0 * sums[3]  # as float64
    extra = n
    if measure.kind == COSINE:
        weight = first * own_size * size
    elif measure.kind == CO_RATED_COSINE:
        weight = first / np.sqrt(aa * bb)
    elif measure.kind == PEARSON:
        a, b = 1.0 * sums[4], 1.0 * sums[5]
        a_spread, b_spread = n * aa - a * a, n * bb - b * b
        varied = (a_spread > _FLAT * n * aa) & (b_spread > _FLAT * n * bb)
        weight = (n * first - a * b) / np.sqrt(a_spread * b_spread) if varied else np.nan
    elif measure.kind == MSD:
        weight = n / (n + measure.unit * measure.unit * max(first, 0.0))
    elif measure.kind == JACCARD:
        weight = n / (own_size + size - n)
    else:
        weight, extra = n if measure.kind == WEIGHTED_SLOPE else 1.0, first / n
    if measure.shrinkage:
        weight *= (n - 1) / (n - 1 + measure.shrinkage)
    if measure.precise:
        extra = weight - np.float64(np.float32(weight))
    return weight if n >= measure.min_overlap else np.nan, extra
