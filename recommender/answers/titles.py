"""Finds items by id or by title, among the `items` of a connection."""

import logging
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.sql import statement
from recommender.warehouse.connection import Cursor
from recommender.wording import counted, visible

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("recommender")

_MOST_MATCHES = 8
_MOST_EXAMPLES = 3


def find_item(cursor: Cursor, item: str | float, *, may_be_new: bool = False) -> str:
    """The id of the one item that `item` names. With `may_be_new`, text that looks like an id may be an unknown one."""
    [(text, is_id)] = cursor.execute(
        "select find_item($1), find_item($1) in (select item_id from items)", [item]
    ).fetchall()
    if is_id:
        return str(text)
    if isinstance(item, str):
        cursor.execute("create or replace temp table asked as select $1 as item_id", [text])
        _match_titles(cursor)
        for (ids,) in cursor.execute("select item_ids from title_matches").fetchall():
            if len(ids) == 1:
                return str(ids[0])
            raise RecommenderError(_ambiguous(cursor, text, ids))
    near = _near(cursor, text)
    if may_be_new and (text.isdigit() or not isinstance(item, str) or not (near or _has_titles(cursor))):
        log.warning("The run does not know the item %r, so it is predicted as a new one.", text)
        return str(text)
    raise RecommenderError(
        f"No item has the id or title {text!r}." + (f" The nearest are:{_lines(near)}" if near else "")
    )


def with_item_ids(cursor: Cursor, rows: "pa.Table", if_unknown: str, *, skip_unclear: bool = False) -> "pa.Table":
    """`rows` with the titles in their item_id column replaced by ids.

    Text that names no item stays, and is reported under the words `if_unknown`. A title of several items is an error.
    With `skip_unclear`, both kinds of row are reported and left out.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = with_whole_numbers(rows, "item_id", cursor.sql("select item_id from items").to_arrow_table()["item_id"])
    texts = rows["item_id"]
    cursor.register("asked", pa.table({"item_id": pc.unique(texts)}))
    if not cursor.execute("select 1 from asked anti join items using (item_id) limit 1").fetchall():
        return rows
    _match_titles(cursor)
    cursor.execute(statement("questions/found_items"))
    ambiguous = cursor.execute("select typed, item_ids from found where len(item_ids) > 1 order by typed").fetchall()
    if ambiguous and not skip_unclear:
        raise RecommenderError(_ambiguous(cursor, *ambiguous[0]))
    if ambiguous:
        log.warning("Left out: %s shared by several items.", counted(len(ambiguous), "title"))
    for text, ids in ambiguous[:_MOST_EXAMPLES]:
        log.warning("%s", _ambiguous(cursor, text, ids))
    _report_unknown(cursor, if_unknown)
    found = cursor.sql("select typed, item_ids[1] as item_id from found where len(item_ids) = 1").to_arrow_table()
    ids = found["item_id"].take(pc.index_in(texts, value_set=found["typed"]))
    rows = rows.set_column(rows.column_names.index("item_id"), "item_id", pc.coalesce(ids, texts))
    return rows.filter(ids.is_valid()) if skip_unclear else rows


def with_whole_numbers(rows: "pa.Table", column: str, known: "pa.Array") -> "pa.Table":
    """`rows` with "12" for "12.0", as a column of floats is exported, where only the former is a `known` id."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = rows[column].cast(pa.string())
    if pc.any(pc.match_substring(texts, ".0")).as_py():
        whole = pc.replace_substring_regex(texts, r"^(-?\d+)\.0+$", r"\1")
        texts = pc.if_else(pc.and_not(pc.is_in(whole, known), pc.is_in(texts, known)), whole, texts)
    return rows.set_column(rows.column_names.index(column), column, texts)


def label(cursor: Cursor, item_id: str) -> str:
    """Such as "Toy Story (1995) [1]", or the id alone where there is no title."""
    titles = cursor.execute("select title from items where item_id = $1 and title <> item_id", [item_id]).fetchall()
    return f"{titles[0][0]} [{item_id}]" if titles else item_id


def _match_titles(cursor: Cursor) -> None:
    cursor.execute(statement("questions/title_macros"))
    cursor.execute(statement("questions/title_matches"))


def _has_titles(cursor: Cursor) -> bool:
    return bool(cursor.execute("select 1 from items where title <> item_id limit 1").fetchall())


def _near(cursor: Cursor, text: str, n: int = _MOST_MATCHES) -> list[tuple[str, str | None]]:
    cursor.execute(statement("questions/title_macros"))
    return cursor.execute(statement("questions/near_items"), [text, n]).fetchall()


def _ambiguous(cursor: Cursor, text: str, ids: list[str]) -> str:
    query = "select item_id, title from items where item_id in $1 order by n_ratings desc, item_id limit $2"
    most_rated = cursor.execute(query, [ids, _MOST_MATCHES]).fetchall()
    return f"{text!r} fits {len(ids)} items. Give one's id:{_lines(most_rated)}"


def _report_unknown(cursor: Cursor, outcome: str) -> None:
    query = "select typed, count(*) over () from found where len(item_ids) = 0 order by typed limit $1"
    if not (unknown := cursor.execute(query, [_MOST_EXAMPLES]).fetchall()):
        return
    examples = []
    for text, _ in unknown:
        near = [] if text.isdigit() else _near(cursor, text, 1)
        examples.append(repr(text) + "".join(f" (nearest: {title or item_id!r})" for item_id, title in near))
    count = counted(unknown[0][1], "item")
    log.warning("%s: %s that the run does not know, such as %s.", outcome, count, ", ".join(examples))


def _lines(items: list[tuple[str, str | None]]) -> str:
    width = max(len(item_id) for item_id, _ in items)
    return "".join(f"\n  {visible(item_id):<{width}}  {visible(title or '')}".rstrip() for item_id, title in items)
