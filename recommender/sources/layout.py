"""Whether a table has one rating a row or is a sheet of users by items."""

import re
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES
from recommender.sources.columns import Columns
from recommender.sources.headers import ROLES, Role, role_of
from recommender.sources.vocabulary import is_description, is_known_header, is_name, is_row_number

_GRID_QUESTION = re.compile(r"(?s)(.*?)\s*\[(.+)\]")  # how forms head the rows of a grid: "Rate these [Up]"
_OPEN_QUESTION = re.compile(r"(?is)(?!.*(name|who|mail|initials)).*\?")
_ABOUT_ITEMS = {"genre", "genres", "director", "author"}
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


def grid_columns(header: list[str]) -> list[int]:
    """The columns of a form's grids. Titles can end in brackets too, but only a form repeats the words before them."""
    questions = {position: found[0] for position, name in enumerate(header) if (found := grid_question(name))}
    return list(questions) if len(set(questions.values())) < len(questions) else []


def _as_wide(columns: Columns) -> Wide | None:
    named, grid = columns.named, columns.grid
    if "rating" in columns.given or {"user", "item"} <= columns.given.keys():
        return None
    if grid_columns(grid.header):
        return Wide("user", _key(columns, "user"))
    # A film may be called "Show" or "Stars", so a doubtful name counts only if its column could not be ratings.
    ids = [
        role for role in ROLES[:2] if role in named and (columns.is_sure(role) or _holds_ids(columns, named[role][0]))
    ]
    all_named = all(len(named.get(role, [])) == 1 for role in ROLES[:3])
    if len(ids) == 2 or (all_named and (columns.is_sure("rating") or grid.width < 5)):
        return None
    rows_are: Role = "item" if _rows_are_items(grid.header, ids) else "user"
    key = _key(columns, rows_are)
    is_sheet = _has_items_across(columns, key) if grid.has_header else _is_matrix(columns)
    return Wide(rows_are, key) if is_sheet else None


def _is_matrix(columns: Columns) -> bool:
    """Whether a table with no header is all ratings, but perhaps for a first column of ids."""
    across = columns.free[1:]
    if len(across) < 3 or not all(columns.could_be_ratings(other) or not columns.cells(other) for other in across):
        return False
    if columns.grid.width > _WIDEST_LONG_WITHOUT_HEADER:
        return True
    values = [[value for value in columns.numbers(position) if value not in CODES] for position in across]
    if not all(values) or max(map(max, values)) > 10:
        return False
    if len(columns.cells(across[0])) < len(columns.grid.sample) or not all(map(float.is_integer, values[0])):
        return True  # an id is never absent, nor a fraction
    raise _either_layout(columns, across, "an item, its rating and more, or each an item")


def _has_items_across(columns: Columns, key: int | None) -> bool:
    header = columns.grid.header
    free = [position for position in columns.free if position != key and (position or not is_row_number(header[0]))]
    rated = [position for position in free if columns.could_be_ratings(position)]
    n_unanswered = sum(
        not columns.cells(position) and not is_known_header(header[position] or "#") for position in free
    )
    n_items = len(rated) + n_unanswered if rated else 0
    if n_items > max(10, len(free) / 2):
        return True
    if n_items < 2 or (columns.is_sure("rating") and len(rated) < 4):
        return False
    has_repeats = key is not None and columns.distinct_share(key) <= 0.5 and len(columns.grid.sample) > 4
    if has_repeats and not (is_name(header[key or 0]) and len(rated) == len(free) > 2):
        return False  # a user with many rows
    if key is None and len(free) < 5 and rated[-1] in columns.named.get("rating", []):
        return False
    if len(rated) <= 2 and not _are_two_items(columns, key, rated):
        return False
    return key is not None or not _starts_with_ids(columns, rated)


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


def _rows_are_items(header: list[str], named: list[Role]) -> bool:
    names = [name.lower() for name in header]
    if named:
        return named == ["item"] and not ("title" in names and any(map(is_name, names)))  # that title is Mr or Ms
    roles = [role_of(name.rstrip("0123456789")) for name in names[1:]]
    are_users = len(roles) > 1 and all(role is not None and role[0] == "user" for role in roles)  # "User 1", "User 2"
    return are_users or not _ABOUT_ITEMS.isdisjoint(names)


def _holds_ids(columns: Columns, position: int) -> bool:
    return position == 0 or (bool(columns.cells(position)) and not columns.could_be_ratings(position))


def _are_two_items(columns: Columns, key: int | None, rated: list[int]) -> bool:
    """Tells name, Up, Heat from who, item number, rating."""
    others = [position for position in columns.free if position != key and position not in rated]
    unknown = [position for position in others if not is_known_header(columns.grid.header[position])]
    is_named = any(position in rated for position in columns.named.get("rating", []))
    if is_named or any(columns.is_text(position) and position < rated[0] for position in unknown):
        return False
    n_unanswered = sum(not columns.cells(position) for position in unknown if columns.grid.header[position])
    could_be_ids = [position for position in others if columns.cells(position) and not columns.is_time(position)]
    if n_unanswered > 1 or (key is None and all(is_description(columns.grid.header[other]) for other in could_be_ids)):
        return True  # the other items have no ratings yet, or there is no room for a user
    is_one_row_each = key is not None and columns.distinct_share(key) == 1
    if len(rated) == 1:
        return is_one_row_each
    first, second = ([value for value in columns.numbers(position) if value not in CODES] for position in rated)
    if len(columns.cells(rated[0])) < len(columns.grid.sample) or not all(map(float.is_integer, first)):
        return True  # an id is never absent, nor a fraction
    if key is None or max(first, default=0) > max([10, *(3 * value for value in second)]):
        return False
    if is_one_row_each or is_name(columns.grid.header[key]):
        return True
    raise _either_layout(columns, rated, "an item and its rating, or two items")


def _key(columns: Columns, rows_are: Role) -> int | None:
    """The column that names each row of a sheet, if one does."""
    if rows_are in columns.given:
        return columns.given[rows_are]
    header, n_rows = columns.grid.header, len(columns.grid.sample)
    filled = [position for position in columns.free if 2 * sum(map(bool, columns.grid.samples[position])) > n_rows]
    has_names = any(is_name(header[position]) and columns.is_text(position) for position in filled)
    for position in columns.named.get(rows_are, []):
        if (
            has_names
            and not columns.is_sure(rows_are)
            and (columns.counts_rows(position) or "mail" in header[position])
        ):
            break
        is_sole_name = position == 0 or columns.is_sure(rows_are) or columns.distinct_share(position) > 0.5
        if position in filled and is_sole_name and (columns.is_sure(rows_are) or _holds_ids(columns, position)):
            return position
    first_rated = next((position for position in columns.free[1:] if columns.could_be_ratings(position)), len(header))
    texts = [
        position
        for position in filled
        if (position < first_rated or is_name(header[position]) or not header[position])
        and not is_description(header[position])
        and not _OPEN_QUESTION.fullmatch(header[position])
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
