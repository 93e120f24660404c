"""A run with no server up. Starting one would take longer than a small run does, so the run keeps a journal instead."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from recommender.pipeline.config import DaskSettings, RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.steps import Job, Result, Stage, measured
from recommender.warehouse.layout import Warehouse

from .attempt import Attempt, Listener, ShownSteps, step_failure
from .cli.progress import clear_bar, show_bar
from .journal import Ending, Journal, new_journal
from .parameters import shown

INTERRUPTED = Ending("CRASHED", "It was interrupted. `recommender status` says what is published.")


def run_offline(settings: RunSettings, warehouse: Warehouse, force: bool, listener: Listener) -> None:
    root, told = str(warehouse.root), shown(settings)
    with _unwound_on_sigterm(), new_journal() as journal:
        journal.add("start", {"warehouse": root, "force": force, "skip_unchanged": False, "settings": told})
        attempt = Attempt(lambda: settings, _JournalledSteps(journal))
        result: Outcome | BaseException
        try:
            result = attempt.run(root, told, force)
        except (KeyboardInterrupt, _Terminated):
            journal.add("end", *INTERRUPTED)
            raise
        except BaseException as error:  # a library's panic is no Exception
            result = error
        listener(result, attempt.is_recorded)
        journal.add("end", *attempt.end(result))


class _JournalledSteps(ShownSteps):
    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal

    @contextmanager
    def started(self, dask: DaskSettings) -> Iterator[None]:
        try:
            yield
        finally:
            clear_bar()

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        self.under_way = name
        show_bar(name)
        self._journal.add("step", name)
        try:
            done = measured(name, job, lambda fraction: show_bar(name, fraction))
        except Exception as error:
            self._journal.add("step_end", *Ending("FAILED", step_failure(error)))
            raise
        self._journal.add("step_end", *Ending("COMPLETED"))
        return done

    def name_run(self, name: str) -> None:
        self._journal.add("name", name)

    def log(self, level: int, line: str) -> None:
        self._journal.add("log", level, line)

    def attach_report(self, markdown: str, description: str) -> None:
        self._journal.add("report", markdown, description)


class _Terminated(BaseException):
    pass


@contextmanager
def _unwound_on_sigterm() -> Iterator[None]:
    """As Prefect does for a flow: clear up as after Ctrl-C, and then die of the signal."""

    def unwind(*_: object) -> NoReturn:
        raise _Terminated

    before = signal.signal(signal.SIGTERM, unwind)
    try:
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, before)
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise
