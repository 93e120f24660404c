"""The steps that change which runs a warehouse has. Replacing the `current` link is the only commit point.

Everything is built in the work folder first. Whatever a crash leaves behind, the next writer clears.
"""

import errno
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from recommender.errors import RecommenderError
from recommender.warehouse import durable, retention
from recommender.warehouse.damage import damage
from recommender.warehouse.export.exporting import Exports
from recommender.warehouse.forgotten import Forgotten
from recommender.warehouse.history import ATTEMPTS_FILE, Attempt, History, Status
from recommender.warehouse.history_tables import history_tables
from recommender.warehouse.layout import CATALOG_FILE, RUN_FILE, RUN_ID, Warehouse, new_run_id
from recommender.warehouse.lock import locked
from recommender.warehouse.schema import HISTORY_TABLES
from recommender.warehouse.tables import table_path, write_table

log = logging.getLogger("recommender")

NEARLY_FULL_BYTES = 1 << 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(warehouse: Warehouse) -> Iterator["Writer"]:
    """Take the warehouse's lock, and clear up after any writer that died."""
    _refuse_foreign_files(warehouse)
    with locked(warehouse):
        for folder in (warehouse.work_folder, warehouse.runs_folder, warehouse.history_folder):
            folder.mkdir(exist_ok=True)
        writer = Writer(warehouse)
        if writer.history.is_damaged:
            log.warning("%s is damaged. The history is made again from the runs.", writer.history.file)
        writer.clear_debris()
        yield writer


class Writer:
    """What the holder of the lock may do."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.history = History(warehouse)
        self.history.measure_old_runs()

    @contextmanager
    def attempt(self, source_arguments: list[str], rebuilt_from: str | None = None) -> Iterator[Attempt]:
        """Record an attempt, however it ends. Its work folder lasts as long as it does."""
        now, current = datetime.now(UTC), self.history.current()
        forgotten = Forgotten.read(self.warehouse).as_dropped()  # the sources still name them, and errors quote rows
        attempt = Attempt(
            new_run_id(now), now, source_arguments=source_arguments, previous_run_id=current.run_id if current else None
        )
        if rebuilt_from:  # it reads no source, so they are as fresh as they were
            attempt.rebuilt_from, attempt.newest_source_at = rebuilt_from, self.history.newest_source_at()
        self.history.attempts.append(attempt)
        try:
            self.history.marker(attempt.run_id).touch()
            self.work_folder(attempt).mkdir()
            self.save()  # earlier crashes go on record, and the history tables exist before a catalog names them
            yield attempt
        except BaseException as error:
            explained = self._explained(error)
            with suppress(OSError):  # then the marker stays, and tells of the failure
                self.history = History(self.warehouse)
                self.history.settle(forgotten.hidden_in(_reason(explained)))
                self.clear_debris()
                self.save()
            if explained is error:
                raise
            raise explained from error
        self.clear_debris()

    def work_folder(self, attempt: Attempt) -> Path:
        return self.warehouse.work_folder / attempt.run_id

    def publish(self, attempt: Attempt, built: Path, held: str | None = None) -> None:
        """Put a finished run in place, and make it current unless there is a reason to hold it back."""
        durable.sync_tree(built)
        attempt.end(Status.PUBLISHING)
        if not held:
            self._start_grace_period()
        self.save()
        durable.move(built, self.warehouse.runs_folder / attempt.run_id)
        if held:
            attempt.end(Status.HELD, held)
            self.save()
        else:
            self._point_at(attempt.run_id)
            attempt.end(Status.PUBLISHED)
            self._save_if_possible()

    def promote(self, run_id: str) -> None:
        """Make a kept run current. A held one is thereby accepted."""
        if fault := damage(self.warehouse.run(run_id)):
            raise RecommenderError(f"Run {run_id} is damaged, and cannot become the current one: {fault}.")
        Exports(self.warehouse).make_due()
        self._start_grace_period()
        self.save()
        self._point_at(run_id)
        self.history.settle()
        self._save_if_possible()

    def withdraw(self) -> None:
        """Leave no run current."""
        link = self.warehouse.current_link
        with self._scratch() as scratch:
            link.replace(scratch / link.name)
        self.warehouse.catalog_link.unlink(missing_ok=True)

    def prune(self, settings: retention.RetentionSettings) -> None:
        """Remove the runs that need no longer be kept."""
        folders = retention.expired(self.history, settings, datetime.now(UTC))
        for folder in folders:
            log.info("Removing the old run %s. Its figures stay in the history.", folder.name)
            retention.remove_run(folder)
        if folders:
            self._save_if_possible()

    def save(self) -> None:
        """Replace the history's files, each in one step."""
        with self._scratch() as scratch:
            (scratch / ATTEMPTS_FILE).write_text(self.history.to_json(), encoding="utf-8")
            for name, table in history_tables(self.history).items():
                write_table(scratch, name, table)
            durable.sync_tree(scratch)
            for file in sorted(scratch.iterdir()):
                file.replace(self.warehouse.history_folder / file.name)
            durable.sync(self.warehouse.history_folder)
        ended = {attempt.run_id for attempt in self.history.attempts if attempt.status is not Status.RUNNING}
        for marker in self.history.markers():
            if marker.stem in ended:
                marker.unlink()

    def clear_debris(self) -> None:
        """Remove what attempts that are over have left. It needs no free space."""
        self.history.settle()
        retention.finish_removals(self.warehouse)
        failed = {attempt.run_id for attempt in self.history.attempts if attempt.status is Status.FAILED}
        for folder in self.warehouse.runs():
            if folder.name in failed:
                retention.remove_run(folder)
        for folder in self.warehouse.work_folder.iterdir():
            if folder.is_dir() and RUN_ID.match(folder.name):
                shutil.rmtree(folder, ignore_errors=True)

    def _save_if_possible(self) -> None:
        """After the commit point nothing can fail the run: the next writer learns the outcome from the link."""
        try:
            self.save()
        except OSError as error:
            log.warning("The history could not be updated, and will be by the next run: %s", error)

    def _start_grace_period(self) -> None:
        # Noted before the switch, so that no crash can let retention take a run that readers still have open.
        if current := self.history.current():
            current.current_until = datetime.now(UTC)

    def _point_at(self, run_id: str) -> None:
        warehouse = self.warehouse
        with self._scratch() as scratch:
            if not warehouse.catalog_link.is_symlink():
                durable.point(warehouse.catalog_link, warehouse.current_link / CATALOG_FILE, scratch)
            if warehouse.current_link.is_dir() and not warehouse.current_link.is_symlink():
                warehouse.current_link.replace(scratch / "copy")  # of a run, made by a copy that followed links
            durable.point(warehouse.current_link, warehouse.runs_folder / run_id, scratch)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=new_run_id(datetime.now(UTC)), dir=self.warehouse.work_folder) as name:
            yield Path(name)

    def _explained(self, error: BaseException) -> BaseException:
        """A full disk, said plainly."""
        if not isinstance(error, Exception):
            return error
        if not _is_for_lack_of_room(error) and shutil.disk_usage(self.warehouse.root).free > NEARLY_FULL_BYTES:
            return error
        return RecommenderError(
            f"There is no space left on the disk of {self.warehouse.root} ({error}). Nothing was published or lost. "
            "Free some space, or keep fewer runs, and run again."
        )


