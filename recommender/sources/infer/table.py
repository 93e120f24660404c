"""The reading of one table."""

from typing import get_args

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.cells import is_two_way
from recommender.sources.dropping import Dropped
from recommender.sources.formats import Table, blaming
from recommender.sources.infer.columns import Columns, listing
from recommender.sources.infer.header import grid_of
from recommender.sources.infer.layout import sheet_of
from recommender.sources.infer.roles import Roles
from recommender.sources.infer.sheets import rated_columns
from recommender.sources.infer.timing import timing_of
from recommender.sources.options import ReadOptions
from recommender.sources.reading import Purpose, Reading, Role


def reading_of(table: Table, options: ReadOptions, purpose: Purpose, dropped: Dropped) -> Reading:
    reading = Reading(member=table.member, sheet=table.sheet)
    try:
        with blaming(""):
            grid, settled = grid_of(table, options)
            reading.width = grid.width
            if grid.n_sampled:
                settled |= _fill_in(reading, Columns(grid, options), purpose, dropped)
                given = options.model_dump(exclude_defaults=True, exclude={"files"})
                ignored = settled.pop("ignore_col", None) or options.ignore_col  # which holds those that were given
                reading.options = ReadOptions.model_validate(settled | given | {"ignore_col": ignored})
    except RecommenderError as error:
        reading.problem = str(error)
    return reading


def _fill_in(reading: Reading, columns: Columns, purpose: Purpose, dropped: Dropped) -> dict[str, object]:
    """Gives the options that say what was decided."""
    grid = columns.grid
    plain = [one for one in columns.all if one.rank < 20 and not one.name.endswith("s")]  # "members" is a count
    reading.is_plain = {"user", "item"} <= {column.kind for column in plain}
    is_short = purpose == "pairs" and grid.width <= 3 and not columns.options.layout
    if sheet := None if is_short else sheet_of(columns):
        roles = {sheet.rows_are: sheet.key, "time": columns.given.get("time")}
        used = {*rated_columns(reading, columns, sheet), *roles.values()}
    else:
        found = Roles(columns, purpose)
        wanted = ("user", "item", "time") if purpose == "pairs" else get_args(Role)
        roles = {role: found.given.get(role) for role in wanted}
        used, user, item, rating = {found.clock, *roles.values()}, roles["user"], roles["item"], roles.get("rating")
        reading.clock = found.clock.position if found.clock else None
        reading.two_way = rating is not None and is_two_way(rating.said)
        listed = ", ".join(f"{role} {column.label}" for role, column in roles.items() if column)
        reading.account = [f"one {'rating' if rating and not roles['event'] else 'event'} a row: {listed}"]
        if user and item and "user" not in columns.given:
            reading.is_user_sure = user.kind == "user" and user in plain
            if not grid.has_header and "item" not in columns.given:
                reading.swap = f"--user-col {item.position + 1} --item-col {user.position + 1}"
    reading.roles = {role: column.position for role, column in roles.items() if column}
    if times := roles["time"]:
        reading.timing = timing_of((chunk.columns[0] for chunk in grid.chunks([times.position])), columns.options)

    left_out = [column for column in columns.all if column not in used and (column.name or column.filled)]
    are_users = sheet is not None and sheet.rows_are == "item"  # who may have asked, or yet ask, to be forgotten
    for column in left_out if are_users else []:
        if dropped.among(pa.array([column.name])).true_count:
            column.name, column.label = "", f"column {column.position + 1}"
    reading.account = [grid.form, *reading.account, *([f"left out {listing(left_out)}"] if left_out else [])]
    ignored = [str(one.position + 1) if are_users and not one.kind else columns.option(one) for one in left_out]
    settled: dict[str, object] = {f"{role}_col": columns.option(column) for role, column in roles.items()}
    return settled | ({"layout": f"{sheet.rows_are}s-in-rows", "ignore_col": ignored} if sheet else {"layout": "long"})
