"""Checks on the files that a run is about to publish. No option waives them."""

import glob
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Hashes
from recommender.sql import statement
from recommender.warehouse.connection import offline_connection
from recommender.warehouse.schema import RUN_TABLES, Table
from recommender.warehouse.tables import table_path

PAIR = "user_id, item_id"
KEYS = {  # `ratings` is checked apart, as its hashes serve twice
    "items": "item_id",
    "users": "user_id",
    "recommendations": "user_id, rank",
    "predictions": PAIR,
    "popular_items": "item_id",
    "similar_items": "item_id, rank",
    "similar_users": "user_id, rank",
    "rmse_report": "model",
    "ranking_report": "model",
    "segment_report": "model, segment",
    "test_predictions": "model, user_id, item_id",
    "user_biases": "model, user_id",
    "item_biases": "model, item_id",
    "user_factors": "model, user_id",
    "item_factors": "model, item_id",
    "user_terms": "user_id",
    "item_terms": "item_id",
}
NEVER_NULL = ("rating", "predicted", "score", "bias", "similarity")
MAY_BE_NULL = (("events", "rating"), ("recommendations", "predicted"))


def check_outputs(run_folder: Path) -> None:
    """Raise an error that names every check that the run's tables fail."""
    with offline_connection(local_files=True) as connection:
        for name in RUN_TABLES:
            file = glob.escape(str(table_path(run_folder, name)))
            connection.read_parquet(file, hive_partitioning=False).create_view(name)
        faults = [f"{fault}: {count:,}" for fault, count in _faults(connection) if count]
    if faults:
        raise RecommenderError(f"The run failed its output checks and was not published. {'; '.join(faults)}.")


def _faults(connection: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, int]]:
    for table in RUN_TABLES.values():
        yield from _bad_numbers(connection, table)
    for name, key in KEYS.items():
        hashes = _sorted_hashes(connection, name, key)
        yield f"repeated keys ({key}) in {name}", _repeated_keys(connection, name, key, hashes)
    [(has_predictor, repeats)] = connection.execute("select predictor is not null, repeats from scoring").fetchall()
    rated, listed = (_sorted_hashes(connection, name, PAIR) for name in ("ratings", "recommendations"))
    yield f"repeated keys ({PAIR}) in ratings", _repeated_keys(connection, "ratings", PAIR, rated)
    yield "items repeated within a list", _repeated_keys(connection, "recommendations", PAIR, listed)
    if has_predictor:
        yield "missing predictions", _count(connection, "select count(*) - count(predicted) from recommendations")
    if not repeats:
        known = _sorted_hashes(connection, "events", PAIR)
        known = known if len(known) else rated
        if len(known) and (known.take(known.searchsorted(listed), mode="clip") == listed).any():
            yield (
                "recommendations of an item that the user already has",
                _count(connection, statement("checks/known_items")),
            )
    yield (
        "recommendations that the filters should have kept out",
        _count(connection, statement("checks/filtered_items")),
    )
    yield "lists that skip a rank", _count(connection, statement("checks/broken_lists"))


def _bad_numbers(connection: duckdb.DuckDBPyConnection, table: Table) -> Iterator[tuple[str, int]]:
    counts = {}
    for name, kind, *_ in table.columns:
        if kind in ("DOUBLE", "FLOAT[]"):
            number = f'"{name}"' if kind == "DOUBLE" else f'list_sum("{name}")'
            is_required = name in NEVER_NULL and (table.name, name) not in MAY_BE_NULL
            is_bad = f"isfinite({number}) is not true" if is_required else f"not isfinite({number})"
            counts[f"NaN, infinite or missing values in {table.name}.{name}"] = f"count(*) filter ({is_bad})"
    if counts:
        found = connection.execute(f"select {', '.join(counts.values())} from {table.name}").fetchall()[0]
        yield from zip(counts, found, strict=True)


def _sorted_hashes(connection: duckdb.DuckDBPyConnection, table: str, key: str) -> Hashes:
    """Sorting hashes takes a fraction of the time and memory of grouping by text. Only equal ones need a look."""
    hashes = np.asarray(connection.execute(f"select hash({key}) as hashes from {table}").fetchnumpy()["hashes"])
    hashes.sort()
    return hashes


def _repeated_keys(connection: duckdb.DuckDBPyConnection, table: str, key: str, hashes: Hashes) -> int:
    suspects = hashes[1:][hashes[1:] == hashes[:-1]]
    if not len(suspects):
        return 0
    connection.register("suspects", pa.table({"suspect": suspects}))
    return _count(connection, statement("checks/repeated_keys").format(table=table, key=key))


def _count(connection: duckdb.DuckDBPyConnection, query: str) -> int:
    return int(connection.execute(query).fetchall()[0][0])
