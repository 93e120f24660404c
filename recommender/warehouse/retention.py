"""Which runs to keep, and the removal of the others."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import Field

from recommender.settings import ModelSettings
from recommender.warehouse.history import History, Status
from recommender.warehouse.layout import CATALOG_FILE, MODELS_FOLDER, REPORT_FILE, RUN_FILE, RUN_ID, Warehouse
from recommender.warehouse.schema import RUN_TABLES
from recommender.warehouse.tables import table_path

REMOVING_FILE = ".removing.json"


class RetentionSettings(ModelSettings):
    """Which runs keep their folders. The current run always does."""

    good: int = Field(default=5, ge=0, description="How many of the newest published runs to keep.")
    held: int = Field(default=3, ge=1, description="How many of the newest held runs to keep.")
    days: float = Field(default=7.0, ge=0, le=36500, description="How long any run stays after it stops being current.")


def expired(history: History, settings: RetentionSettings, now: datetime) -> list[Path]:
    """The folders of the runs that need no longer be kept. A folder that the history does not know is left alone."""
    folders = {folder.name: folder for folder in history.warehouse.runs()}
    current, grace = history.current(), timedelta(days=settings.days)
    old = []
    for status, n_kept in ((Status.PUBLISHED, settings.good), (Status.HELD, settings.held)):
        newest_first = [run for run in reversed(history.attempts) if run.status is status and run.run_id in folders]
        old += newest_first[n_kept:]
    return [
        folders[run.run_id]
        for run in old
        if run is not current and (run.current_until is None or now - run.current_until >= grace)
    ]


def remove_run(folder: Path) -> None:
    """Remove the files that the run wrote. Anything that someone else put in its folder stays."""
    with _never_fatal(folder):
        (folder / RUN_FILE).replace(folder / REMOVING_FILE)  # from here on it is no run, whatever files remain
        _remove_listed_files(folder)


def finish_removals(warehouse: Warehouse) -> None:
    """Carry on where a crash interrupted `remove_run`."""
    for folder in warehouse.runs_folder.iterdir():
        if (folder / REMOVING_FILE).exists():
            with _never_fatal(folder):
                _remove_listed_files(folder)
        elif RUN_ID.fullmatch(folder.name):
            _remove_if_empty(folder)


@contextmanager
def _never_fatal(folder: Path) -> Iterator[None]:
    """An old run that cannot be removed must not stop new ones."""
    try:
        yield
    except OSError as error:
        logging.getLogger("recommender").warning("%s could not be removed: %s", folder, error)


def _remove_listed_files(folder: Path) -> None:
    listing = folder / REMOVING_FILE
    try:
        written = set(json.loads(listing.read_bytes())["files"])
    except (ValueError, KeyError, TypeError):  # then, whatever has a name that runs write
        tables = (table_path(folder, name).name for name in RUN_TABLES)
        models = (path.relative_to(folder).as_posix() for path in (folder / MODELS_FOLDER).rglob("*"))
        written = {*tables, *models, MODELS_FOLDER, CATALOG_FILE, REPORT_FILE}
    found = [path for path in folder.rglob("*") if path.relative_to(folder).as_posix() in written]
    for path in [*sorted(found, reverse=True), listing, folder]:  # a folder's content comes before the folder
        if path.is_dir():
            _remove_if_empty(path)
        else:
            path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
