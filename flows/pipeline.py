"""The pipeline as a Prefect flow. Its stages are in `stages`, and their work is in the library."""

from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed, Failed

from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.warehouse.layout import Warehouse

from .cli.output import note
from .records import forget_flow_runs, name_flow_run
from .tasks import logs_to_prefect, prefect_steps


def _announce(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Tell `serve`'s terminal how its run ended. `run` has more to say, and says it itself."""
    if flow_run.deployment_id:
        note(state.message or str(state.name))


@flow(name="recommender", persist_result=False, on_completion=[_announce], on_failure=[_announce])
def pipeline(warehouse: str, *, force: bool = False, skip_unchanged: bool = False, settings: RunSettings) -> State[Any]:
    """Ingest, split, fit each model, evaluate, choose, refit, score, check, publish.

    Args:
        warehouse: The folder to publish in.
        force: Publish even if the gate would hold the run back. Output checks still apply.
        skip_unchanged: End at once, with the same verdict, if nothing differs from the latest finished run.
        settings: The sources, the models and everything else that decides the result.
    """
    with logs_to_prefect(), start_run(Warehouse(warehouse), settings, force) as run:
        name_flow_run(run.attempt.run_id)
        outcome = repeat_if_unchanged(run) if skip_unchanged and not force else None
        if outcome is None:
            with prefect_steps(settings.dask) as steps:
                outcome = run_stages(run, steps)
            create_markdown_artifact(outcome.report or "", key="report", description=outcome.message)
            forget_flow_runs(outcome.removed)
    return _final_state(outcome)


def _final_state(outcome: Outcome) -> State[Any]:
    if outcome.held:
        return Failed(message=outcome.message, data=outcome)
    return Completed(message=outcome.message, data=outcome)
