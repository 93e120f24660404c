"""PostgreSQL, through ADBC."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import parse_qs

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.remote.drivers import driver, failure
from recommender.sources.remote.retrying import Interrupted
from recommender.sources.remote.urls import Url

# Without these, a server that has gone silent would hold the warehouse's lock for hours.
_DEFAULTS = {"connect_timeout": "20", "keepalives_idle": "60", "keepalives_interval": "10"}
# What the driver puts before and after the server's own words. Its copy of the query is ours, not the user's.
_WRAPPING = re.compile(
    r"^[A-Z_]+: |\[libpq\] |Failed to [\w ]+: |Execution error \S+: |ERROR: +|\s*(LINE \d+:|Query was:|SQLSTATE:).*",
    re.DOTALL,
)


@contextmanager
def connected(url: Url) -> Iterator[Any]:
    """A cursor in a transaction, which is rolled back unless it is committed. libpq finds PGPASSWORD and ~/.pgpass."""
    dbapi = driver("postgresql")
    try:
        connection = dbapi.connect(_address(url))
    except dbapi.Error as error:
        is_refusal = re.search("password|does not exist", str(error))  # asking again could lock the account
        raise (RecommenderError if is_refusal else Interrupted)(_explained(url, error)) from None
    cursor = connection.cursor()
    try:
        yield cursor
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise (RecommenderError if _is_alive(cursor) else Interrupted)(_explained(url, error)) from None
    finally:
        for opened in (cursor, connection):
            with suppress(dbapi.Error):
                opened.close()


@contextmanager
def query_rows(url: Url, query: str) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    with connected(url) as cursor:
        cursor.execute("set transaction read only")
        cursor.execute("set local timezone = 'UTC'")
        columns = cursor.adbc_execute_schema(f"select * from (\n{query}\n) as result")
        aliases = [f"c{position}" for position in range(len(columns))]
        selected = ", ".join(map(_readable, aliases, columns))
        cursor.execute(f"select {selected} from (\n{query}\n) as result ({', '.join(aliases)})")
        reader = cursor.fetch_record_batch()
        schema = pa.schema(zip(columns.names, reader.schema.types, strict=True))
        yield schema, (pa.RecordBatch.from_arrays(batch.columns, schema=schema) for batch in reader)


def _readable(column: str, field: pa.Field) -> str:
    """Arrow has no uuid, enum or exact numeric of PostgreSQL's kind, so the server spells those out."""
    kind = field.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return f"case when isfinite({column}) then {column} end"
    if pa.types.is_float32(kind):
        return f"{column}::text::float8"  # 3.7, not 3.700000047
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    return f"{column}::text[]" if pa.types.is_list(kind) else f"{column}::text"


def _address(url: Url) -> str:
    given = {*parse_qs(url.options), *(["connect_timeout"] if "PGCONNECT_TIMEOUT" in os.environ else [])}
    options = [url.options, *(f"{name}={value}" for name, value in _DEFAULTS.items() if name not in given)]
    return f"{url.origin}{url.path or '/'}?{'&'.join(filter(None, options))}"


def _is_alive(cursor: Any) -> bool:
    """If the server still answers, it was the statement that failed, and it would fail again."""
    try:
        cursor.close()
        cursor.connection.rollback()
        with cursor.connection.cursor() as other:
            other.execute("select 1")
            return bool(other.fetchall())
    except Exception:
        return False


def _explained(url: Url, error: Exception) -> str:
    reason = _WRAPPING.sub("", str(error))
    for pair in set(url.options.split("&")) - set(str(url).partition("?")[2].split("&")):
        if secret := pair.partition("=")[2]:  # libpq quotes an option that it cannot decode
            reason = reason.replace(f'"{secret}"', '"…"')
    return failure(url, reason)