def _is_for_lack_of_room(error: BaseException | None) -> bool:
    """Judged by the error that the failed write itself raised: the text of any other may quote a user's row."""
    if error is None:
        return False
    if isinstance(error, OSError) and error.errno:
        return error.errno in NO_ROOM
    if isinstance(error, OSError | duckdb.IOException | duckdb.TransactionException | duckdb.FatalException):
        # DuckDB and Arrow quote the system's words. NumPy only counts what it could not write.
        is_short_write = re.fullmatch(r"\d+ requested and \d+ written", str(error))
        return bool(is_short_write) or any(os.strerror(number) in str(error) for number in NO_ROOM)
    return _is_for_lack_of_room(error.__cause__ or error.__context__)


def _reason(error: BaseException) -> str:
    if isinstance(error, RecommenderError):
        return str(error)
    return f"{type(error).__name__}: {error}" if isinstance(error, Exception) else "It was interrupted."


def _refuse_foreign_files(warehouse: Warehouse) -> None:
    """A folder that is not yet a warehouse may hold someone's own files under the names that we would replace."""
    if warehouse.root.is_file():
        raise RecommenderError(f"{warehouse.root} is a file, and a warehouse is a folder. Name one with --warehouse.")
    if warehouse.lock.exists() or (warehouse.current_link / RUN_FILE).exists():
        return
    tables = warehouse.history_folder
    ours = (warehouse.current_link, warehouse.catalog_link, warehouse.store, tables / ATTEMPTS_FILE)
    for path in (*ours, *(table_path(tables, name) for name in HISTORY_TABLES)):
        if os.path.lexists(path) and not warehouse.lock.exists():  # a run started with this one may have made both
            raise RecommenderError(
                f"{path} exists, but {warehouse.root} is not a warehouse. Name an empty or new folder with --warehouse."
            )
