"""DuckDB, which parses JSON and dates and holds the store. It is loaded only when it is needed."""

from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa

from recommender.database import make_quiet_and_utc
from recommender.sql import statement

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(path: str = ":memory:") -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    make_quiet_and_utc(connection)
    return connection


_shared = cache(connect)


def computed(name: str, cells: pa.Array, **parameters: object) -> pa.Array:
    """The value that the statement staging/`name` gives for each of these cells."""
    with _shared().cursor() as cursor:
        pieces = [cells[start : start + 2**14] for start in range(0, len(cells), 2**14)]  # for its threads to share
        cursor.register("cells", pa.table({"cell": pa.chunked_array(pieces, cells.type)}))
        return cursor.sql(statement(f"staging/{name}"), params=parameters).to_arrow_table()[0].combine_chunks()
