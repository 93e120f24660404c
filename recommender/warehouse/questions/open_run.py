"""One published run, held open."""

import json
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

import duckdb

from recommender.errors import RecommenderError
from recommender.warehouse.catalog import load_catalog
from recommender.warehouse.connection import Cursor, offline_connection
from recommender.warehouse.layout import FORMAT_VERSION, MODELS_FOLDER, RUN_FILE, Warehouse

if TYPE_CHECKING:
    from recommender.scoring.recommender import Recommender


class Answer(NamedTuple):
    rows: duckdb.DuckDBPyRelation
    cursor: Cursor  # the rows can be read only while it lives


class OpenRun:
    """It stays on its run whatever is published later, and takes no lock.

    The catalog is made afresh in memory, over the files where they are now, so a moved or copied warehouse just works.
    """

    def __init__(self, root: str | PathLike[str], run_id: str | None = None) -> None:
        warehouse = Warehouse(root)
        self.run_id = checked_run_id(warehouse, run_id)
        self.folder = warehouse.runs_folder / self.run_id
        self.connection = offline_connection(local_files=True)
        try:
            load_catalog(self.connection, warehouse, self.run_id)
        except duckdb.Error as error:
            raise RecommenderError(f"The run in {self.folder} cannot be read: {str(error).splitlines()[0]}") from None

    def cursor(self) -> Cursor:
        """A connection of its own for one question, so that its temporary tables meet no one else's."""
        return self.connection.cursor()

    @cached_property
    def recommender(self) -> "Recommender":
        from recommender.scoring.recommender import Recommender  # it loads Numba, which most questions do without

        return Recommender.load(self.folder / MODELS_FOLDER)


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


def check_length(n: int) -> None:
    if not 1 <= n < 2**31:
        raise RecommenderError(f"Ask for 1 to {2**31 - 1:,} items, not {n}.")
