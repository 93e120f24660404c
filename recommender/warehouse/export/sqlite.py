"""Exports to SQLite, in one transaction. Tables stay in place, so their views, indexes and triggers do too."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.remote.sqlite import connected
from recommender.sources.remote.urls import Url
from recommender.warehouse.export.destination import MARK, RUN_TABLE, Shipment, lookup_column, not_ours, quoted

_COLUMN = "select 1 from pragma_table_info(?) where name = ? collate nocase"


@contextmanager
def open_sqlite(url: Url) -> Iterator["_SQLite"]:
    url.file.parent.mkdir(parents=True, exist_ok=True)
    is_new = not url.file.exists()
    with connected(url, writing=True) as connection:
        if is_new:  # readers and the writer then never wait for each other. Someone else's file keeps its own mode
            connection.execute("pragma journal_mode = wal")
        connection.execute("pragma secure_delete = on")  # or a forgotten user's rows would stay in the free pages
        if connection.execute("pragma journal_mode").fetchone()[0] != "wal":
            connection.execute("pragma cache_spill = off")  # which would lock readers out long before the commit
        connection.execute("begin immediate")
        yield _SQLite(url, connection)


class _SQLite:
    def __init__(self, url: Url, connection: sqlite3.Connection) -> None:
        self.url, self.connection = url, connection

    def our_tables(self, wanted: list[str]) -> list[str]:
        is_ours = dict(self.connection.execute("select lower(name), instr(sql, ?) > 0 from sqlite_master", [MARK]))
        for name in (*wanted, RUN_TABLE):
            if not is_ours.get(name, True):
                raise not_ours(self.url, f"a table or view named {name}")
        return [name for name in is_ours if is_ours[name]]

    def replace(self, shipment: Shipment) -> None:
        execute = self.connection.execute
        for name, schema, batches in shipment.tables():
            columns = {field.name: f"{quoted(field.name)} {_sql_type(field.type)}" for field in schema}
            is_new = not execute("select 1 from pragma_table_info(?)", [name]).fetchall()
            if is_new:
                execute(f"create table {name} ({', '.join(columns.values())}, constraint {MARK} check (1))")
            for column, definition in columns.items():
                if not execute(_COLUMN, [name, column]).fetchall():
                    execute(f"alter table {name} add {definition}")
            execute(f"delete from {name}")
            insert = f"insert into {name} ({', '.join(map(quoted, columns))}) values ({', '.join('?' * len(columns))})"
            for batch in batches:
                self.connection.executemany(insert, zip(*map(_values, batch.columns), strict=True))
            if is_new and (key := lookup_column(schema)):
                # A table that someone renamed keeps its index, and with it the index's name.
                execute(f"create index {name}_{MARK}_{secrets.token_hex(3)} on {name} ({key})")
        execute("commit")
        if shipment.erasing and execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
            raise RecommenderError(f"{self.url}: a reader's open transaction keeps the old rows in the file.")


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return "integer"
    return "real" if pa.types.is_floating(kind) else "text"


def _values(column: pa.Array) -> list[object]:
    """Lists as JSON and times in ISO form, which SQLite's own functions read."""
    values: list[object] = column.to_pylist()
    if pa.types.is_list(column.type):
        return [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    return [value and str(value) for value in values] if pa.types.is_temporal(column.type) else values
