"""Counting sorts: linear in the number of ratings, where a comparison sort would dominate a large run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import kernel
from recommender.kernels.threads import in_parallel, over_range, over_rows, thread_count

_SMALLEST_PIECE = 100_000


def count(keys: Indices, n_keys: int) -> Offsets:
    """How often each key occurs."""
    counts = np.zeros(n_keys, np.int64)
    _count(keys, counts)
    return counts


def group(keys: Indices, n_keys: int) -> tuple[Offsets, Indices]:
    """(indptr, order): `order[indptr[k]:indptr[k + 1]]` are the positions that hold key k, ascending."""
    pieces = range(_n_pieces(len(keys), n_keys))
    cuts = [len(keys) * piece // len(pieces) for piece in range(len(pieces) + 1)]
    indptr, cursors = _laid_out(in_parallel(lambda piece: count(keys[cuts[piece] : cuts[piece + 1]], n_keys), pieces))
    order = np.empty(len(keys), np.int32)
    in_parallel(lambda piece: _place(keys, cuts[piece], cuts[piece + 1], cursors[piece], order), pieces)
    return indptr, order


def transposed(matrix: Rows, chosen: Indices, n_columns: int) -> Rows:
    """The `chosen` rows alone, held by column, and numbered by their place in `chosen`."""
    before = np.append(0, np.diff(matrix.indptr)[chosen].cumsum())
    pieces = range(_n_pieces(before[-1], n_columns))
    cuts = [*np.searchsorted(before, before[-1] * np.array(pieces) // len(pieces)), len(chosen)]
    counts = np.zeros((len(pieces), n_columns), np.int64)
    in_parallel(lambda piece: _count_rows(matrix, chosen[cuts[piece] : cuts[piece + 1]], counts[piece]), pieces)
    indptr, cursors = _laid_out(counts)
    out = Rows(indptr, np.empty(before[-1], np.int32), np.empty(before[-1], np.float32))
    in_parallel(lambda piece: _place_rows(matrix, chosen, cuts[piece], cuts[piece + 1], cursors[piece], out), pieces)
    return out


def _n_pieces(n_entries: int, n_keys: int) -> int:
    return max(1, min(thread_count(), n_entries // max(_SMALLEST_PIECE, n_keys)))


def _laid_out(counts: Sequence[Offsets] | Offsets) -> tuple[Offsets, Offsets]:
    """From each piece's count of each key: where each key starts, and where each piece's share of it does."""
    indptr = np.append(0, np.sum(counts, axis=0).cumsum())
    return indptr, indptr[:-1] + np.cumsum(counts, axis=0) - counts


def gather(values: Array, order: Indices) -> Array:
    """`values[order]` on all threads. No index is checked."""
    out = np.empty(len(order), values.dtype)
    # Only the width matters to a copy, so two compiled versions serve every type.
    source, target = (np.require(one, requirements=["C", "W"]).view(f"i{values.itemsize}") for one in (values, out))
    over_range(lambda start, stop: _copy(source, order[start:stop], target[start:stop]), len(order))
    return out


def row_sums(indptr: Offsets, values: Array, around: Floats | None = None) -> Floats:
    """Each row's total of its values or, with a centre for each row, of their squared distances from it. In float64."""
    totals = np.zeros(len(indptr) - 1) if around is None else around.copy()
    is_squared = around is not None
    over_rows(lambda start, stop: _add_rows(indptr[start : stop + 1], values, is_squared, totals[start:stop]), indptr)
    return totals


