"""The reading of one table."""

from typing import Any, get_args

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.cells import is_two_way
from recommender.sources.dropping import Dropped
from recommender.sources.formats import Table, blaming
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.infer.header import grid_of
from recommender.sources.infer.layout import sheet_of
from recommender.sources.infer.roles import clock_of, long_roles
from recommender.sources.infer.sheets import as_sheet
from recommender.sources.infer.timing import timing_of
from recommender.sources.options import ReadOptions
from recommender.sources.reading import Purpose, Reading, Role


def reading_of(table: Table, options: ReadOptions, purpose: Purpose, dropped: Dropped) -> Reading:
    reading = Reading(member=table.member, sheet=table.sheet)
    try:
        with blaming(""):
            grid, reading.form = grid_of(table, options)
            if grid.n_sampled:
                _fill_in(reading, Columns(grid, options), purpose, dropped)
    except RecommenderError as error:
        reading.problem, reading.layout = str(error), None
    return reading


def _fill_in(reading: Reading, columns: Columns, purpose: Purpose, dropped: Dropped) -> None:
    grid = columns.grid
    kinds = {column.kind for column in columns.all if column.doubt < 20 and not column.name.endswith("s")}
    reading.is_plain = {"user", "item"} <= kinds  # "members" is a count
    is_short = purpose == "pairs" and grid.width <= 3 and not columns.options.layout
    sheet = None if is_short else sheet_of(columns)
    roles, used = as_sheet(reading, columns, sheet) if sheet else _as_long(reading, columns, purpose)
    reading.roles = {role: column.position for role, column in roles.items()}
    if times := roles.get("time"):
        pieces = (chunk.columns[times.position] for chunk in grid.chunks([times.position]))
        reading.timing = timing_of(pieces, columns.options)
    left_out = columns.left_out([*used, *roles.values()])
    for column in left_out if reading.layout == "items-in-rows" else []:  # these may be headed by users
        if dropped.among(pa.array([column.name])).true_count:
            column.name, column.label = "", f"column {column.position + 1}"
    reading.account = [grid.form, *reading.account, *([f"left out {listing(left_out)}"] if left_out else [])]
    named: list[Role] = [sheet.rows_are, "time"] if sheet else list(get_args(Role))
    pinned: dict[str, Any] = {"layout": reading.layout} | {
        f"{role}_col": columns.option(roles.get(role)) for role in named
    }
    if sheet and left_out:
        is_private = reading.layout == "items-in-rows"  # an unknown header may be a user, who may ask to be forgotten
        pinned["ignore_col"] = [
            str(one.position + 1) if is_private and not one.kind else columns.option(one) for one in left_out
        ]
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
