"""Which rows and columns of a sheet hold its ratings."""

import numpy as np

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Floats, Offsets
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.infer.columns import Column, Columns
from recommender.sources.infer.layout import Sheet, grid_columns
from recommender.sources.infer.strays import strays
from recommender.sources.names import NOT_RATED
from recommender.sources.reading import Reading
from recommender.sources.wide import Melted
from recommender.wording import counted

_MOST_CELLS = 200_000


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
    is_stray = strays(_matrix(cells.values, cells.rows, cells.columns, rows, ordinary), labels, "row", options)
    reading.stray_lines = cells.lines[rows[is_stray]].tolist()
    by_column = _matrix(cells.values, cells.columns, cells.rows, across, rows[~is_stray])
    is_stray = strays(by_column, [one.name for one in found], "col", options)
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
