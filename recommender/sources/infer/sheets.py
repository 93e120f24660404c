"""Which rows and columns of a sheet hold its ratings: not those computed from the others, or off their scale."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Floats, Mask, Offsets
from recommender.sources.cells import CODES, RatingReader, is_two_way
from recommender.sources.infer.columns import Column, Columns
from recommender.sources.infer.layout import Sheet, grid_columns
from recommender.sources.names import NOT_RATED, is_summary, meaning
from recommender.sources.options import ReadOptions
from recommender.sources.reading import Reading
from recommender.sources.wide import Melted
from recommender.wording import counted

_MOST_CELLS = 200_000
_EDGE = 6  # computed lines stand among this many at either end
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


def rated_columns(reading: Reading, columns: Columns, sheet: Sheet) -> list[Column]:
    """Also fills in the rest of a sheet's reading."""
    options, key = columns.options, sheet.key
    found = [one for one in grid_columns(columns) or columns.free if one is not key and _may_be_ratings(one, columns)]
    if not found:
        raise RecommenderError("none of its columns holds ratings.")
    reading.two_way = is_two_way(cell for column in found for cell in column.said)
    reader = RatingReader(options.missing, reading.two_way)
    cells = Melted(columns.grid, [one.position for one in found], key.position if key else None, reader)
    names = [name for name in cells.names if name]
    if key and not options.layout and not key.is_sure("name") and len(names) >= 2 * len(set(names)) > 2:
        raise RecommenderError(
            f"{key.label} repeats too often to name the rows of a sheet. If each row is one rating or event, say which "
            "columns hold it with --item-col and --rating-col. If not, pass --layout."
        )
    is_number = np.isfinite(cells.values)
    balance = np.bincount(cells.columns, np.where(is_number, 1, -1), len(columns.all))
    found = [one for one in found if balance[one.position] >= 0 or one.name in options.keep]
    across = np.array([one.position for one in found], np.int64)
    if not len(rows := np.unique(cells.rows[is_number & np.isin(cells.columns, across)])):
        raise RecommenderError("none of its columns holds numbers. Write each answer as a number, as in '4 - good'.")

    rows = rows[[cells.names[row] not in options.ignore_row for row in rows]]
    first_cells = cells.beside.fill_null("").to_pylist()  # a label such as "Total" may stand there
    ordinary = across[[one.kind not in ("summary", "measure", "code") for one in found]]
    labels = [cells.names[row] or first_cells[row] for row in rows]
    is_stray = _strays(_matrix(cells.values, cells.rows, cells.columns, rows, ordinary), labels, "row", options)
    reading.stray_lines = cells.lines[rows[is_stray]].tolist()
    by_column = _matrix(cells.values, cells.columns, cells.rows, across, rows[~is_stray])
    is_stray = _strays(by_column, [one.name or str(one.position + 1) for one in found], "col", options)
    kept = [one for one, is_left_out in zip(found, is_stray, strict=True) if not is_left_out]

    reading.across, other = across[~is_stray].tolist(), "item" if sheet.rows_are == "user" else "user"
    is_graded = len(np.unique(cells.values[is_number])) > 2 and all(one.highest <= 10 for one in kept)
    reading.is_plain = is_graded and 2 * len(kept) >= len(columns.all)
    named_by = f"named by {key.label}" if key else "numbered from 1"
    reading.account = [f"one {sheet.rows_are} a row, {named_by}, and {counted(len(kept), other)} across"]
    if reading.stray_lines:
        reading.account.append(f"left out line {', '.join(map(str, reading.stray_lines))}, of totals or off the scale")
    if sheet.is_by_position:
        reading.swap = f"--layout {other}s-in-rows" + (f" --{other}-col {key.position + 1}" if key else "")
    return kept


def _may_be_ratings(column: Column, columns: Columns) -> bool:
    if not columns.grid.has_header or column.name in columns.options.keep:
        return True
    is_row_number = column.counts_rows and (column.is_sure("id") or column.kind == "user" or len(column.filled) > 7)
    is_unanswered_question = not column.said and column.kind in (*NOT_RATED, "name", "time", "user")
    return bool(column.name) and not (column.is_time or is_row_number or is_unanswered_question)


