"""The history as the tables behind the `runs` and `rmse_history` views."""

from typing import Any

import pyarrow as pa

from recommender.warehouse.history import History, Status
from recommender.warehouse.schema import HISTORY_TABLES


def history_tables(history: History) -> dict[str, pa.Table]:
    kept = {folder.name for folder in history.warehouse.runs()}
    runs: list[dict[str, Any]] = []
    models: list[dict[str, Any]] = []
    for attempt in history.attempts:
        if attempt.figures and attempt.finished_at:
            seconds = (attempt.finished_at - attempt.started_at).total_seconds()
            is_kept = attempt.run_id in kept or attempt.status is Status.PUBLISHING
            runs.append(vars(attempt) | vars(attempt.figures) | {"seconds": seconds, "kept": is_kept})
            models += [vars(attempt) | row for row in attempt.figures.models]
    return {
        name: pa.table({column.name: [row[column.name] for row in rows] for column in HISTORY_TABLES[name].columns})
        for name, rows in (("runs", runs), ("rmse_history", models))
    }
