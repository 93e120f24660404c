"""A DuckDB connection that is fit for SQL that the user typed."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from recommender.database import make_quiet_and_utc
from recommender.errors import RecommenderError

Cursor = duckdb.DuckDBPyConnection


def offline_connection(*, local_files: bool) -> Cursor:
    """An in-memory database that installs and loads no extension, and so cannot reach the network. Times are UTC."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,  # or a table's name could find one of our Python variables
        }
    )
    make_quiet_and_utc(connection)
    if local_files:
        connection.execute("set allowed_directories = ['/']")
    connection.execute("set enable_external_access = false")  # DuckDB lets no later statement undo this
    return connection


@contextmanager
def plain_errors() -> Iterator[None]:
    """Around SQL whose errors are the user's to fix: they get DuckDB's message, and no traceback."""
    try:
        yield
    except duckdb.Error as error:
        raise RecommenderError(str(error).strip()) from None
