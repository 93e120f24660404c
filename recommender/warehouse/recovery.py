"""Finds the attempts that attempts.json has lost, in the history's tables and in the runs' own folders."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from recommender.warehouse.layout import Warehouse
from recommender.warehouse.record import DamagedError, read_record
from recommender.warehouse.tables import table_path

Fields = dict[str, Any]  # of an attempt, as attempts.json has them
_FIGURES = ("n_ratings", "n_users", "n_items", "mean_rating", "predictor", "ranker", "test_rmse")
_OF_THE_RUN = ("run_id", "started_at", "status", "split")


def in_folder(folder: Path) -> Fields | None:
    """The attempt that made this run. None for a damaged record, and for a copy under another name."""
    try:
        record = read_record(folder)
    except DamagedError:
        return None
    if record["run_id"] != folder.name:
        return None
    return {
        **record.get("attempt", {}),
        "run_id": folder.name,
        "started_at": record["started_at"],
        "finished_at": record.get("finished_at", record["started_at"]),
        "status": "held" if record["held"] else "published",
        "reason": record["held"],
        "source_arguments": record["settings"]["sources"],
        "figures": record["figures"],
    }


def in_tables(warehouse: Warehouse) -> dict[str, Fields]:
    """By run id. The tables still have the runs whose folders are gone, and know which held ones were accepted."""
    models, rankers, live = (_by_run(warehouse, name) for name in ("rmse_history", "ranking_history", "live_report"))
    found = {}
    for run_id, [row, *_] in _by_run(warehouse, "runs").items():
        figures = {name: row[name] for name in _FIGURES} | {
            "models": [_own_columns(one) for one in models[run_id]],
            "rankers": [_own_columns(one) for one in rankers[run_id]],
            "split": next((one["split"] for one in rankers[run_id]), None),
        }
        times = {name: row[name].isoformat() for name in ("started_at", "finished_at")}
        found[run_id] = {name: row[name] for name in ("run_id", "status", "reason", "previous_run_id")} | times
        found[run_id] |= {"figures": figures, "live": [_own_columns(one) for one in live[run_id]]}
    return found


def _by_run(warehouse: Warehouse, name: str) -> dict[str, list[Fields]]:
    grouped: dict[str, list[Fields]] = defaultdict(list)
    try:
        rows = pq.ParquetFile(table_path(warehouse.history_folder, name)).read().to_pylist()
    except (OSError, pa.ArrowException):
        return grouped
    for row in rows:
        grouped[row["run_id"]].append(row)
    return grouped


def _own_columns(row: Fields) -> Fields:
    return {name: value for name, value in row.items() if name not in _OF_THE_RUN}
