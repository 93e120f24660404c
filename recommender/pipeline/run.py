"""One run in the making: what every stage shares."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from recommender.errors import RecommenderError
from recommender.pipeline.config import RunSettings
from recommender.pipeline.forgetting import caught_up
from recommender.pipeline.locating import LocalFiles
from recommender.warehouse.export.exporting import Exports
from recommender.warehouse.history import Attempt
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.lock import is_held
from recommender.warehouse.publishing import Writer

log = logging.getLogger("recommender")


@dataclass
class Run:
    settings: RunSettings
    force: bool
    writer: Writer
    attempt: Attempt
    background: Executor
    summary: list[str] = field(default_factory=list)  # how the sources were read
    reading: dict[str, Any] = field(default_factory=dict)  # and the settings that would pin that
    notes: list[str] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)  # that its own settings export to
    pending: list[Future[Any]] = field(default_factory=list)

    @property
    def warehouse(self) -> Warehouse:
        return self.writer.warehouse

    @property
    def work(self) -> Path:
        """Scratch space, which goes when the attempt ends."""
        return self.writer.work_folder(self.attempt)

    @property
    def folder(self) -> Path:
        """Where the run is built."""
        return self.work / "run"

    @property
    def final_folder(self) -> Path:
        return self.warehouse.runs_folder / self.attempt.run_id

    @cached_property
    def local_files(self) -> LocalFiles:
        return LocalFiles(self.settings, self.warehouse, self.work / "fetched")

    @cached_property
    def exports(self) -> Exports:
        return Exports(self.warehouse)

    def note(self, text: str) -> None:
        """Something that the user should know, for the log, the closing summary and the report."""
        self.notes.append(text)
        log.warning("%s", text)

    def in_background(self, function: Callable[..., object], *arguments: Any) -> None:
        """Work that needs no model, to fill the moments when the fits leave a core idle."""
        self.pending.append(self.background.submit(function, *arguments))

    def finish_background_work(self) -> None:
        while self.pending:
            self.pending.pop().result()


@contextmanager
def start_run(warehouse: Warehouse, settings: RunSettings, force: bool = False) -> Iterator[Run]:
    """Wait for the warehouse, and hold it for one attempt."""
    with caught_up(warehouse) as writer, attempting(writer, settings, force) as run, closing(run.local_files):
        # From the start, so that `promote` knows where to export a run that is held.
        run.destinations = run.exports.remember(settings.export, settings.export_tables)
        yield run


@contextmanager
def attempting(
    writer: Writer, settings: RunSettings, force: bool = False, rebuilt_from: str | None = None
) -> Iterator[Run]:
    with writer.attempt(settings.sources, rebuilt_from) as attempt, ThreadPoolExecutor(1) as background:
        run = Run(settings, force, writer, attempt, background)
        run.folder.mkdir()
        yield run


def record_refusal(warehouse: Warehouse, error: RecommenderError) -> None:
    """A run that could not even start is a failed attempt too: a monitor must hear of an export that never came."""
    if warehouse.lock.exists() and not is_held(warehouse.lock):  # a run under way will have the last word
        with suppress(RecommenderError), caught_up(warehouse) as writer, writer.attempt([]):
            raise error
