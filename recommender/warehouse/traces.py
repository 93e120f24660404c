"""Finds and removes what a warehouse holds of some users."""

import logging
import os
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.part import rejected_without
from recommender.warehouse import durable, retention
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.layout import RUN_FILE, RUN_ID, Warehouse
from recommender.warehouse.tables import table_path

# Every other table, the models and the report name only users who are in one of these.
_NAMING_USERS = ("users", "test_predictions", "excluded_pairs")


def may_hold(folder: Path, users: Dropped, as_items: bool = False) -> bool:
    """Whether the run names any of the users, or is too damaged to tell. `as_items` allows for swapped columns."""
    if damaged_files(folder):
        return True
    for name, column in (dict.fromkeys(_NAMING_USERS, "user_id") | ({"items": "item_id"} if as_items else {})).items():
        ids = pq.ParquetFile(table_path(folder, name)).read([column])[column]
        if users.among(pc.unique(ids.cast(pa.string()))).true_count:
            return True
    rejected = pq.ParquetFile(table_path(folder, "rejected_rows")).read()
    rejected = rejected.append_column("user_id", pa.nulls(len(rejected), pa.string()))
    return len(rejected_without(rejected, users)) < len(rejected)


def run_folders(warehouse: Warehouse) -> list[Path]:
    """Those of the kept runs, and those that have lost their run.json."""
    folders = (path for path in warehouse.runs_folder.iterdir() if path.is_dir() and not path.is_symlink())
    return sorted(folder for folder in folders if RUN_ID.fullmatch(folder.name))


def erase_run(folder: Path) -> None:
    """As retention removes it, except that a failure is an error."""
    if not (folder / retention.REMOVING_FILE).exists():
        (folder / RUN_FILE).touch()
        retention.remove_run(folder)
    if (folder / RUN_FILE).exists() or (folder / retention.REMOVING_FILE).exists():
        raise RecommenderError(f"{folder} holds a forgotten user, and could not be removed.")
    if folder.exists():
        logging.getLogger("recommender").warning("%s has files that no run wrote. They were left alone.", folder)
    durable.sync(folder.parent)


def erase_store(warehouse: Warehouse) -> None:
    """The whole file, with its log and its spilt rows: deleted rows would stay in its free pages."""
    for suffix in (".wal", ""):
        Path(f"{warehouse.store}{suffix}").unlink(missing_ok=True)
    if (spilt := Path(f"{warehouse.store}.tmp")).is_dir():
        shutil.rmtree(spilt)
    durable.sync(warehouse.root)


def erase_old_scratch_files() -> None:
    """The copies of sources that the first release left in the temporary folder, when it was killed."""
    for file in Path(tempfile.gettempdir()).glob("recommender-????????/content"):
        folder = file.parent
        is_ours = os.geteuid() in (0, folder.lstat().st_uid) and not folder.is_symlink()
        if is_ours and list(folder.iterdir()) == [file]:
            file.unlink()
            folder.rmdir()
