"""The reading of each table in a file, and which of all the tables are to be read."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath
from typing import Any, get_args

import numpy as np

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.delimited import text_grid
from recommender.sources.formats import Table, blaming
from recommender.sources.frames import as_text
from recommender.sources.grid import Cells, Grid
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.infer.header import form_of
from recommender.sources.infer.layout import Sheet, grid_columns, sheet_of
from recommender.sources.infer.roles import clock_of, long_roles
from recommender.sources.infer.strays import strays
from recommender.sources.infer.timing import timing_of
from recommender.sources.names import meaning, words
from recommender.sources.options import ReadOptions
from recommender.sources.reading import Form, Purpose, Reading, Role
from recommender.sources.text import Text
from recommender.sources.wide import Filled
from recommender.wording import counted

_SUBJECTS = {
    "other": "tag link genre genome occupation info trust friend category read tip keyword credit",
    "log": "rating review score vote train training base interaction response "
    "event click purchase order sale transaction",
    "item": "item movie film book product title anime game song artist business recipe catalog catalogue meta article",
    "user": "user customer people member profile",
}


def subject_of(name: str) -> str | None:
    """What a file's or a sheet's name says it holds: "log" (ratings or events), "item", "user" or "other"."""
    parts = {part.removesuffix("s") for part in words(PurePath(name).name)}
    found = next((subject for subject, some in _SUBJECTS.items() if not parts.isdisjoint(some.split())), None)
    return found or ("log" if "data" in parts else None)


def grid_of(table: Table, options: ReadOptions) -> tuple[Grid, Form | None]:
    content = table.content()
    if not isinstance(content, Text):
        return content, None
    form = form_of(content, options)
    return text_grid(content, form), form


def survey(tables: list[Table], path: str, options: ReadOptions, purpose: Purpose) -> list[Reading]:
    """A reading for each member of an archive, or the one of a plain file or a workbook."""
    found = []
    for member, sheets in groupby(tables, key=lambda table: table.member):
        readings = [_reading(table, options.for_table(str(PurePath(path, member))), purpose) for table in sheets]
        found.append(readings[0] if len(readings) == 1 else _one_sheet(readings))
    return found


def _one_sheet(readings: list[Reading]) -> Reading:
    readable = [reading for reading in readings if reading.layout]
    readable = [reading for reading in readable if subject_of(reading.sheet) == "log"] or readable
    readable = [one for one in readable if one.is_plain or subject_of(one.sheet) in (None, "log")] or readable
    # A sheet that raised a question is not passed over for one that merely can be read.
    asking = [one for one in readings if one.problem and subject_of(one.sheet) == "log"]
    if asking and not any(reading.is_plain for reading in readable):
        return asking[0]
    if len(readable) > 1:
        names = ", ".join(repr(reading.sheet) for reading in readable)
        problem = f"several sheets could hold the ratings: {names}. Choose one with --sheet."
        return Reading(member=readings[0].member, problem=problem, is_plain=any(one.is_plain for one in readable))
    return readable[0] if readable else max(readings, key=lambda one: one.form.width if one.form else 0)


def without_side_tables(named: Sequence[tuple[str, Reading]]) -> list[Reading]:
    """Beside ratings.csv, movies.csv and tags.csv are left out, unless they plainly hold ratings too."""
    subjects = [subject_of(name) for name, _ in named]
    has_main = any(
        subject == "log" or (not subject and one.is_plain) for subject, (_, one) in zip(subjects, named, strict=True)
    )
    has_ratings = any(one.layout and not one.is_log for _, one in named)
    readings = []
    for subject, (name, reading) in zip(subjects, named, strict=True):
        is_plain = reading.is_plain and not (reading.is_log and (has_ratings or subject == "other"))
        if has_main and subject not in (None, "log") and not is_plain:
            reading = Reading(member=reading.member, account=["left out, as it is not a table of ratings or events"])
        elif reading.problem:
            raise RecommenderError(f"{name}: {reading.problem}")
        elif has_ratings and reading.is_log and reading.swap:
            raise RecommenderError(
                f"{name}: it has no ratings, unlike the other files. If it is a log, give it a header."
            )
        readings.append(reading)
    return readings


def _reading(table: Table, options: ReadOptions, purpose: Purpose) -> Reading:
    reading = Reading(member=table.member, sheet=table.sheet)
    try:
        with blaming(""):
            grid, reading.form = grid_of(table, options)
            if grid.n_sampled:
                _fill_in(reading, Columns(grid, options), purpose)
    except RecommenderError as error:
        reading.problem, reading.layout = str(error), None
    return reading


def _fill_in(reading: Reading, columns: Columns, purpose: Purpose) -> None:
    grid = columns.grid
    kinds = {column.kind for column in columns.all if column.doubt < 20 and not column.name.endswith("s")}
    reading.is_plain = {"user", "item"} <= kinds  # "members" is a count
    is_short = purpose == "pairs" and grid.width <= 3 and not columns.options.layout
    sheet = None if is_short else sheet_of(columns)
    roles, used = _as_sheet(reading, columns, sheet) if sheet else _as_long(reading, columns, purpose)
    reading.roles = {role: column.position for role, column in roles.items()}
    if times := roles.get("time"):
        pieces = (chunk.columns[times.position] for chunk in grid.chunks([times.position]))
        reading.timing = timing_of(pieces, columns.options)
    left_out = columns.left_out([*used, *roles.values()])
    reading.account = [grid.form, *reading.account, *([f"left out {listing(left_out)}"] if left_out else [])]
    named: list[Role] = [sheet.rows_are, "time"] if sheet else list(get_args(Role))
    pinned: dict[str, Any] = {"layout": reading.layout} | {
        f"{role}_col": columns.option(roles.get(role)) for role in named
    }
    if sheet and left_out:
        pinned["ignore_col"] = list(map(columns.option, left_out))
    if form := reading.form:
        pinned |= {"sheet": reading.sheet} if reading.sheet else {"separator": form.separator}
        pinned["header_row"] = min(form.header_lines, default=0)
    reading.pinned = pinned


def _as_long(reading: Reading, columns: Columns, purpose: Purpose) -> tuple[dict[Role, Column], list[Column | None]]:
    roles = long_roles(columns, purpose)
    clock, rating, user = clock_of(columns, roles.get("time")), roles.get("rating"), roles.get("user")
    reading.layout, reading.clock = "long", clock.position if clock else None
    reading.two_way = rating is not None and is_two_way(rating.said)
    listed = ", ".join(f"{role} {roles[role].label}" for role in get_args(Role) if role in roles)
    reading.account = [f"one {'rating' if rating and 'event' not in roles else 'event'} a row: {listed}"]
    if user and "user" not in columns.given:
        reading.is_user_sure = user.kind == "user" and user.doubt < 20 and not user.name.endswith("s")
        if not columns.grid.has_header and "item" not in columns.given:
            reading.swap = f"--user-col {roles['item'].position + 1} --item-col {user.position + 1}"
    return roles, [clock]


def _as_sheet(reading: Reading, columns: Columns, sheet: Sheet) -> tuple[dict[Role, Column], list[Column | None]]:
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
    is_unanswered_question = not column.said and meaning(column.name).kind in ("detail", "name", "time", "user")
    return bool(column.name) and not (column.is_time or is_row_number or is_unanswered_question)
