"""Reads run.json, the record of one run."""

import json
from pathlib import Path
from typing import Any

from recommender.errors import RecommenderError
from recommender.warehouse.layout import FORMAT_VERSION, RUN_FILE, Warehouse


class DamagedError(RecommenderError):
    """A file of the warehouse is not as it was written."""


def read_record(folder: Path) -> dict[str, Any]:
    """The run's record, if this version can read it."""
    file = folder / RUN_FILE
    try:
        record: dict[str, Any] = json.loads(file.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise RecommenderError(f"{folder} was written by a newer recommender. Upgrade to use it.")
        if missing := {"run_id", "started_at", "held", "settings", "figures", "files"} - set(record):
            raise KeyError(min(missing))
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{file} is damaged ({error}). The next `recommender run` replaces the run.") from None
    return record


def checked_run_id(warehouse: Warehouse, run_id: str | None = None) -> str:
    """The id of that run or of the current one, if this version can read it."""
    folder = warehouse.current() if run_id is None else warehouse.run(run_id)
    record = read_record(folder)
    # In a copy that followed links, `current` is a folder, and only the record has the run's name.
    return warehouse.run(record["run_id"]).name if folder == warehouse.current_link else folder.name
