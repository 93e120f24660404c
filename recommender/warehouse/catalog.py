"""The SQL catalog of one run: a view for each table, and the macros."""

import glob
from pathlib import Path

import duckdb

from recommender.warehouse.layout import CATALOG_FILE
from recommender.warehouse.schema import HISTORY_TABLES, TABLES, Table


def write_catalog(run_folder: Path, final_folder: Path, file_name: str = CATALOG_FILE) -> None:
    """Write the catalog of the tables in `run_folder`, to be read once that folder is `final_folder`."""
    # Without the setting, 1.x clients cannot open the file.
    with duckdb.connect(run_folder / file_name, config={"storage_compatibility_version": "v1.0.0"}) as connection:
        connection.begin()
        # DuckDB reads a view's file when the view is made, so the views name it through macros that change afterwards.
        _locate(connection, run_folder, final_folder)
        for table in TABLES.values():
            _create_view(connection, table)
        _locate(connection, final_folder, final_folder)
        connection.commit()


def _locate(connection: duckdb.DuckDBPyConnection, run_folder: Path, final_folder: Path) -> None:
    places = {"run_file": run_folder.resolve(), "history_file": final_folder.resolve().parents[1] / "history"}
    for macro, folder in places.items():
        prefix = _literal(glob.escape(f"{folder}/"))
        connection.execute(f"create or replace macro {macro}(name) as {prefix} || name || '.parquet'")


def _create_view(connection: duckdb.DuckDBPyConnection, table: Table) -> None:
    file = f"{'history_file' if table.name in HISTORY_TABLES else 'run_file'}('{table.name}')"
    connection.execute(f"create view {table.name} as from read_parquet({file}, hive_partitioning = false)")


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
