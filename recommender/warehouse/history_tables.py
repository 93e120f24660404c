"""The history as the tables behind the `runs`, `rmse_history`, `ranking_history` and `live_report` views."""

from typing import Any

import pyarrow as pa

from recommender.warehouse.connection import Cursor
from recommender.warehouse.history import History, Status
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.tables import arrow_schema


def history_tables(history: History) -> dict[str, pa.Table]:
    kept = {folder.name for folder in history.warehouse.runs()}
    runs: list[dict[str, Any]] = []
    models: list[dict[str, Any]] = []
    rankers: list[dict[str, Any]] = []
    for attempt in history.attempts:
        if attempt.figures and attempt.finished_at:
            seconds = (attempt.finished_at - attempt.started_at).total_seconds()
            is_kept = attempt.run_id in kept or attempt.status is Status.PUBLISHING
            runs.append(vars(attempt) | vars(attempt.figures) | {"seconds": seconds, "kept": is_kept})
            models += [vars(attempt) | row for row in attempt.figures.models]
            rankers += [vars(attempt) | row | {"split": attempt.figures.split} for row in attempt.figures.rankers]
    live = [vars(attempt) | row for attempt in history.attempts for row in attempt.live]
    tables = {"runs": runs, "rmse_history": models, "ranking_history": rankers, "live_report": live}
    return {name: pa.Table.from_pylist(rows, arrow_schema(name)) for name, rows in tables.items()}


def stand_in(connection: Cursor, warehouse: Warehouse, name: str) -> str:
    """A query for a history table whose file is damaged, or newer than the warehouse. Readers may write no file."""
    history = History(warehouse)
    history.settle()
    history.measure_old_runs()
    connection.execute("create schema if not exists recovered")
    connection.from_arrow(history_tables(history)[name]).create(f"recovered.{name}")
    return f"from recovered.{name}"
