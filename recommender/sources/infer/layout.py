"""Whether a table is a sheet of users by items, and which way round."""

import re
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.names import NOT_RATED, SURE, meaning, words
from recommender.sources.reading import Role
from recommender.sources.wide import grid_question

_NOT_ITEMS = ("quantity", "measure", "summary", "order", "event", "code")
_WIDEST_LONG_WITHOUT_HEADER = 6


class Sheet(NamedTuple):
    rows_are: Role
    key: Column | None  # the column that names each row
    is_by_position: bool = False  # nothing but custom says which way round it is


def sheet_of(columns: Columns) -> Sheet | None:
    """None for a table with one rating or event a row."""
    given, asked = columns.given, columns.options.layout
    if asked:
        rows_are: Role = "item" if asked == "items-in-rows" else "user"
        return None if asked == "long" else Sheet(rows_are, given.get(rows_are, _key(columns, rows_are)))
    if given.keys() - {"user", "item", "time"} or {"user", "item"} <= given.keys():
        return None
    is_form = bool(grid_columns(columns))
    told = next((role for role in given if role != "time"), None)
    key = given[told] if told else _key(columns, "user" if is_form else None)
    if is_form:
        return Sheet("user", key)
    if not (_has_items_across(columns, key) if columns.grid.has_header else _is_matrix(columns)):
        return None
    return Sheet(told, key) if told else _way_round(columns, key)


def grid_columns(columns: Columns) -> list[Column]:
    """The columns of a form's grids. Titles can end in brackets too, but only a form repeats the words before them."""
    questions = {column: found[0] for column in columns.free if (found := grid_question(column.name))}
    return list(questions) if len(set(questions.values())) < len(questions) else []


def _key(columns: Columns, rows_are: Role | None) -> Column | None:
    free = columns.free
    first_rated = next((column.position for column in free[1:] if column.is_scale), len(columns.all))

    def rank(column: Column) -> int | None:
        is_of_role = column.kind in ([rows_are] if rows_are else ["user", "item"])
        is_before = column.position < first_rated
        is_name = column.kind == "name" and (column.rank == 0 or "name" in words(column.name))
        is_question = column.name.endswith("?") and not re.search("(?i)name|who|mail|initials", column.name)
        is_label = column.is_text and column.is_varied and column.kind not in NOT_RATED and not is_question
        is_number = column.position == 0 and column.n_distinct == len(column.filled) and column.is_whole
        tests = (
            is_of_role and column.is_sure(column.kind),
            is_name and column.is_text,
            is_of_role and (column.position == 0 or (column.is_varied and not column.is_scale)),
            is_label and (is_before or not column.name),
            is_before and (is_name or column.is_sure("id") or (column.kind == "id" and column.is_varied)),
            is_before and columns.grid.has_header and not column.name,
            is_number
            and not column.kind
            and (_is_beyond(column, free[1:50]) or (column.is_unique and column.counts_rows)),
        )
        return tests.index(True) if any(tests) else None

    filled = [column for column in free if column.could_be_ids and 2 * len(column.filled) > len(column.sample)]
    ranked = [(found, column) for column in filled if (found := rank(column)) is not None]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _is_beyond(column: Column, others: list[Column]) -> bool:
    return column.highest > 2 * max([5, *(other.highest for other in others)])


def _is_matrix(columns: Columns) -> bool:
    """Whether a table with no header is all ratings, but perhaps for a first column of ids."""
    across = columns.free[1:]
    if len(across) < 3 or not all(column.is_scale or not column.said for column in across):
        return False
    if len(columns.all) > _WIDEST_LONG_WITHOUT_HEADER:
        return True
    if not all(0 < column.highest <= 10 for column in across):
        return False
    if not across[0].is_whole:
        return True
    raise RecommenderError(
        f"{listing(across)} could be an item, its rating and more, or each an item. "
        "Say which with --layout long or --layout users-in-rows."
    )


def _has_items_across(columns: Columns, key: Column | None) -> bool:
    others = [column for column in columns.free if column is not key]
    named = [one for one in others if one.name and one.kind not in _NOT_ITEMS and not one.is_sure("id", "time")]
    rated = [one for one in named if one.is_scale]
    n_items = len(rated) + sum(not one.said and not one.kind for one in named) if rated else 0
    is_one_row_each = key is not None and key.is_varied

    def holds_ids(one: Column) -> bool:
        """A film may be called "Show" or "Guest", and a title may be Mr or Ms."""
        could_be_other = not one.said or (is_one_row_each and (one.is_scale or words(one.name) == ["title"]))
        return one.kind in ("user", "item") and (one is key or one.rank < SURE or not could_be_other)

    ids = {*columns.given, *(one.kind for one in columns.free if holds_ids(one))}
    ids |= {"user"} if key and key.is_sure("name") else set()
    if {"user", "item"} <= ids:
        return False
    if n_items > max(10, len(others) / 2):
        return True
    is_rated = any(one.is_sure("rating") or (one.kind == "rating" and n_items < 3) for one in others)
    if n_items < 2 or (is_rated and len(rated) < 4):
        return False
    if key is None:
        return not _starts_with_ids(columns.free, rated)
    if len(rated) <= 2:  # or an item and its rating
        is_after_an_id = any(one.is_text and not one.kind and one.position < rated[0].position for one in others)
        could_be_ids = key.n_distinct < len(key.filled) or _is_beyond(rated[0], rated[1:])
        return not is_after_an_id and not (rated[0].is_whole and n_items == 2 and could_be_ids)
    return key.is_varied or len(key.filled) < 5 or (key.kind == "name" and len(rated) == len(others))


def _starts_with_ids(free: list[Column], rated: list[Column]) -> bool:
    """Tells users and items under unknown headers from a sheet that does not name its respondents."""
    first, second = free[:2]
    if any(one.is_text and not one.kind and not one.name.endswith("?") for one in (first, second)) and len(rated) < 4:
        return True
    if not (first.is_whole and second.is_whole) or len(free) < 3 or first.kind in (*_NOT_ITEMS, "time"):
        return first.kind in ("user", "item", "id")
    is_in_order = len(first.numbers) > 3 and first.numbers == sorted(first.numbers) and len(rated) <= 3
    return is_in_order or _is_beyond(first, rated[-1:]) or _is_beyond(second, rated[-1:])


def _way_round(columns: Columns, key: Column | None) -> Sheet:
    if key is None:
        return Sheet("user", None, is_by_position=True)
    across = {meaning(one.name.rstrip("0123456789")).kind for one in columns.free if one.is_scale and one is not key}
    corner = [meaning(part).kind for part in re.split(r"[/\\]", key.name)]  # "user / item"
    if corner[0] in ("user", "item"):
        return Sheet("user" if corner[0] == "user" else "item", key)
    describes_items = any(one.is_text and re.fullmatch("(?i)genres?|director|author", one.name) for one in columns.free)
    if across == {"user"} or describes_items:
        return Sheet("item", key)
    is_survey = across == {"item"} or key.name.endswith("?") or any(column.is_time for column in columns.free)
    if is_survey or key.kind in ("name", "id") or not key.name:
        return Sheet("user", key, is_by_position=not is_survey)
    raise RecommenderError(
        f"its rows, named by {key.label}, could be users or items, such as {key.filled[0][:60]!r}. "
        "Say which with --layout users-in-rows or --layout items-in-rows."
    )
