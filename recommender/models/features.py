"""Attributes from --items and --users, as numbers that a model can use."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN, Ids
from recommender.kernels.arrays import Array, Floats

_KNOTS = 8
_MOST_TOKENS = 20_000  # per column, the commonest
_NOT_A_WORD = r"[^\pL\pN]+"
_YEAR = r"(?:^|[^\d])(?P<year>(?:18|19|20)\d\d)\)?\s*$"


class FeatureGroup(NamedTuple):
    """Features of one kind, with a row for each id. A row's length is at most 1, and 0 where nothing is known."""

    name: str
    matrix: sparse.csr_array


def attribute_features(attributes: pa.Table | None, ids: Ids) -> list[FeatureGroup]:
    """Numbers become smooth bins; categories, lists and words become indicators; 0/1 columns join in one group.

    Text that mostly ends in a year, as titles and dates do, also gives that year as a number. A value that only one
    id has can teach nothing about another, and is left out.
    """
    if attributes is None:
        return []
    row_of = np.full(len(ids), UNKNOWN)
    listed = ids.indices(attributes.column(0))
    row_of[listed[listed != UNKNOWN]] = np.flatnonzero(listed != UNKNOWN)
    aligned = attributes.take(pa.array(row_of, mask=row_of == UNKNOWN))
    groups, flags = [], []
    for name, chunks in zip(aligned.column_names[1:], aligned.columns[1:], strict=True):
        column = chunks.combine_chunks()
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            groups.append(FeatureGroup(name, _indicators(column)))
        elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            numbers = _numbers(column)
            if np.isin(numbers[np.isfinite(numbers)], (0, 1)).all():
                flags.append(numbers == 1)
            else:
                groups.append(FeatureGroup(name, smooth_bins(numbers)))
        else:
            groups.extend(_text_groups(name, column.cast(pa.string())))
    if flags:
        groups.append(FeatureGroup("flags", _unit_rows(sparse.csr_array(np.column_stack(flags), dtype=np.float32))))
    return [group for group in groups if group.matrix.nnz]


def item_vectors(events: Events) -> sparse.csr_array:
    """All the features of each item as one vector of length 1, in which the rarer weigh more."""
    groups = [group.matrix for group in attribute_features(events.item_attributes, events.items)]
    matrix = sparse.hstack([sparse.csr_array((events.n_items, 0), dtype=np.float32), *groups], format="csr")
    matrix.eliminate_zeros()
    holders = np.bincount(matrix.indices, minlength=matrix.shape[1])
    matrix.data *= np.log1p(events.n_items / np.maximum(holders, 1))[matrix.indices].astype(np.float32)
    return _unit_rows(matrix)


def smooth_bins(numbers: Floats, knots: Floats | None = None) -> sparse.csr_array:
    """Each number shared between the two nearest knots (by default, quantiles), so that any smooth effect is linear."""
    rows = np.flatnonzero(np.isfinite(numbers))
    if knots is None:
        knots = np.unique(np.quantile(numbers[rows], np.linspace(0, 1, _KNOTS))) if len(rows) else np.empty(0)
    if len(knots) < 2:
        return sparse.csr_array((len(numbers), 0), dtype=np.float32)
    place = np.interp(numbers[rows], knots, np.arange(len(knots)))
    below = np.minimum(place.astype(np.int64), len(knots) - 2)
    shares = np.concatenate([below + 1 - place, place - below]).astype(np.float32)
    cells = np.tile(rows, 2), np.concatenate([below, below + 1])
    return sparse.csr_array((shares, cells), shape=(len(numbers), len(knots)))


def _text_groups(name: str, column: pa.StringArray) -> Iterator[FeatureGroup]:
    filled = len(column) - column.null_count
    years = _numbers(pc.struct_field(pc.extract_regex(column, _YEAR), "year"))
    if np.isfinite(years).sum() > filled / 2:
        yield FeatureGroup(f"{name} year", smooth_bins(years))
    yield FeatureGroup(name, _indicators(pa.ListArray.from_arrays(np.arange(len(column) + 1), column)))
    if pc.count_distinct(column).as_py() > filled / 2:
        words = pc.split_pattern_regex(pc.utf8_lower(column), _NOT_A_WORD)
        yield FeatureGroup(f"{name} words", _indicators(words, rarer_weigh_more=True))


def _indicators(lists: pa.ListArray, rarer_weigh_more: bool = False) -> sparse.csr_array:
    tokens = lists.flatten().cast(pa.string())
    present = pc.fill_null(pc.not_equal(tokens, ""), False)
    vocabulary, columns = Ids.encode(pa.chunked_array([tokens.filter(present)]))
    rows = pc.list_parent_indices(lists).filter(present).to_numpy()
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(lists), len(vocabulary)))
    matrix.data[:] = 1  # a repeated token counts once
    holders = np.bincount(matrix.indices, minlength=len(vocabulary))
    commonest = np.argsort(-holders, kind="stable")[:_MOST_TOKENS]
    kept = np.sort(commonest[(holders[commonest] > 1) & (holders[commonest] < len(lists))])
    matrix = matrix[:, kept]
    if rarer_weigh_more:
        matrix.data *= np.log(len(lists) / holders[kept])[matrix.indices].astype(np.float32)
    return _unit_rows(matrix)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def _numbers(column: pa.Array) -> Array:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
