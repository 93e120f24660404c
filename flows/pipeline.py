"""The pipeline as a Prefect flow. Its stages are in `stages`, and their work is in the library."""

from collections.abc import Callable
from typing import Any

from prefect import Flow, flow, get_client, tags
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.states import Cancelled, Completed

from recommender.pipeline.config import RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.warehouse.layout import Warehouse

from .attempt import Attempt, Listener, RunCancelled
from .flow_runs import mark_alive
from .journal import Ending
from .parameters import shown
from .privacy import PLAIN, caught, failed, log_kept_local
from .records import CLEAN_TAG, FLOW_NAME
from .tasks import PrefectSteps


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
        attempt = Attempt(own, PrefectSteps())
        given = {"warehouse": warehouse, "force": force, "skip_unchanged": skip_unchanged, "settings": settings}
        with log_kept_local():
            result = caught(lambda: attempt.run(**_up_to_date(given)))
            caught(lambda: listener(result, attempt.is_recorded))
        return _as_state(attempt.end(result))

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


def _as_state(ending: Ending) -> State[Any]:
    if ending.type == "FAILED":
        return failed(ending.message)
    return (Cancelled if ending.type == "CANCELLED" else Completed)(message=ending.message)
