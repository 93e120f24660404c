"""One attempt at a run, and all that Prefect is told of it, now or later. Nothing here imports Prefect.

The library's errors and log lines may quote a row, so none of them is told: see `privacy`.
"""

import logging
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

from recommender.errors import RecommenderError
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import DaskSettings, RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Stage, Steps
from recommender.warehouse.layout import REPORT_FILE, Warehouse
from recommender.wording import counted

from .journal import Ending
from .parameters import completed

LONGEST_REASON = 160  # the UI gives a state's message a few lines; the log has all of it
# Is told how a run ended, and whether the warehouse has a record of the attempt.
Listener = Callable[[Outcome | BaseException, bool], None]


class RunCancelled(RecommenderError):
    def __init__(self) -> None:
        super().__init__("The run was cancelled in Prefect. Nothing was published.")


class ShownSteps(Steps, ABC):
    """The steps of a run that has a page in Prefect's UI."""

    under_way: str | None = None

    @abstractmethod
    def started(self, dask: DaskSettings) -> AbstractContextManager[None]: ...

    @abstractmethod
    def name_run(self, name: str) -> None:
        """The same name in the UI as in the warehouse."""

    @abstractmethod
    def log(self, level: int, line: str) -> None: ...

    @abstractmethod
    def attach_report(self, markdown: str, description: str) -> None: ...

    def record(self, stage: Stage) -> None:
        super().record(stage)
        self.under_way = None
        self.log(logging.INFO, f"{stage.stage}: {stage.seconds:.1f} s, {stage.peak_memory_mb:.0f} MB")


class Attempt:
    def __init__(self, own: Callable[[], RunSettings], steps: ShownSteps) -> None:
        self._own, self._steps = own, steps
        self._doing = "checking the settings"
        self.is_recorded = False

    def run(self, warehouse: str, settings: object, force: bool = False, skip_unchanged: bool = False) -> Outcome:
        if not str(warehouse).strip():
            raise RecommenderError("The warehouse's name is empty.")
        place, asked = Warehouse(warehouse), completed(settings, self._own())
        self._doing = "opening the warehouse"
        with start_run(place, asked, force) as run:
            self._doing, self.is_recorded = "looking for the sources", True
            self._steps.name_run(run.attempt.run_id)
            if skip_unchanged and not force and (repeat := repeat_if_unchanged(run)):
                return repeat
            self._doing = "between steps"
            with self._steps.started(run.settings.dask):
                outcome = run_stages(run, self._steps)
        if figures := run.attempt.figures:
            self._steps.log(logging.INFO, f"{counted(figures.n_users, 'user')} and {counted(figures.n_items, 'item')}.")
        if run.notes:
            self._steps.log(logging.WARNING, f"The run's {REPORT_FILE} has {counted(len(run.notes), 'note')}.")
        return outcome

    def end(self, result: Outcome | BaseException) -> Ending:
        """Attaches the report, and gives the run's last state."""
        if isinstance(result, BaseException):
            return self._failure(result)
        if result.report:
            self._steps.attach_report(result.report, result.message)
        if result.failed_exports and not result.held:
            return Ending("FAILED", f"{result.message} An export failed: run `recommender status` for the reason.")
        if not result.held:
            return Ending("COMPLETED", result.message if result.is_repeat else f"{result.winners} {result.message}")
        self._steps.log(logging.WARNING, f"{result.message} {result.next_step}")
        reason = textwrap.shorten(result.held, LONGEST_REASON, placeholder=" ... (more in the log).")
        verdict = "Nothing has changed, so it is still held back." if result.is_repeat else "Held back."
        return Ending("FAILED", f"{verdict} {reason} {result.next_step}")

    def _failure(self, error: BaseException) -> Ending:
        if isinstance(error, RunCancelled):
            return Ending("CANCELLED", "Cancelled. Nothing was published.")
        where = f"in {self._steps.under_way}" if self._steps.under_way else f"while {self._doing}"
        advice = "Run `recommender status` for the reason, which may quote your data."
        return Ending("FAILED", f"Failed {where}: {kind_of(error)}. {advice}")


def step_failure(error: BaseException) -> str:
    return "Cancelled." if isinstance(error, RunCancelled) else f"Failed: {kind_of(error)}."


def kind_of(error: BaseException) -> str:
    """What can be said of an error without its text."""
    return "a problem with the input, settings or disk" if isinstance(error, RecommenderError) else type(error).__name__
