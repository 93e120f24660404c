"""Which items may be recommended."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from recommender.answers.titles import with_item_ids, with_whole_numbers
from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.warehouse.connection import Cursor, offline_connection
from recommender.warehouse.listings import item_table


class Allowed(NamedTuple):
    ids: pa.Array | None  # None where every item is allowed
    n_unlisted: int  # rated items that are missing from --items


def allowed_items(events: Events, where: str | None = None, excluded_items: pa.Array | None = None) -> Allowed:
    """The items that a run may list: those in --items if it was given, that meet `where` and are not excluded."""
    has_catalogue = events.item_attributes is not None and events.items_listed
    if not has_catalogue and not where and not excluded_items:
        return Allowed(None, 0)
    items = item_table(events)
    listed = items["item_id"].filter(items["listed"]) if has_catalogue else items["item_id"]
    if not len(listed):
        raise RecommenderError("--items lists no item, so there is nothing to recommend.")
    ids = narrowed(listed.combine_chunks(), items, where, excluded_items)
    return Allowed(None if len(ids) == len(items) else ids, len(items) - len(listed))


def narrowed(ids: pa.Array, items: pa.Table, where: str | None, excluded_items: pa.Array | None) -> pa.Array:
    """Those of `ids` whose row of `items` meets the SQL condition `where`, less those excluded by id or by title."""
    if where:
        ids = ids.filter(pc.is_in(ids, meeting(items, where)))
        if not len(ids):
            raise RecommenderError(f"No item that may be recommended meets the condition: {where}")
    if excluded_items:
        ids = ids.filter(pc.invert(pc.is_in(ids, _by_id(items, pa.table({"item_id": excluded_items}))["item_id"])))
        if not len(ids):
            raise RecommenderError("--exclude leaves no item to recommend.")
    return ids


def excluded_pairs(events: Events, pairs: pa.Table) -> pa.Table:
    """`pairs` in the ids of `events`. Their items may be given by title."""
    if not len(pairs):
        return pairs
    return _by_id(item_table(events), with_whole_numbers(pairs, "user_id", events.users.text))


def _by_id(items: pa.Table, rows: pa.Table) -> pa.Table:
    with _connection_to(items) as connection:
        return with_item_ids(connection, rows, "Nothing to exclude")


@contextmanager
def _connection_to(items: pa.Table) -> Iterator[Cursor]:
    # With no access to files, a run still depends only on the files that it names.
    with offline_connection(local_files=False) as connection:
        connection.register("items", items)
        yield connection


def meeting(items: pa.Table, where: str) -> pa.ChunkedArray:
    with _connection_to(items) as connection:
        try:
            met = connection.table("items").filter(duckdb.SQLExpression(where)).select("item_id")
            return met.to_arrow_table()["item_id"]
        except duckdb.Error as error:
            raise RecommenderError(
                f"The condition cannot be used: {where}\n{str(error).strip()}\n"
                f"The columns of items are: {', '.join(items.column_names)}."
            ) from None
