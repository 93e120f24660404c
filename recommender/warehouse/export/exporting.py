"""Brings a warehouse's destinations up to its current run. The caller holds the warehouse's lock."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from recommender.errors import RecommenderError, unknown_name
from recommender.sources.remote.retrying import retried
from recommender.sources.remote.urls import BUCKETS, Url, is_url
from recommender.warehouse.damage import damage
from recommender.warehouse.export.destination import Destination, Shipment
from recommender.warehouse.export.files import open_bucket, open_folder
from recommender.warehouse.export.naming import checked_tables, destination_name
from recommender.warehouse.export.postgresql import open_postgresql
from recommender.warehouse.export.record import Remembered, failure_of, read_record, write_record
from recommender.warehouse.export.sqlite import open_sqlite
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.record import checked_run_id
from recommender.warehouse.schema import HISTORY_TABLES, TABLES
from recommender.warehouse.tables import arrow_schema, table_path

log = logging.getLogger("recommender")


class Exports:
    """First say what is due, before the current run changes; then `deliver`."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._damage: list[str] = []
        try:
            self.record = read_record(warehouse)
        except RecommenderError as error:  # it must stop neither a run nor a `forget`, and must not be written over
            self.record, self._damage = {}, [str(error)]
        self._typed: dict[str, str] = {}

    def remember(self, destinations: Sequence[str], tables: Sequence[str] = ()) -> list[str]:
        """Give the names of `destinations`. Any other that was never reached is taken for a slip, and dropped."""
        named = {destination_name(typed): typed for typed in destinations}
        if not named:
            return []
        for name in named:
            if not is_url(name) and self._is_the_warehouses(Path(name).resolve()):
                raise RecommenderError(f"{name} is the warehouse's own folder. Export to another.")
        self._typed |= {name: typed for name, typed in named.items() if is_url(typed)}
        self.record = {name: one for name, one in self.record.items() if one.touched or name in named}
        for name in named:
            remembered = self.record.setdefault(name, Remembered())
            if tables and remembered.tables != (checked := checked_tables(tables)):
                remembered.tables, remembered.run_id = checked, None
        self._save()
        return list(named)

    def give_up(self, destination: str) -> str:
        name = destination_name(destination)
        if self.record.pop(name, None) is None:
            raise unknown_name("destination", name, self.record)
        self._save()
        return name

    def behind(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that do not hold the current run."""
        return [name for name in names if self.record[name].run_id != checked_run_id(self.warehouse)]

    def make_due(self, names: Sequence[str] | None = None, *, erasing: bool = False) -> None:
        """Those destinations, or all."""
        for name in self.record if names is None else names:
            self.record[name].due = True
            if erasing:
                self.record[name].erasing, self.record[name].problem = True, None  # which may quote a row
        self._save()

    def deliver(self, tell: Callable[[str], None] = log.info, names: Sequence[str] | None = None) -> list[str]:
        """Export to each destination that is due, whatever becomes of the others. Gives a message for each failure."""
        failures = [*self._damage]
        for name, remembered in self.record.items():
            if not remembered.due or (names is not None and name not in names):
                continue
            try:
                tables = retried(partial(self._export, name, remembered))
            except (RecommenderError, OSError, pa.ArrowException) as error:
                remembered.problem = str(error)
                self._save()
                failures.append(failure_of(name, remembered))
            else:
                self._save()
                tell(f"Exported run {remembered.run_id} to {name}: {', '.join(tables)}.")
        return failures

    def deliver_or_fail(self, tell: Callable[[str], None], names: Sequence[str] | None = None) -> None:
        if failures := self.deliver(tell, names):
            raise RecommenderError("\n".join(failures))

    def _export(self, name: str, remembered: Remembered) -> list[str]:
        # If `forget` has left no run at all, the tables are emptied.
        folder = self.warehouse.current_or_none() if remembered.erasing else self.warehouse.current()
        run_id = checked_run_id(self.warehouse) if folder else "none"
        if wrong := folder and damage(folder):
            raise RecommenderError(f"Run {run_id} is damaged: {wrong}.")
        with _opened(self._typed.get(name, name)) as destination, tempfile.TemporaryDirectory() as scratch:
            # A table from an earlier export must not be left with an earlier run in it.
            earlier = [table for table in destination.our_tables(remembered.tables) if table in TABLES]
            files = {
                table: self._file(folder, table, Path(scratch)) for table in (*remembered.tables, *sorted(earlier))
            }
            remembered.touched = True
            self._save()
            destination.replace(Shipment(run_id, files, remembered.erasing))
        remembered.run_id, remembered.due, remembered.erasing, remembered.problem = run_id, False, False, None
        return list(files)

    def _file(self, run: Path | None, table: str, scratch: Path) -> Path:
        folder = self.warehouse.history_folder if table in HISTORY_TABLES else run
        if folder and table_path(folder, table).exists():  # a run of an earlier format lacks some
            return table_path(folder, table)
        pq.write_table(arrow_schema(table).empty_table(), table_path(scratch, table))
        return table_path(scratch, table)

    def _is_the_warehouses(self, folder: Path) -> bool:
        own = (self.warehouse.runs_folder, self.warehouse.history_folder, self.warehouse.work_folder)
        return folder == self.warehouse.root or any(map(folder.is_relative_to, own))

    def _save(self) -> None:
        if not self._damage:
            write_record(self.warehouse, self.record)


def _opened(destination: str) -> AbstractContextManager[Destination]:
    if not is_url(destination):
        return open_folder(Path(destination))
    url = Url.parse(destination)
    if url.scheme in BUCKETS:
        return open_bucket(url)
    return open_sqlite(url) if url.scheme == "sqlite" else open_postgresql(url)
