"""Which rows and columns of a sheet are not ratings: those computed from the others, or off their scale."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES
from recommender.sources.grid import Cells, Mask, Positions
from recommender.sources.names import is_summary, meaning
from recommender.sources.options import ReadOptions

Matrix = npt.NDArray[np.float64]  # a row for each line that is judged, with NaN for no rating
_EDGE = 6  # computed lines stand among this many at either end
_MOST_CELLS = 200_000
_FIGURES: dict[str, Callable[..., Any]] = {
    "count": lambda values, axis: np.isfinite(values).sum(axis),
    "mean": np.nanmean,
    "sum": np.nansum,
    "norm": lambda values, axis: np.sqrt(np.nansum(values**2, axis)),
    "std": np.nanstd,
    "sd": lambda values, axis: np.nanstd(values, axis, ddof=1),
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}
_BY_CHANCE = ("median", "min", "max")  # a real rater may equal these


def strays(cells: Cells, names: dict[int, str], unit: str, options: ReadOptions) -> list[int]:
    """Those of `names`, which are the rows of `cells`, that are to be left out. `unit` is "row" or "col"."""
    lines = np.fromiter(names, np.int64)
    values, titles = _matrix(cells, lines), list(names.values())
    is_free = ~np.isin(titles, options.keep)
    is_named = is_free & [is_summary(name) or (unit == "col" and meaning(name) == ("measure", 0)) for name in titles]
    is_figure = is_free & [name.lower() in (*_FIGURES, "n", "stdev") for name in titles] & ~is_named
    if len(lines) < 2 or is_named.all() or not values.size:
        return []
    ends = np.unique(np.clip([*range(_EDGE), *range(len(lines) - _EDGE, len(lines))], 0, len(lines) - 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy warns of every empty line
        is_stray = is_free & _are_far(values, ~is_named) & (unit == "col" or np.isin(range(len(lines)), ends))
        for line in sorted(ends, key=lambda line: abs(2 * line - len(lines))):  # from the middle outwards
            inner = np.arange(len(lines)) < line if 2 * line >= len(lines) else np.arange(len(lines)) > line
            if is_free[line] and not is_named[line]:
                is_stray[line] |= _is_computed(values[line], values[inner & ~is_stray & ~is_named], is_named=False)
        for line in np.flatnonzero(is_named & ~is_stray):
            others = ~is_stray & ~is_named
            bases = (values[others], values[others & ~is_figure])
            if not any(_is_computed(values[line], base, is_named=True) for base in bases) and not _is_apart(
                values[line], bases[0]
            ):
                raise _question(titles[line], "is on the scale of the ratings, and is not computed from them", unit)
            is_stray[line] = True
        if is_stray.any():  # Max is a person, except beside an average
            for line in np.flatnonzero(is_figure):
                is_stray[line] |= _is_computed(values[line], values[~is_stray & ~is_figure], is_named=True)
        for line in _partly_off(values, ~is_stray) if unit == "col" else []:
            if is_free[line]:
                raise _question(titles[line], "is not on the same scale as the other columns", unit)
    return list(map(int, lines[is_stray]))


def _question(name: str, problem: str, unit: str) -> RecommenderError:
    return RecommenderError(f"{name!r} {problem}. Pass --ignore-{unit} {name!r} to leave it out, or --keep {name!r}.")


def _matrix(cells: Cells, lines: Positions) -> Matrix:
    """The lines' values, in as many of the best-filled places as are needed to judge them."""
    cells = cells.only(np.isin(cells.rows, lines) & np.isfinite(cells.values))
    places, counts = np.unique(cells.columns, return_counts=True)
    places = np.sort(places[np.argsort(-counts, kind="stable")[: max(12, min(200, _MOST_CELLS // max(len(lines), 1)))]])
    cells = cells.only(np.isin(cells.columns, places))
    values = np.full((len(lines), len(places)), np.nan)
    values[np.searchsorted(lines, cells.rows), np.searchsorted(places, cells.columns)] = cells.values
    return values


def _without_codes(values: Matrix) -> Matrix:
    return np.where(np.isin(values, CODES), np.nan, values)


def _are_far(values: Matrix, is_ordinary: Mask) -> Mask:
    """An age, a year or a total is well beyond what the usual line reaches, and is seldom empty."""
    sizes = np.abs(_without_codes(values))
    tops = np.nanmax(sizes[is_ordinary], axis=1)
    usual = np.nanquantile(tops, 0.5, method="lower")
    is_beyond = np.nanmedian(sizes, axis=1) > max(10, usual * (1.5 if usual <= 10 else 2.5))
    is_far: Mask = is_beyond & (np.isfinite(values).mean(axis=1) >= 0.8)
    return is_far


def _partly_off(values: Matrix, is_kept: Mask) -> list[int]:
    """The odd line, such as a site's own score, that often leaves a short scale which all the others keep to."""
    values = np.where(is_kept[:, None], _without_codes(values), np.nan)
    n_filled = np.isfinite(values).sum(axis=1)
    usual = np.nanmedian(np.nanmax(values, axis=1))
    n_off = ((values > (5 if usual == 5 else 7 if usual < 5 else 11)) | (values * 2 % 1 > 0)).sum(axis=1)
    is_odd = (n_off > 1) & (5 * n_off >= n_filled) & (n_filled >= 0.8 * values.shape[1])
    is_clear = (
        usual <= 10
        and 3 * is_odd.sum() < is_kept.sum()
        and n_filled[~is_odd].sum() > max(11, 20 * n_off[~is_odd].sum())
    )
    return list(map(int, np.flatnonzero(is_odd))) if is_clear else []


def _is_off_scale(own: Matrix, others: Matrix) -> bool:
    """Whether some value lies beyond the others' range, or between their steps."""
    own, scale = own[np.isfinite(own)], np.unique(_without_codes(others))
    is_between = (own * 2 % 1).any() and not np.nan_to_num(scale * 2 % 1).any()
    return bool(is_between or (own > max(np.nanmax(scale, initial=0), 5)).any())


def _is_apart(own: Matrix, others: Matrix) -> bool:
    """For a line whose name already says that it is no rating: also an empty one, or a flag such as a coded sex."""
    is_flag = set(own[np.isfinite(own)]) <= {0, 1, 2} and np.nanmax(_without_codes(others), initial=0) > 2
    return bool(is_flag) or _is_off_scale(own, others) or not np.isfinite(own).any()


def _is_computed(own: Matrix, others: Matrix, is_named: bool) -> bool:
    """Without a name to say so, the agreement must be beyond chance."""
    is_filled = np.isfinite(own)
    if len(others) < 2 - is_named or is_filled.sum() < (1 if is_named else 3):
        return False
    own, is_odd = own[is_filled], _is_off_scale(_without_codes(own), others)
    is_varied = len(own) >= 8 and len(set(own)) > 2
    for base in (others[:, is_filled], _without_codes(others[:, is_filled])):
        for name, figure in _FIGURES.items():
            is_telling = is_named or (
                name not in _BY_CHANCE and (is_odd or (is_varied and (name != "mean" or (own % 1).any())))
            )
            if is_telling and np.mean(np.abs(figure(base, axis=0) - own) < 0.051) >= 0.9:
                return True
    return False