def _matrix(values: Floats, rows: Offsets, columns: Offsets, judged: Offsets, among: Offsets) -> Floats:
    """The `judged` rows, in as many of the best-filled columns `among` these as are needed. NaN is no rating."""
    is_wanted = np.isin(rows, judged) & np.isin(columns, among) & np.isfinite(values)
    places, counts = np.unique(columns[is_wanted], return_counts=True)
    places = np.sort(places[np.argsort(-counts, kind="stable")[: np.clip(_MOST_CELLS // max(len(judged), 1), 12, 200)]])
    is_wanted &= np.isin(columns, places)
    matrix = np.full((len(judged), len(places)), np.nan)
    matrix[np.searchsorted(judged, rows[is_wanted]), np.searchsorted(places, columns[is_wanted])] = values[is_wanted]
    return matrix


def _strays(values: Floats, names: list[str], unit: str, options: ReadOptions) -> Mask:
    """Which rows of `values`, where NaN is no rating, are to be left out. In the sheet each is a "row" or a "col"."""
    lines, is_free = np.arange(len(names)), ~np.isin(names, options.keep)
    is_a_measure = [unit == "col" and meaning(name) in (("measure", 0), ("code", 0)) for name in names]
    is_named = is_free & np.logical_or(is_a_measure, list(map(is_summary, names)))
    is_figure = is_free & ~is_named & np.isin([name.lower() for name in names], [*_FIGURES, "n", "stdev"])
    if len(lines) < 2 or is_named.all() or not values.size:
        return np.zeros(len(lines), bool)
    is_end = np.minimum(lines, lines[::-1]) < _EDGE
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # NumPy warns of every empty line
        is_stray: Mask = is_free & _are_far(values, ~is_named) & (is_end | (unit == "col"))
        for line in sorted(lines[is_end & is_free & ~is_named], key=lambda line: abs(2 * line - len(lines))):
            inner = lines < line if 2 * line >= len(lines) else lines > line  # from the middle outwards
            is_stray[line] |= _is_computed(values[line], values[inner & ~is_stray & ~is_named], is_named=False)
        for line in lines[is_named & ~is_stray]:
            bases = [values[~is_stray & ~is_named & ~also] for also in (is_named, is_figure)]
            is_stray[line] = any(_is_computed(values[line], base, is_named=True) for base in bases)
            if not is_stray[line] and not _is_apart(values[line], bases[0]):
                raise _question(names[line], "is on the scale of the ratings, and is not computed from them", unit)
        is_stray |= is_named
        blocks = np.cumsum(~(is_stray | is_figure))
        for line in lines[is_figure & np.isin(blocks, blocks[is_stray])]:  # Max is a person, except next to an average
            is_stray[line] |= _is_computed(values[line], values[~is_stray & ~is_figure], is_named=True)
        if unit == "col" and (is_odd := is_free & _are_partly_off(values, ~is_stray)).any():
            raise _question(names[is_odd.argmax()], "is not on the same scale as the other columns", unit)
    return is_stray


def _question(name: str, problem: str, unit: str) -> RecommenderError:
    return RecommenderError(f"{name!r} {problem}. Pass --ignore-{unit} {name!r} to leave it out, or --keep {name!r}.")


def _without_codes(values: Floats) -> Floats:
    return np.where(np.isin(values, CODES), np.nan, values)


def _are_far(values: Floats, is_ordinary: Mask) -> Mask:
    """An age, a year or a total is well beyond what the usual line reaches, and is seldom empty."""
    sizes = np.abs(_without_codes(values))
    tops = np.nanmax(sizes[is_ordinary], axis=1)
    usual = np.nanquantile(tops, 0.5, method="lower")
    is_beyond = np.nanmedian(sizes, axis=1) > max(10, usual * (1.5 if usual <= 10 else 2.5))
    return np.asarray(is_beyond & (np.isfinite(values).mean(axis=1) >= 0.8))


def _are_partly_off(values: Floats, is_kept: Mask) -> Mask:
    """The odd line, such as a site's own score, that often leaves a short scale which all the others keep to."""
    values = np.where(is_kept[:, None], _without_codes(values), np.nan)
    n_filled = np.isfinite(values).sum(axis=1)
    usual = np.nanmedian(np.nanmax(values, axis=1))
    n_off = ((values > (5 if usual == 5 else 7 if usual < 5 else 11)) | (values * 2 % 1 > 0)).sum(axis=1)
    is_odd: Mask = (n_off > 1) & (5 * n_off >= n_filled) & (n_filled >= 0.8 * values.shape[1])
    do_others_keep_to_it = n_filled[~is_odd].sum() > max(11, 20 * n_off[~is_odd].sum())
    return is_odd & bool(usual <= 10 and 3 * is_odd.sum() < is_kept.sum() and do_others_keep_to_it)


def _is_off_scale(own: Floats, others: Floats) -> bool:
    """Whether some value lies beyond the others' range, or between their steps."""
    own, scale = own[np.isfinite(own)], np.unique(_without_codes(others))
    is_between = (own * 2 % 1).any() and not np.nan_to_num(scale * 2 % 1).any()
    return bool(is_between or (own > max(np.nanmax(scale, initial=0), 5)).any())


def _is_apart(own: Floats, others: Floats) -> bool:
    """For a line whose name already says that it is no rating: also an empty one, or a flag such as a coded sex."""
    is_flag = set(own[np.isfinite(own)]) <= {0, 1, 2} and np.nanmax(_without_codes(others), initial=0) > 2
    return bool(is_flag) or _is_off_scale(own, others) or not np.isfinite(own).any()


def _is_computed(own: Floats, others: Floats, is_named: bool) -> bool:
    """Without a name to say so, the agreement must be beyond chance."""
    is_filled = np.isfinite(own)
    if len(others) < 2 - is_named or is_filled.sum() < (1 if is_named else 3):
        return False
    own, is_odd = own[is_filled], _is_off_scale(_without_codes(own), others)
    is_varied = len(own) >= 8 and len(set(own)) > 2
    telling = ["count", "sum", "norm", "std", "sd"] * (is_odd or is_varied)  # a real rater may equal the median
    telling += ["mean"] * (is_odd or (is_varied and bool((own % 1).any())))
    bases = (others[:, is_filled], _without_codes(others[:, is_filled]))
    found = (_FIGURES[name](base, axis=0) for name in (_FIGURES if is_named else telling) for base in bases)
    return any(np.mean(np.abs(figure - own) < 0.051) >= 0.9 for figure in found)
