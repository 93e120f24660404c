"""Which columns of a sheet are ratings, and not a timestamp, a comment, an age or an average."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES
from recommender.sources.columns import Columns
from recommender.sources.grid import Mask, Positions
from recommender.sources.headers import role_of
from recommender.sources.layout import grid_columns
from recommender.sources.vocabulary import (
    is_description,
    is_id,
    is_measure,
    is_name,
    is_row_number,
    is_statistic,
    is_summary,
)


class Cells(NamedTuple):
    """The cells that are not unrated, column by column."""

    rows: Positions
    columns: Positions
    values: npt.NDArray[np.float64]  # infinite where the cell is not a number

    def only(self, chosen: Mask | Positions) -> "Cells":
        return Cells(self.rows[chosen], self.columns[chosen], self.values[chosen])


def candidate_columns(columns: Columns, key: int | None) -> list[int]:
    """The columns that their headers do not rule out."""
    header = columns.grid.header
    free = [position for position in columns.free if position != key]
    if in_grid := sorted(set(grid_columns(header)).intersection(free)):
        return in_grid
    if columns.grid.has_header:
        first_rated = next((position for position in free if columns.could_be_ratings(position)), 0)
        first_summary = next((position for position in free if is_summary(header[position])), len(header))
        free = [
            position
            for position in free
            if header[position]
            and not (is_measure(header[position]) or (position > first_summary and is_statistic(header[position])))
            and (columns.numbers(position) or not (is_description(header[position]) or is_name(header[position])))
            and not (is_row_number(header[position]) and (position <= first_rated or columns.counts_rows(position)))
            and not (role_of(header[position]) and position <= first_rated and columns.counts_rows(position))
            and not (columns.is_time(position) or is_id(header[position]))
        ]
    if not free:
        raise RecommenderError("none of its columns holds ratings.")
    return free


def rating_columns(cells: Cells, candidates: list[int], n_rows: int) -> list[int]:
    """The candidates that hold ratings, judged by all their cells."""
    is_number = np.isfinite(cells.values)
    n_numbers, n_words = (
        np.bincount(cells.columns[mask], minlength=candidates[-1] + 1) for mask in (is_number, ~is_number)
    )
    kept = [position for position in candidates if n_numbers[position] >= n_words[position]]
    if not kept:
        raise RecommenderError("none of its columns holds numbers. Write each answer as a number, as in '4 - good'.")
    numbers = cells.only(is_number & np.isin(cells.columns, kept) & ~np.isin(cells.values, CODES))
    highest = np.full(candidates[-1] + 1, -np.inf)
    np.maximum.at(highest, numbers.columns, np.abs(numbers.values))
    for edge in (0, -1):  # an age, a count or an average stands before or after the ratings, and is seldom empty
        while len(kept) > 2 and n_numbers[kept[edge]] >= 0.8 * n_rows:
            others = [position for position in kept if position != kept[edge] and highest[position] >= 0]
            own = numbers.only(numbers.columns == kept[edge])
            if not others or not len(own.values):
                break
            is_far = np.median(np.abs(own.values)) > 2.5 * max(np.sort(highest[others])[len(others) // 2], 2)
            if not is_far and not _sums_up(own, numbers.only(np.isin(numbers.columns, others))):
                break
            kept.pop(edge)
    return kept


def _sums_up(own: Cells, others: Cells) -> bool:
    """Whether a column is each row's average or its count of ratings."""
    size = max(own.rows.max(), others.rows.max()) + 1
    totals, counts = np.bincount(others.rows, others.values, size), np.bincount(others.rows, minlength=size)
    if len(own.rows) > 7 and len(set(own.values)) > 1 and (own.values == counts[own.rows]).all():
        return True
    means = totals[own.rows] / np.maximum(counts[own.rows], 1)
    return len(means) > 2 and bool((np.abs(means - own.values) < 0.051).all() and (own.values * 2 % 1).any())
