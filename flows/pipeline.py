"""The pipeline as a Prefect flow. Its stages are in `stages`, and their work is in the library."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx
from prefect import Flow, flow, get_client, get_run_logger, tags
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.states import Cancelled, Completed

from recommender.errors import RecommenderError
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.warehouse.layout import REPORT_FILE, Warehouse
from recommender.wording import counted

from .flow_runs import mark_alive, name_flow_run
from .parameters import completed, shown
from .privacy import PLAIN, caught, failed, kind_of, log_kept_local
from .records import CLEAN_TAG, FLOW_NAME
from .tasks import PrefectSteps, RunCancelled

LONGEST_REASON = 160  # the UI gives a state's message a few lines; the log has all of it
# Is told how a run ended, and whether the warehouse has a record of the attempt.
Listener = Callable[[Outcome | BaseException, bool], None]


def pipeline_flow(own: Callable[[], RunSettings], listener: Listener) -> Flow[..., Any]:
    """The command's `own` settings go in, and the outcome or error comes out, by the side: Prefect sees neither."""

    # The parameters are checked inside, so that a bad one is a failure like any other.
    @flow(name=FLOW_NAME, validate_parameters=False, on_running=[mark_alive], **PLAIN)
    def pipeline(
        warehouse: str, *, force: bool = False, skip_unchanged: bool = False, settings: RunSettings
    ) -> State[Any]:
        """Ingest, split, fit each model, evaluate, choose, refit, score, check, publish.

        Args:
            warehouse: The folder to publish in.
            force: Publish even if the gate would hold the run back. Output checks still apply.
            skip_unchanged: End at once, with the same verdict, if nothing differs from the latest finished run.
            settings: Everything that decides the result. Files and other text that are left empty are those that
                the command was given, which Prefect is not told.
        """
        attempt = _Attempt(own)
        given = {"warehouse": warehouse, "force": force, "skip_unchanged": skip_unchanged, "settings": settings}
        with log_kept_local():
            result = caught(lambda: attempt.run(**_up_to_date(given)))
            caught(lambda: listener(result, attempt.is_recorded))
        return attempt.failure(result) if isinstance(result, BaseException) else _final_state(result)

    return pipeline


def run_here(settings: RunSettings, warehouse: Warehouse, force: bool, listener: Listener) -> None:
    """One run, in this process."""
    has_ended = False

    def listen(result: Outcome | BaseException, is_recorded: bool) -> None:
        nonlocal has_ended
        has_ended = True
        listener(result, is_recorded)

    flow: Flow[..., Any] = pipeline_flow(lambda: settings, listen)
    try:
        with tags(CLEAN_TAG):
            flow(str(warehouse.root), force=force, settings=shown(settings), return_state=True)
    except (Abort, Pause, ObjectNotFound):
        pass  # Prefect refuses the states of a run that was deleted or ended in the UI
    if not has_ended:
        raise RunCancelled


def _up_to_date(parameters: dict[str, Any]) -> dict[str, Any]:
    """A run that was scheduled before a restart still has the options of that time."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    if not (context.flow_run.auto_scheduled and context.flow_run.deployment_id):
        return parameters
    with get_client(sync_client=True) as client:
        return client.read_deployment(context.flow_run.deployment_id).parameters


class _Attempt:
    def __init__(self, own: Callable[[], RunSettings]) -> None:
        self._own, self._steps = own, PrefectSteps()
        self._doing = "checking the settings"
        self.is_recorded = False

    def run(self, warehouse: str, settings: object, force: bool = False, skip_unchanged: bool = False) -> Outcome:
        if not str(warehouse).strip():
            raise RecommenderError("The warehouse's name is empty.")
        place, asked = Warehouse(warehouse), completed(settings, self._own())
        self._doing = "opening the warehouse"
        with start_run(place, asked, force) as run:
            self._doing, self.is_recorded = "looking for the sources", True
            name_flow_run(run.attempt.run_id)
            if skip_unchanged and not force and (repeat := repeat_if_unchanged(run)):
                return repeat
            self._doing = "between steps"
            with self._steps.started(run.settings.dask):
                outcome = run_stages(run, self._steps)
        if figures := run.attempt.figures:
            get_run_logger().info("%s and %s.", counted(figures.n_users, "user"), counted(figures.n_items, "item"))
        if run.notes:
            get_run_logger().warning("The run's %s has %s.", REPORT_FILE, counted(len(run.notes), "note"))
        return outcome

    def failure(self, error: BaseException) -> State[Any]:
        if isinstance(error, RunCancelled):
            return Cancelled(message="Cancelled. Nothing was published.")
        where = f"in {self._steps.under_way}" if self._steps.under_way else f"while {self._doing}"
        advice = "Run `recommender status` for the reason, which may quote your data."
        return failed(f"Failed {where}: {kind_of(error)}. {advice}")


def _final_state(outcome: Outcome) -> State[Any]:
    if outcome.report:
        with suppress(httpx.HTTPError):  # the run is in place, whatever the UI shows
            create_markdown_artifact(outcome.report, key="report", description=outcome.message)
    if outcome.failed_exports and not outcome.held:
        return failed(f"{outcome.message} An export failed: run `recommender status` for the reason.")
    if not outcome.held:
        return Completed(message=outcome.message if outcome.is_repeat else f"{outcome.winners} {outcome.message}")
    get_run_logger().warning("%s %s", outcome.message, outcome.next_step)
    reason = textwrap.shorten(outcome.held, LONGEST_REASON, placeholder=" ... (more in the log).")
    verdict = "Nothing has changed, so it is still held back." if outcome.is_repeat else "Held back."
    return failed(f"{verdict} {reason} {outcome.next_step}")
