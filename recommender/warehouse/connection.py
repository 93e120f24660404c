"""A DuckDB connection that is fit for SQL that the user typed."""

import duckdb


def offline_connection(*, local_files: bool) -> duckdb.DuckDBPyConnection:
    """An in-memory database that installs and loads no extension, and so cannot reach the network. Times are UTC."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,  # or a table's name could find one of our Python variables
        }
    )
    connection.execute("set global timezone = 'UTC'; set enable_progress_bar = false")
    if local_files:
        connection.execute("set allowed_directories = ['/']")
    connection.execute("set enable_external_access = false")  # DuckDB lets no later statement undo this
    return connection


def plain_message(error: duckdb.Error) -> str:
    return str(error).strip()
