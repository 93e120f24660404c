"""Makes each step of a run a Prefect task, in this process or on Dask, and shows its logs and progress."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from uuid import UUID

from prefect import Task, get_client, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from prefect.task_runners import TaskRunner

from recommender.pipeline.settings import DaskSettings
from recommender.pipeline.steps import Job, Result, Stage, Steps, measured

from .cluster import dask_runner
from .progress import clear_bar, show_bar, show_library_log
from .stages import STAGES

SECONDS_BETWEEN_UPDATES = 2.0
_to_prefect = APILogHandler()


@contextmanager
def logs_to_prefect() -> Iterator[None]:
    show_library_log()
    log = logging.getLogger("recommender")
    log.addHandler(_to_prefect)
    try:
        yield
    finally:
        log.removeHandler(_to_prefect)


def name_flow_run(name: str) -> None:
    """The same name in the UI as in the warehouse."""
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(flow_run.id), name)


@task(cache_policy=NO_CACHE, persist_result=False)
def _step(name: str, job: Any, watch: Any = None) -> Any:
    return measured(name, job, watch)


@task(cache_policy=NO_CACHE, persist_result=False)
def _step_on_worker(name: str, job: Any) -> Any:
    with logs_to_prefect():
        return measured(name, job)[1]


class PrefectSteps(Steps):
    def __init__(self, cluster: TaskRunner[Any] | None) -> None:
        super().__init__()
        self._cluster = cluster
        self._artifact = create_progress_artifact(0, description="Starting")
        self._updated = time.monotonic()

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        self._show(name)
        result: tuple[Result, Stage] = _named(_step, name)(name, job, lambda fraction: self._show(name, fraction))
        return result

    def spread(self, jobs: dict[str, Job[object]]) -> None:
        if self._cluster is None:
            return super().spread(jobs)
        futures = {
            name: self._cluster.submit(_named(_step_on_worker, name), {"name": name, "job": job})
            for name, job in jobs.items()
        }
        for name, future in futures.items():
            self._show(name)
            future.wait()  # all of them, so that none still writes while a failure is cleared up
        for future in futures.values():
            self.record(future.result())
        return None

    def finish(self) -> None:
        update_progress_artifact(self._artifact, 100, "Finished")

    def _show(self, name: str, fraction: float | None = None) -> None:
        show_bar(name, fraction)
        if time.monotonic() - self._updated >= SECONDS_BETWEEN_UPDATES:
            self._updated = time.monotonic()
            stages_done = STAGES.index(name.split()[0]) + (fraction or 0)
            update_progress_artifact(self._artifact, round(100 * stages_done / len(STAGES)), name)


@contextmanager
def prefect_steps(dask: DaskSettings) -> Iterator[Steps]:
    with ExitStack() as stack:
        stack.callback(clear_bar)
        steps = PrefectSteps(stack.enter_context(dask_runner(dask)) if dask.workers or dask.scheduler else None)
        yield steps
        steps.finish()


def _named(step: Task[..., Any], name: str) -> Task[..., Any]:
    return step.with_options(name=name, task_run_name=name)
