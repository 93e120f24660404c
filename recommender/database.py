"""What every DuckDB connection of ours starts with."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def make_quiet_and_utc(connection: "DuckDBPyConnection") -> None:
    connection.execute("set global timezone = 'UTC'")
    # In a Jupyter without ipywidgets the bar is off already, and to set it at all is an error.
    if connection.execute("select current_setting('enable_progress_bar')").fetchall()[0][0]:
        connection.execute("set enable_progress_bar = false")
