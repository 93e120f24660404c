"""Which rows and columns of a sheet hold its ratings."""

import numpy as np

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.frames import as_text
from recommender.sources.grid import Cells
from recommender.sources.infer.columns import Column, Columns
from recommender.sources.infer.layout import Sheet, grid_columns
from recommender.sources.infer.strays import strays
from recommender.sources.reading import Reading, Role
from recommender.sources.wide import Filled
from recommender.wording import counted


def as_sheet(reading: Reading, columns: Columns, sheet: Sheet) -> tuple[dict[Role, Column], list[Column | None]]:
    options, key = columns.options, sheet.key
    found = [
        one
        for one in grid_columns(columns) or columns.free
        if one is not key and (one.name in options.keep or _may_be_ratings(one, columns))
    ]
    if not found:
        raise RecommenderError("none of its columns holds ratings.")
    reading.two_way = is_two_way(cell for column in found for cell in column.said)
    filled = Filled(
        columns.grid,
        [one.position for one in found],
        key.position if key else None,
        RatingReader(options.missing, reading.two_way),
    )
    names = [name for name in filled.keys if name]
    if key and not options.layout and not key.is_sure("name") and len(names) >= 2 * len(set(names)) > 2:
        raise RecommenderError(
            f"{key.label} repeats too often to name the rows of a sheet. If each row is one rating or event, say which "
            "columns hold it with --item-col and --rating-col. If not, pass --layout."
        )
    is_number = np.isfinite(filled.cells.values)
    balance = np.bincount(filled.cells.columns, np.where(is_number, 1, -1), len(columns.all))
    found = [one for one in found if balance[one.position] >= 0 or one.name in options.keep]
    cells = filled.cells.only(np.isin(filled.cells.columns, [one.position for one in found]))
    if not len(cells.values):
        raise RecommenderError("none of its columns holds numbers. Write each answer as a number, as in '4 - good'.")

    rated_rows = np.unique(cells.rows[np.isfinite(cells.values)]).tolist()
    first_cells = as_text(filled.beside).fill_null("").to_pylist()  # a label such as "Total" may stand there
    labels = {
        row: filled.keys[row] or first_cells[row] for row in rated_rows if filled.keys[row] not in options.ignore_row
    }
    ordinary = [one.position for one in found if one.kind not in ("summary", "measure")]
    stray_rows = strays(cells.only(np.isin(cells.columns, ordinary)), labels, "row", options)
    cells = cells.only(np.isin(cells.rows, list(labels)) & ~np.isin(cells.rows, stray_rows))
    stray_columns = strays(
        Cells(cells.columns, cells.rows, cells.values), {one.position: one.name for one in found}, "col", options
    )
    kept = [one for one in found if one.position not in stray_columns]

    across = "item" if sheet.rows_are == "user" else "user"
    reading.layout = "users-in-rows" if sheet.rows_are == "user" else "items-in-rows"
    reading.across, reading.stray_lines = [one.position for one in kept], filled.lines[stray_rows].tolist()
    reading.is_plain = (
        2 * len(kept) >= len(columns.all)
        and len(np.unique(cells.values)) > 2
        and all(one.highest <= 10 for one in kept)
    )
    named_by = f"named by {key.label}" if key else "numbered from 1"
    reading.account = [f"one {sheet.rows_are} a row, {named_by}, and {counted(len(kept), across)} across"]
    if stray_rows:
        reading.account.append(f"left out line {', '.join(map(str, reading.stray_lines))}, of totals or off the scale")
    if sheet.is_by_position:
        reading.swap = f"--layout {across}s-in-rows" + (f" --{across}-col {key.position + 1}" if key else "")
    roles: dict[Role, Column | None] = {sheet.rows_are: key, "time": columns.given.get("time")}
    return {role: column for role, column in roles.items() if column}, list(kept)


def _may_be_ratings(column: Column, columns: Columns) -> bool:
    if not columns.grid.has_header:
        return True
    is_row_number = column.counts_rows and (column.is_sure("id") or column.kind == "user" or len(column.filled) > 7)
    is_unanswered_question = not column.said and column.kind in ("detail", "name", "time", "user")
    return bool(column.name) and not (column.is_time or is_row_number or is_unanswered_question)
