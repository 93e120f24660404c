"""One published run, held open."""

import json
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from recommender.errors import RecommenderError
from recommender.warehouse.catalog import load_catalog
from recommender.warehouse.connection import Cursor, offline_connection
from recommender.warehouse.layout import MODELS_FOLDER, RUN_FILE, Warehouse
from recommender.warehouse.record import checked_run_id

if TYPE_CHECKING:
    from recommender.lists.recommender import Recommender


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
    def settings(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / RUN_FILE).read_bytes())["settings"])

    @property
    def has_variety_rules(self) -> bool:
        return any(self.settings.get(name) for name in ("max_per", "same_item", "new_slots"))

    @cached_property
    def recommender(self) -> "Recommender":
        from recommender.lists.recommender import Recommender  # it loads Numba, which most questions do without

        return Recommender.load(self.folder / MODELS_FOLDER)


def check_length(n: int) -> None:
    if not 1 <= n < 2**31:
        raise RecommenderError(f"Ask for 1 to {2**31 - 1:,} items, not {n}.")
