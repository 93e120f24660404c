"""Where everything in a warehouse is."""

import os
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path

from recommender.errors import RecommenderError, unknown_name
from recommender.sources.remote.urls import meant_as_url

DEFAULT_WAREHOUSE = Path("warehouse")
FORMAT_VERSION = 2
RUN_FILE = "run.json"
CATALOG_FILE = "catalog.duckdb"
REPORT_FILE = "report.html"
MODELS_FOLDER = "models"
RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


def new_run_id(started_at: datetime) -> str:
    """A name that sorts by time, such as 20270102-030000-9f3c."""
    return f"{started_at:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def start_of(run_id: str) -> datetime:
    return datetime.strptime(run_id.rpartition("-")[0], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)


class Warehouse:
    """The paths of one warehouse. Making this object touches nothing on disk."""

    def __init__(self, root: str | os.PathLike[str] = DEFAULT_WAREHOUSE) -> None:
        if meant_as_url(os.fspath(root)):
            raise RecommenderError("A warehouse is a folder on this machine. For a bucket or a database, use --export.")
        self.root = Path(root).expanduser().resolve()
        self.store = self.root / "store.duckdb"
        self.lock = self.root / "store.lock"
        self.runs_folder = self.root / "runs"
        self.work_folder = self.root / ".work"
        self.history_folder = self.root / "history"
        self.current_link = self.root / "current"
        self.catalog_link = self.root / CATALOG_FILE

    def current(self) -> Path:
        """The current run's own folder. Resolve it once, and everything read from it belongs to one run."""
        if folder := self.current_or_none():
            return folder
        raise RecommenderError(
            f"No run is published in {self.root}. Publish one with `recommender run SOURCE`, "
            "or name another warehouse with --warehouse."
        )

    def current_or_none(self) -> Path | None:
        if self.current_link.is_symlink():
            # By name, so that a copy of the warehouse never reads the original's runs.
            folder = self.runs_folder / self.current_link.readlink().name
        else:
            folder = self.current_link  # some ways of copying turn the link into a folder
        return folder if (folder / RUN_FILE).is_file() else None

    def runs(self) -> list[Path]:
        """The folders of the runs that are kept, held ones included, in order of their names."""
        folders = (file.parent for file in self.runs_folder.glob(f"*/{RUN_FILE}"))
        return sorted(folder for folder in folders if RUN_ID.fullmatch(folder.name) and not folder.is_symlink())

    def run(self, run_id: str) -> Path:
        """The folder of a run that is kept."""
        kept = {folder.name: folder for folder in self.runs()}
        if run_id not in kept:
            raise unknown_name("run", run_id, kept)
        return kept[run_id]
