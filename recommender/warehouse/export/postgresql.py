"""Exports to PostgreSQL, in one transaction.

Rows are deleted and inserted. A table that was dropped or renamed would lose its grants and views, and one that was
truncated would look empty to a transaction that had already begun.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.remote.postgresql import connected
from recommender.sources.remote.urls import Url
from recommender.warehouse.export.destination import MARK, RUN_TABLE, Shipment, lookup_column, not_ours, quoted

_LONGEST_NAME = 63  # bytes
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double precision",
    pa.string(): "text",
    pa.timestamp("us", "UTC"): "timestamp with time zone",
}
_RELATIONS = f"""
select relname::text, exists (select from pg_constraint where conrelid = pg_class.oid and conname = '{MARK}')
from pg_class join pg_namespace on relnamespace = pg_namespace.oid where nspname = current_schema()
"""
_COLUMNS = """
select attname::text, format_type(atttypid, atttypmod)
from pg_attribute where attrelid = to_regclass($1::text) and attnum > 0 and not attisdropped
"""


@contextmanager
def open_postgresql(url: Url) -> Iterator["_PostgreSQL"]:
    with connected(url) as cursor:
        yield _PostgreSQL(url, cursor)


class _PostgreSQL:
    def __init__(self, url: Url, cursor: Any) -> None:
        self.url, self.cursor = url, cursor
        cursor.execute("set transaction isolation level read committed")
        cursor.execute("set local lock_timeout = '60s'")
        # Two exports at once would each delete the old rows, and both insert their own.
        self._rows(f"select pg_advisory_xact_lock(hashtext('{MARK}'), hashtext(current_schema()))::text")
        self.schema = self._rows("select current_schema()::text")[0][0]
        if self.schema is None:
            raise RecommenderError(f"{url}: no schema on the search path exists and is open to this user.")

    def our_tables(self, wanted: list[str]) -> list[str]:
        is_ours = dict(self._rows(_RELATIONS))
        for name in (*wanted, RUN_TABLE):
            if not is_ours.get(name, True):
                raise not_ours(self.url, f"a table or view named {name}")
        return [name for name in is_ours if is_ours[name]]

    def replace(self, shipment: Shipment) -> None:
        for name, given, batches in shipment.tables():
            table = f"{quoted(self.schema)}.{quoted(name)}"
            schema = pa.schema([(_column_name(field.name), _storable(field.type)) for field in given])
            present = dict(self._rows(_COLUMNS, table))
            if present:
                schema = pa.schema([self._fitted(table, field, present.get(field.name)) for field in schema])
                self.cursor.execute(f"delete from {table}")
            else:
                columns = ", ".join(f"{quoted(field.name)} {_sql_type(field.type)}" for field in schema)
                self.cursor.execute(f"create table {table} ({columns}, constraint {MARK} check (true))")
            rows = pa.RecordBatchReader.from_batches(schema, (_conformed(batch, schema) for batch in batches))
            self.cursor.adbc_ingest(name, rows, mode="append", db_schema_name=self.schema)
            if not present and (key := lookup_column(schema)):
                self.cursor.execute(f"create index on {table} ({key})")
        self.cursor.connection.commit()

    def _fitted(self, table: str, field: pa.Field, present: str | None) -> pa.Field:
        """Make room for a column. Attributes come and go; one that has gone keeps its column, for the views' sake."""
        if present == "text" and not pa.types.is_list(field.type):
            return field.with_type(pa.string())
        if present != _sql_type(field.type):
            # Changing its type in place would rewrite the table, which has the fault that truncating has.
            dropping = f"drop column {quoted(field.name)}, " if present else ""
            self.cursor.execute(f"alter table {table} {dropping}add {quoted(field.name)} {_sql_type(field.type)}")
        return field

    def _rows(self, query: str, *parameters: str) -> list[Any]:
        self.cursor.execute(query, parameters or None)
        return list(self.cursor.fetchall())


def _column_name(name: str) -> str:
    return f"{name}_" if name in _SYSTEM_COLUMNS else name.encode()[:_LONGEST_NAME].decode(errors="ignore")


def _storable(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_storable(kind.value_type))
    return kind if kind in _TYPES else pa.string()


def _sql_type(kind: pa.DataType) -> str:
    return f"{_TYPES[kind.value_type]}[]" if pa.types.is_list(kind) else _TYPES[kind]


def _conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    columns = [_without_nul(column.cast(kind)) for column, kind in zip(batch.columns, schema.types, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _without_nul(column: pa.Array) -> pa.Array:
    """PostgreSQL's text cannot hold that one character."""
    if pa.types.is_list(column.type):
        return pa.ListArray.from_arrays(column.offsets, _without_nul(column.values), mask=column.is_null())
    return pc.replace_substring(column, "\0", "\ufffd") if pa.types.is_string(column.type) else column
