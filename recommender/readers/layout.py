"""Whether a table has one rating a row or is a sheet of users by items."""

import re
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.headers import ROLES, Role, role_of
from recommender.readers.cells import CODES
from recommender.readers.columns import Columns
from recommender.readers.vocabulary import is_description, is_known_header, is_name, is_row_number

_GRID_QUESTION = re.compile(r"(?s)(.*?)\s*\[(.+)\]")  # how forms head the rows of a grid: "Rate these [Up]"
_WIDEST_LONG_WITHOUT_HEADER = 6


class Long(NamedTuple):
    roles: dict[Role, int]


class Wide(NamedTuple):
    rows_are: Role
    key: int | None  # the column that names each row


def layout_of(columns: Columns) -> Long | Wide:
    return wide_layout(columns) or Long(columns.long_roles(ROLES[:3]))


def wide_layout(columns: Columns) -> Wide | None:
    asked = columns.options.layout
    if asked in ("users-in-rows", "items-in-rows"):
        rows_are: Role = "user" if asked == "users-in-rows" else "item"
        return Wide(rows_are, _key(columns, rows_are))
    return None if asked else _as_wide(columns)


def grid_question(name: str) -> tuple[str, str] | None:
    """The question and the item in a form's header."""
    match = _GRID_QUESTION.fullmatch(name)
    return (match[1], match[2].strip()) if match else None


def _as_wide(columns: Columns) -> Wide | None:
    named, grid = columns.named, columns.grid
    if "rating" in columns.given or {"user", "item"} <= columns.given.keys():
        return None
    # A film may be called "Show" or "Stars", so a doubtful name counts only if its column could not be ratings.
    ids = [
        role for role in ROLES[:2] if role in named and (columns.is_sure(role) or _holds_ids(columns, named[role][0]))
    ]
    is_form = sum(grid_question(name) is not None for name in grid.header) > 1
    all_named = all(len(named.get(role, [])) == 1 for role in ROLES[:3])
    if not is_form and (len(ids) == 2 or (all_named and (columns.is_sure("rating") or grid.width < 5))):
        return None
    rows_are: Role = "item" if ids == ["item"] and not is_form else "user"
    key = _key(columns, rows_are)
    free = [position for position in columns.free if position != key]
    rated = [position for position in free if columns.could_be_ratings(position)]
    if not grid.has_header:
        is_matrix = grid.width > _WIDEST_LONG_WITHOUT_HEADER or (grid.width > 4 and len(rated) == grid.width)
        fits = all(columns.could_be_ratings(position) or not columns.cells(position) for position in free[1:])
        return Wide(rows_are, key) if is_matrix and fits else None
    rated = [position for position in rated if not (position == 0 and is_row_number(grid.header[0]))]
    unanswered = [
        position
        for position in free
        if not columns.cells(position) and not is_known_header(grid.header[position] or "#")
    ]
    if is_form or (len(rated) + len(unanswered) > 10 and 2 * (len(rated) + len(unanswered)) > len(free) and rated):
        return Wide(rows_are, key)
    if len(rated) + len(unanswered) * bool(rated) < 2 or (columns.is_sure("rating") and len(rated) < 4):
        return None
    if key is not None and columns.distinct_share(key) <= 0.5 and len(grid.sample) > 4:
        return None
    if len(rated) <= 2 and not _are_two_items(columns, key, rated):
        return None
    return None if key is None and _starts_with_ids(columns, rated) else Wide(rows_are, key)


def _starts_with_ids(columns: Columns, rated: list[int]) -> bool:
    """Tells numbered users and items under unknown headers from a sheet that does not name its respondents."""
    if len(columns.free) < 3 or any(is_known_header(columns.grid.header[position]) for position in columns.free[:2]):
        return False
    users, items = (columns.numbers(position) for position in columns.free[:2])
    if not len(users) == len(items) == len(columns.grid.sample) or not all(map(float.is_integer, users + items)):
        return False
    if max({*users, *items} - {*CODES}, default=0) > 2 * max([5, *columns.numbers(rated[-1])]):
        return True
    if (
        len(rated) == 3
        and len(users) > 3
        and users == sorted(users)
        and len(set(zip(users, items, strict=True))) == len(users)
    ):
        raise _either_layout(columns, rated, "a user, an item and a rating, or three items")
    return False


def _either_layout(columns: Columns, rated: list[int], readings: str) -> RecommenderError:
    return RecommenderError(
        f"{columns.listing(rated)} could be {readings}. Say which with --layout long or --layout users-in-rows."
    )


def _holds_ids(columns: Columns, position: int) -> bool:
    return position == 0 or (bool(columns.cells(position)) and not columns.could_be_ratings(position))


def _are_two_items(columns: Columns, key: int | None, rated: list[int]) -> bool:
    """Tells name, Up, Heat from who, item number, rating."""
    others = [position for position in columns.free if position != key and position not in rated]
    unknown = [position for position in others if not is_known_header(columns.grid.header[position])]
    if "rating" in columns.named or any(columns.is_text(position) and position < rated[0] for position in unknown):
        return False
    if len(rated) == 1:
        return key is not None and columns.distinct_share(key) == 1
    first, second = ([value for value in columns.numbers(position) if value not in CODES] for position in rated)
    if len(columns.cells(rated[0])) < len(columns.grid.sample) or not all(value.is_integer() for value in first):
        return True  # an id is never absent, nor a fraction
    if max(first, default=0) > 3 * max(second, default=0):
        return False
    if (key is None and columns.grid.width == 2) or (key is not None and columns.distinct_share(key) == 1):
        return True
    if key is None:
        return False
    raise _either_layout(columns, rated, "an item and its rating, or two items")


def _key(columns: Columns, rows_are: Role) -> int | None:
    """The column that names each row of a sheet, if one does."""
    if rows_are in columns.given:
        return columns.given[rows_are]
    header, n_rows = columns.grid.header, len(columns.grid.sample)
    filled = [position for position in columns.free if 2 * sum(map(bool, columns.grid.samples[position])) > n_rows]
    for position in columns.named.get(rows_are, []):
        is_sole_name = position == 0 or columns.is_sure(rows_are) or columns.distinct_share(position) > 0.5
        if position in filled and is_sole_name and (columns.is_sure(rows_are) or _holds_ids(columns, position)):
            return position
    first_rated = next((position for position in columns.free[1:] if columns.could_be_ratings(position)), len(header))
    texts = [
        position
        for position in filled
        if (position < first_rated or is_name(header[position]) or not header[position])
        and not is_description(header[position])
        and columns.is_text(position)
        and (columns.distinct_share(position) > 0.5 or is_name(header[position]))
    ]
    if texts:
        return next((position for position in texts if is_name(header[position])), texts[0])
    if not filled or filled[0] >= first_rated or columns.is_time(first := filled[0]):
        return None
    if columns.grid.has_header and (is_row_number(header[first]) or is_name(header[first]) or role_of(header[first])):
        return first
    return first if _numbers_rows(columns, first) else None


def _numbers_rows(columns: Columns, position: int) -> bool:
    """Whether a column with an unknown header is ids: whole, all different, and beyond the ratings beside it."""
    values = columns.numbers(position)
    if columns.distinct_share(position) < 1 or not values or not all(value.is_integer() for value in values):
        return False
    beside = [value for other in columns.free[1:50] for value in columns.numbers(other) if value not in CODES]
    is_beyond = max(set(values) - set(CODES), default=0) > 2 * max([5, *beside])
    return not is_description(columns.grid.header[position]) and (
        is_beyond or (len(values) > 3 and columns.counts_rows(position))
    )
