"""The SQL catalog of one run: a view for each table, and the macros.

DuckDB 1.4 cannot read a `with` clause that 2.0 has stored, so the views and macros use subqueries.
"""

import glob
import json
from itertools import takewhile
from pathlib import Path

import duckdb

from recommender.sql import statement
from recommender.warehouse.layout import CATALOG_FILE, FORMAT_VERSION, RUN_FILE, Warehouse
from recommender.warehouse.schema import HISTORY_TABLES, IN_PLACE, KEPT_RECOMMENDATIONS, TABLES, Table

# Each after those that it calls.
_MACROS = (
    "strength",
    "ratings_of",
    "bias_of",
    "rating_weights",
    "prediction_terms",
    "fallback_items",
    "predict",
    "recommend",
    "similar_to",
    "explain_prediction",
)


def write_catalog(run_folder: Path, final_folder: Path, file: Path | None = None) -> None:
    """Write the catalog of the tables in `run_folder`, to be read once that folder has become `final_folder`."""
    warehouse, run_id = Warehouse(final_folder.parents[1]), final_folder.name
    places = (warehouse.root, warehouse.current_link, warehouse.runs_folder / run_id, final_folder.resolve())
    config: dict[str, str | bool | int | float | list[str]] = {"storage_compatibility_version": "v1.0.0"}  # for 1.x
    with duckdb.connect(file or run_folder / CATALOG_FILE, config=config) as connection:
        connection.begin()
        listed = ", ".join(literal(str(place / CATALOG_FILE)) for place in places)
        connection.execute(f"create macro catalog_places() as [{listed}]")
        _create_view(connection, IN_PLACE, statement("views/in_place"))
        # DuckDB reads a view's files when it makes the view, so their final place can be named only afterwards.
        folder_now = glob.escape(str(run_folder.resolve()))
        _locate(connection, warehouse, folder_now, folder_now)
        _define(connection, run_folder, run_id, guard="(select ok from in_place)")
        _locate_published(connection, warehouse, run_id)
        connection.commit()


def load_catalog(connection: duckdb.DuckDBPyConnection, warehouse: Warehouse, run_id: str) -> None:
    """Define the same views and macros in `connection`, over the files where they are now."""
    # Neither another run's damaged file nor the history's may keep this run from answering.
    this_run = glob.escape(str(warehouse.runs_folder / run_id))
    _locate(connection, warehouse, this_run, this_run)
    stand_ins = {}
    for name in HISTORY_TABLES:
        try:
            connection.execute(f"from read_parquet(history_file('{name}')) limit 0")
        except duckdb.Error:
            from recommender.warehouse.history_tables import stand_in  # it loads Arrow, which most questions do without

            stand_ins[name] = stand_in(connection, warehouse, name)
    _define(connection, warehouse.runs_folder / run_id, run_id, "true", **stand_ins)
    _locate_published(connection, warehouse, run_id)


def literal(text: str) -> str:
    """`text` as a SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _locate_published(connection: duckdb.DuckDBPyConnection, warehouse: Warehouse, run_id: str) -> None:
    runs = glob.escape(str(warehouse.runs_folder))
    _locate(connection, warehouse, f"{runs}/{run_id}", f"{runs}/*")


def _locate(connection: duckdb.DuckDBPyConnection, warehouse: Warehouse, this_run: str, every_run: str) -> None:
    history = glob.escape(str(warehouse.history_folder))
    for macro, pattern in {"run_file": this_run, "every_run_file": every_run, "history_file": history}.items():
        connection.execute(f"create or replace macro {macro}(name) as {literal(pattern + '/')} || name || '.parquet'")


def _define(connection: duckdb.DuckDBPyConnection, run_folder: Path, run_id: str, guard: str, **stand_ins: str) -> None:
    record = run_folder / RUN_FILE  # a run in the making has none yet
    version = json.loads(record.read_bytes())["format_version"] if record.exists() else FORMAT_VERSION
    for name, table in TABLES.items():
        rows = _rows_of(table, FORMAT_VERSION if name in HISTORY_TABLES else version, guard)
        _create_view(connection, table, stand_ins.get(name, rows))
    _create_view(connection, KEPT_RECOMMENDATIONS, f"{statement('views/kept_recommendations')} where {guard}")
    _create_constants(connection, run_id, version)
    for kind in ("user", "item"):
        _create_macro(connection, f"find_{kind}", statement("macros/find_id").replace("{kind}", kind))
    for name in _MACROS:
        _create_macro(connection, name, statement(f"macros/{name}"))


def _rows_of(table: Table, version: int, guard: str) -> str:
    """A run of an earlier format has today's tables and columns too: those that it lacks are empty."""
    lacking = [column for column in table.columns if max(table.since, column.since) > version]
    nulls = [f'cast(null as {column.type}) as "{column.name}"' for column in lacking]
    if table.since > version:
        return f"select {', '.join(nulls)} where false"
    file = f"{'history_file' if table.name in HISTORY_TABLES else 'run_file'}('{table.name}')"
    # A folder named like year=2027 must not add a column.
    return f"select {', '.join(['*', *nulls])} from read_parquet({file}, hive_partitioning = false) where {guard}"


def _create_view(connection: duckdb.DuckDBPyConnection, table: Table, query: str) -> None:
    connection.execute(f"create view {table.name} as {query}")
    comments = {column.name: column.comment for column in table.columns}
    if table.attribute_comment:
        comments = dict.fromkeys(connection.view(table.name).columns, table.attribute_comment) | comments
    statements = [f"comment on view {table.name} is {literal(table.comment)}"] + [
        f"""comment on column {table.name}."{name.replace('"', '""')}" is {literal(comment)}"""
        for name, comment in comments.items()
    ]
    connection.execute(";".join(statements))


def _create_constants(connection: duckdb.DuckDBPyConnection, run_id: str, version: int) -> None:
    """Facts about the run, as constants: with them DuckDB drops the parts of a macro that this run has no use for."""
    facts = connection.sql(statement("views/macro_constants"))
    constants = dict(zip(facts.columns, facts.fetchall()[0], strict=True)) | {
        "this_run": literal(run_id),
        "format_version": version,
    }
    for name, value in constants.items():
        connection.execute(f"create macro {name}() as {value}")


def _create_macro(connection: duckdb.DuckDBPyConnection, name: str, text: str) -> None:
    comment = " ".join(line[3:] for line in takewhile(lambda line: line.startswith("-- "), text.splitlines()))
    kind = "macro table" if " as table\n" in text else "macro"
    connection.execute(f"{text}; comment on {kind} {name} is {literal(comment)}")
