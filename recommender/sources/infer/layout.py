"""Whether a table is a sheet of users by items, and which way round."""

import re
from itertools import chain
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.names import NOT_RATED, SURE, meaning, words
from recommender.sources.reading import Role
from recommender.sources.wide import grid_question

_NOT_ITEMS = ("quantity", "measure", "summary", "order", "event", "code")
_QUESTION = re.compile(r"(?is)(?!.*(name|who|mail|initials)).*\?")  # of a form, other than who is answering
_WIDEST_LONG_WITHOUT_HEADER = 6


class Sheet(NamedTuple):
    rows_are: Role
    key: Column | None  # the column that names each row
    is_by_position: bool = False  # nothing but custom says which way round it is


def sheet_of(columns: Columns) -> Sheet | None:
    """None for a table with one rating or event a row."""
    given, asked = columns.given, columns.options.layout
    ids: list[Role] = [role for role in ("user", "item") if role in given]
    if asked == "long" or (not asked and (len(ids) > 1 or given.keys() - {*ids, "time"})):
        return None
    if asked or grid_columns(columns):
        rows_are: Role = "item" if asked == "items-in-rows" else "user"
        return Sheet(rows_are, given.get(rows_are, _key(columns, rows_are)))
    key = given[ids[0]] if ids else _key(columns, "user", "item")
    if not (_has_items_across(columns, key) if columns.grid.has_header else _is_matrix(columns)):
        return None
    return Sheet(ids[0], key) if ids else _way_round(columns, key)


def grid_columns(columns: Columns) -> list[Column]:
    """The columns of a form's grids. Titles can end in brackets too, but only a form repeats the words before them."""
    questions = {column: found[0] for column in columns.free if (found := grid_question(column.name))}
    return list(questions) if len(set(questions.values())) < len(questions) else []


def _key(columns: Columns, *roles: Role) -> Column | None:
    """The column that names the rows: by its header, or else as varied text or ids ahead of the ratings."""
    first_rated = next((column.position for column in columns.free[1:] if column.is_scale), len(columns.all))
    filled = [one for one in columns.free if one.could_be_ids and 2 * len(one.filled) > len(one.sample)]
    names = [one for one in filled if one.kind == "name" and (one.rank == 0 or "name" in words(one.name))]
    ahead = [one for one in filled if one.position < first_rated and not _QUESTION.fullmatch(one.name)]
    unheaded = [one for one in filled if not one.name]
    first = [one for one in filled[:1] if not one.position and one.n_distinct == len(one.filled) and one.is_whole]
    likeliest = chain(
        (one for one in filled if one.is_sure(*roles)),
        (one for one in names if one.is_text),
        (one for one in filled if one.kind in roles and (not one.position or (one.is_varied and not one.is_scale))),
        (one for one in ahead + unheaded if one.is_text and one.is_varied and one.kind not in NOT_RATED),
        (one for one in ahead if one in names or one.is_sure("id") or (one.kind == "id" and one.is_varied)),
        (one for one in ahead if columns.grid.has_header and not one.name),
        (
            one
            for one in first
            if not one.kind and (_is_beyond(one, columns.free[1:50]) or one.is_unique & one.counts_rows)
        ),
    )
    return next(likeliest, None)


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
    if (corner := meaning(re.split(r"[/\\]", key.name)[0]).kind) in ("user", "item"):  # "user / item"
        return Sheet("user" if corner == "user" else "item", key)
    across = {meaning(one.name.rstrip("0123456789")).kind for one in columns.free if one.is_scale and one is not key}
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
