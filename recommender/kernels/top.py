"""Keeps each row's best few columns while blocks of scores stream past.

A row's best are a min-heap of 64-bit keys: the score's bits, made sortable, above the column's priority in a tie.
"""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, any_at_least, load, splat

EMPTY = np.iinfo(np.int64).min
BARRED = -1
_MAGNITUDE = 0x7FFFFFFF
_RUN = 4 * LANES


@kernel
def strike_out(
    scores: Floats32, rows: Indices, first: int, place_of: Indices, indptr: Offsets, columns: Indices
) -> None:
    """Set to NaN, which never wins, each cell that the sparse matrix holds. The block's places start at `first`."""
    cells, width = scores.reshape(-1), np.uint64(scores.shape[1])
    for row in range(len(rows)):
        start = np.uint64(row) * width
        for column in columns[indptr[rows[row]] : indptr[rows[row] + 1]]:
            place = np.uint64(place_of[np.uint32(column)] - first)
            if place < width:
                cells[start + place] = np.nan


@kernel
def keep_best(
    scores: Floats32, bits: Indices, priority: Indices, lists: Indices, heaps: Offsets, floors: Floats32
) -> None:
    """Offer each row to its list's heap. `bits` views `scores`; `floors` holds the score that a next entry needs."""
    width = scores.shape[1]
    floor_bits = floors.view(np.int32)
    for row in range(len(scores)):
        own = np.uint32(lists[row])
        heap = heaps[own]
        for start in range(0, width, _RUN):
            at, floor = row * width + start, splat(floors[own])
            if start + _RUN <= width and not (
                any_at_least(load(scores, at), floor)
                | any_at_least(load(scores, at + LANES), floor)
                | any_at_least(load(scores, at + 2 * LANES), floor)
                | any_at_least(load(scores, at + 3 * LANES), floor)
            ):
                continue
            for column in range(start, min(start + _RUN, width)):
                if scores[row, column] >= floors[own] and priority[column] != BARRED:
                    key = _key(bits[row, column], priority[column])
                    if key > heap[0]:
                        _replace_smallest(heap, key)
                        if heap[0] != EMPTY:
                            smallest = heap[0] >> 32
                            floor_bits[own] = smallest if smallest >= 0 else -smallest | ~_MAGNITUDE


@kernel
def keep_best_of_rows(
    rows: tuple[Offsets, Indices, Indices],
    barred: tuple[tuple[Offsets, Indices, Indices], tuple[Offsets, Indices, Indices]],
    priority: Indices,
    fillers: Indices,
    lists: Indices,
    heaps: Offsets,
) -> None:
    """Offer each list its sparse row (indptr, columns, the scores' bits), and then `fillers` at a score of 0.

    Each of `barred` is (indptr, columns, each list's row in those).
    """
    indptr, columns, bits = rows
    taken_by = np.full(len(priority), -1, np.int32)
    for row, own in enumerate(lists):
        heap = heaps[own]
        for barred_indptr, barred_columns, row_of in barred:
            for slot in range(barred_indptr[row_of[own]], barred_indptr[row_of[own] + 1]):
                taken_by[barred_columns[slot]] = row
        for slot in range(indptr[row], indptr[row + 1]):
            column = np.uint32(columns[slot])
            key = _key(bits[slot], priority[column])
            if key > heap[0] and priority[column] != BARRED and taken_by[column] != row:
                _replace_smallest(heap, key)
            taken_by[column] = row
        for column in fillers:
            if priority[column] <= heap[0]:
                break
            if taken_by[column] != row:
                _replace_smallest(heap, np.int64(priority[column]))


@inlined
def _key(bits: np.int32, priority: np.int32) -> np.int64:
    return (np.int64(bits if bits >= 0 else -(bits & _MAGNITUDE)) << 32) | priority


@inlined
def _replace_smallest(heap: Offsets, key: np.int64) -> None:
    slot = 0
    while 2 * slot + 1 < len(heap):
        child = 2 * slot + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[slot] = heap[child]
        slot = child
    heap[slot] = key


def unpack(heaps: Offsets) -> tuple[Indices, Floats32]:
    """Each row's (priorities, scores), best first. A priority is BARRED where the row ran out of columns."""
    keys = np.sort(heaps, axis=1)[:, ::-1]
    sortable = (keys >> 32).astype(np.int32)
    scores = np.copysign(np.abs(sortable).view(np.float32), sortable).astype(np.float32)
    return np.where(keys == EMPTY, BARRED, keys & _MAGNITUDE).astype(np.int32), scores
