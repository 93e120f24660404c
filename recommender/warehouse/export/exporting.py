"""Brings a warehouse's destinations up to its current run. The caller holds the warehouse's lock."""

import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from recommender.errors import RecommenderError, unknown_name
from recommender.sources.remote.retrying import retried
from recommender.sources.remote.urls import BUCKETS, STANDARD_INPUT, WEB, Url, is_url
from recommender.warehouse.damage import damage
from recommender.warehouse.export.destination import Destination, Shipment
from recommender.warehouse.export.files import open_bucket, open_folder
from recommender.warehouse.export.postgresql import open_postgresql
from recommender.warehouse.export.record import Remembered, failure_of, read_record, write_record
from recommender.warehouse.export.sqlite import open_sqlite
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.record import checked_run_id
from recommender.warehouse.schema import HISTORY_TABLES, TABLES
from recommender.warehouse.tables import arrow_schema, table_path

log = logging.getLogger("recommender")


def destination_name(typed: str) -> str:
    """What a destination is remembered as: the same from any working folder, and with no secret."""
    if not typed.strip() or typed == STANDARD_INPUT:
        raise RecommenderError("An export needs a database's URL, a bucket's URL or a folder.")
    if not is_url(typed):
        return os.path.normpath(Path(typed).expanduser().absolute())
    url = Url.parse(typed)
    if url.scheme in WEB:
        raise RecommenderError(f"{url} can be read, but not exported to. Name a database, a bucket or a folder.")
    if url.scheme == "sqlite":
        return f"sqlite:///{os.path.normpath(url.file.absolute())}"
    return str(url).rstrip("/") if url.scheme in BUCKETS else str(url)


def checked_tables(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
    return list(dict.fromkeys(names))


class Exports:
    """First say what is due, before the current run changes; then `deliver`."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.record = read_record(warehouse)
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

    def make_due(self, names: Sequence[str] | None = None, *, erasing: bool = False) -> None:
        """Those destinations, or all."""
        for name in self.record if names is None else names:
            self.record[name].due = True
            self.record[name].erasing |= erasing
        self._save()

    def deliver(self, tell: Callable[[str], None] = log.info, names: Sequence[str] | None = None) -> list[str]:
        """Export to each destination that is due, whatever becomes of the others. Gives a message for each failure."""
        failures = []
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
        run_id, folder = checked_run_id(self.warehouse), self.warehouse.current()
        if wrong := damage(folder):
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

    def _file(self, folder: Path, table: str, scratch: Path) -> Path:
        file = table_path(self.warehouse.history_folder if table in HISTORY_TABLES else folder, table)
        if not file.exists():  # the run is of an earlier format, which had no such table
            pq.write_table(arrow_schema(table).empty_table(), file := table_path(scratch, table))
        return file

    def _is_the_warehouses(self, folder: Path) -> bool:
        own = (self.warehouse.runs_folder, self.warehouse.history_folder, self.warehouse.work_folder)
        return folder == self.warehouse.root or any(map(folder.is_relative_to, own))

    def _save(self) -> None:
        write_record(self.warehouse, self.record)


def _opened(destination: str) -> AbstractContextManager[Destination]:
    if not is_url(destination):
        return open_folder(Path(destination))
    url = Url.parse(destination)
    if url.scheme in BUCKETS:
        return open_bucket(url)
    return open_sqlite(url) if url.scheme == "sqlite" else open_postgresql(url)
