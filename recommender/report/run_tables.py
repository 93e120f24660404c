"""Reads the tables of a run that has no catalog yet."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from recommender.report.content import Row
from recommender.sql import statement
from recommender.warehouse.connection import offline_connection
from recommender.warehouse.tables import table_path

_QUERIED = ("ratings", "events", "users", "items", "recommendations", "similar_items", "sources", "rejected_rows")


@dataclass(frozen=True)
class RunTables:
    folder: Path
    connection: duckdb.DuckDBPyConnection

    def whole(self, name: str) -> list[Row]:
        """Every row of a small table, in its own order."""
        return list(pq.ParquetFile(table_path(self.folder, name)).read().to_pylist())

    def query(self, name: str, **parameters: object) -> list[Row]:
        """The result of sql/report/NAME.sql."""
        result = self.connection.execute(statement(f"report/{name}"), parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


@contextmanager
def open_tables(run_folder: Path) -> Iterator[RunTables]:
    with offline_connection(local_files=True) as connection:
        for name in _QUERIED:
            path = glob.escape(str(table_path(run_folder.resolve(), name)))
            connection.read_parquet(path, hive_partitioning=False).create_view(name)
        yield RunTables(run_folder, connection)
