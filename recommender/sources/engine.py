"""The in-memory DuckDB that parses JSON and dates. Other files never load it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa

from recommender.database import make_quiet_and_utc
from recommender.sql import statement

if TYPE_CHECKING:
    import duckdb


def connect(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    import duckdb

    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    make_quiet_and_utc(connection)
    return connection


_shared = cache(connect)


def query(name: str, parameters: Mapping[str, object], **tables: pa.Table) -> pa.Table:
    """The result of the statement staging/`name`, which may read the given tables by their names."""
    with _shared().cursor() as cursor:
        for table_name, table in tables.items():
            cursor.register(table_name, table)
        return cursor.sql(statement(f"staging/{name}"), params=dict(parameters)).to_arrow_table()
