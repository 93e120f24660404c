"""Reads run.json, the record of one run."""

import json

from recommender.errors import RecommenderError
from recommender.warehouse.layout import FORMAT_VERSION, RUN_FILE, Warehouse


def checked_run_id(warehouse: Warehouse, run_id: str | None = None) -> str:
    """The id of that run or of the current one, if this version can read it."""
    file = (warehouse.current() if run_id is None else warehouse.run(run_id)) / RUN_FILE
    try:
        record = json.loads(file.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise RecommenderError(f"{file.parent} was written by a newer recommender. Upgrade to use it.")
        # In a copy that followed links, `current` is a folder, and only the record has the run's name.
        return warehouse.run(record["run_id"]).name if file.parent == warehouse.current_link else file.parent.name
    except (ValueError, KeyError, TypeError) as error:
        raise RecommenderError(f"{file} is damaged ({error}).") from None