def nth_largest(values: Offsets, n: int) -> int:
    """Counting from 0. A sample rules out most of the values first, which spares a copy of them all."""
    sample = np.sort(values[:: len(values) // _SMALLEST_PIECE + 1])
    generous = int(1.1 * n * len(sample) / len(values)) + 100
    largest = values[values >= sample[max(len(sample) - generous, 0)]]
    largest = largest if len(largest) > n else values.copy()
    largest.partition(len(largest) - 1 - n)
    return int(largest[len(largest) - 1 - n])


def joined(chunks: Sequence[Any], convert: Callable[[Any], Array], dtype: type) -> Array:
    """The converted chunks end to end, on all threads, and never all converted at once."""
    ends = np.cumsum([0, *map(len, chunks)])
    out = np.empty(ends[-1], dtype)
    in_parallel(lambda k: np.copyto(out[ends[k] : ends[k + 1]], convert(chunks[k])), range(len(chunks)))
    return out


def by_pairs(users: Indices, items: Indices, ties: Sequence[Array], n_users: int) -> Indices:
    """The order that sorts by user, then item, then each of `ties`, and then by position."""
    indptr, order = group(users, n_users)

    # A few users at a time, so that each sort stays in the cache.
    def sort_users(start: int, stop: int) -> None:
        while start < stop:
            end = min(stop, max(start + 1, int(np.searchsorted(indptr, indptr[start] + _SMALLEST_PIECE)) - 1))
            span = slice(indptr[start], indptr[end])
            keys = users[order[span]].astype(np.int64) << 32 | items[order[span]]
            if (keys[1:] <= keys[:-1]).any():
                by_key = np.argsort(keys)
                order[span] = order[span][by_key]
                _settle_ties(keys[by_key], order[span], ties)
            start = end

    over_range(sort_users, n_users, cost=max(1, len(order) // max(n_users, 1)))
    return order


def _settle_ties(keys: Offsets, order: Indices, ties: Sequence[Array]) -> None:
    equal = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    rows = order[tied]
    order[tied] = rows[np.lexsort((rows, *(column[rows] for column in reversed(ties)), keys[tied]))]


@kernel
def totals_by(keys: Indices, values: Floats, n_keys: int) -> Floats:
    """`np.bincount`, without its copy of the keys."""
    totals = np.zeros(n_keys)
    for position in range(len(keys)):
        totals[np.uint32(keys[position])] += values[position]
    return totals


@kernel
def without_zeros(indptr: Offsets, indices: Indices, values: Array) -> tuple[Offsets, Indices, Floats32]:
    """The same sparse matrix, less its entries of 0."""
    kept_indptr, n = np.zeros(len(indptr), np.int64), np.uint64(0)
    kept, amounts = np.empty(len(indices) + 1, np.int32), np.empty(len(indices) + 1, np.float32)
    for row in range(len(indptr) - 1):
        for slot in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            kept[n], amounts[n] = indices[slot], values[slot]
            n += np.uint64(values[slot] != 0)
        kept_indptr[row + 1] = n
    return kept_indptr, kept[:n], amounts[:n]


@kernel
def _copy(values: Array, order: Indices, out: Array) -> None:
    for slot in range(len(order)):
        out[slot] = values[order[slot]]


@kernel
def _add_rows(indptr: Offsets, values: Array, squared: bool, totals: Floats) -> None:
    for row in range(len(totals)):
        total = 0.0
        for slot in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value = np.float64(values[slot]) - totals[row]
            total += value * value if squared else value
        totals[row] = total


@kernel
def _count(keys: Indices, counts: Offsets) -> None:
    for position in range(len(keys)):
        counts[np.uint32(keys[position])] += 1


@kernel
def _count_rows(matrix: Rows, chosen: Indices, counts: Offsets) -> None:
    for row in chosen:
        _count(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]], counts)


@kernel
def _place_rows(matrix: Rows, chosen: Indices, start: int, stop: int, cursors: Offsets, out: Rows) -> None:
    indptr, columns, values = matrix
    _, places, moved = out
    for place in range(start, stop):
        for slot in range(np.uint64(indptr[chosen[place]]), np.uint64(indptr[chosen[place] + 1])):
            column = np.uint32(columns[slot])
            places[np.uint64(cursors[column])], moved[np.uint64(cursors[column])] = place, values[slot]
            cursors[column] += 1


@kernel
def _place(keys: Indices, start: int, stop: int, cursors: Offsets, order: Indices) -> None:
    for position in range(start, stop):
        order[cursors[keys[position]]] = position
        cursors[keys[position]] += 1
