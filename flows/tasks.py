"""Makes each step of a run a Prefect task, in this process or on Dask, and shows its logs and progress."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import Task, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler
from prefect.task_runners import TaskRunner

from recommender.pipeline.config import DaskSettings
from recommender.pipeline.stages import STAGES
from recommender.pipeline.steps import Job, Result, Stage, Steps, measured

from .cli.progress import clear_bar, show_bar, show_library_log
from .cluster import dask_runner

SECONDS_BETWEEN_UPDATES = 2.0
_to_prefect = APILogHandler()


@contextmanager
def logs_to_prefect() -> Iterator[None]:
    show_library_log()
    log = logging.getLogger("recommender")
    log.addHandler(_to_prefect)
    logging.getLogger("prefect.task_runs").setLevel(logging.WARNING)  # each step already logs its own end
    try:
        yield
    finally:
        log.removeHandler(_to_prefect)


@task(cache_policy=NO_CACHE, persist_result=False)
def _step(work: Callable[[], None]) -> None:
    work()


@task(cache_policy=NO_CACHE, persist_result=False)
def _step_on_worker(name: str, job: Job[object]) -> Stage:
    with logs_to_prefect():
        return measured(name, job)[1]


class PrefectSteps(Steps):
    def __init__(self, bar: "_ProgressArtifact", cluster: TaskRunner[Any] | None) -> None:
        super().__init__()
        self._bar, self._cluster = bar, cluster

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        self._show(name)
        # Passed by the side: Prefect would keep a task's argument and result, gigabytes here, until the flow ends.
        jobs, results = [job], []
        _named(_step, name)(lambda: results.append(measured(name, jobs.pop(), partial(self._show, name))))
        return results.pop()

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

    def _show(self, name: str, fraction: float | None = None) -> None:
        show_bar(name, fraction)
        stages_done = STAGES.index(name.split()[0]) + (fraction or 0)
        self._bar.latest = round(100 * stages_done / len(STAGES)), name


class _ProgressArtifact:
    """The UI's progress bar. It is updated from a thread, so that a slow or lost server cannot hold up a fit."""

    def __init__(self) -> None:
        self.latest = 0, "Starting"
        self._ended = threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=(self._follow,), daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._ended.set()
        self._thread.join(SECONDS_BETWEEN_UPDATES)

    def _follow(self) -> None:
        with suppress(httpx.HTTPError):
            shown, has_ended = self.latest, False
            artifact = cast(UUID, create_progress_artifact(shown[0], description=shown[1]))
            while not has_ended:
                has_ended = self._ended.wait(SECONDS_BETWEEN_UPDATES)
                if shown != self.latest:
                    shown = self.latest
                    update_progress_artifact(artifact, *shown)


@contextmanager
def prefect_steps(dask: DaskSettings) -> Iterator[Steps]:
    bar = _ProgressArtifact()
    with ExitStack() as stack:
        stack.callback(bar.end)
        stack.callback(clear_bar)
        yield PrefectSteps(bar, stack.enter_context(dask_runner(dask)) if dask.workers or dask.scheduler else None)
        bar.latest = 100, "Finished"


def _named(step: Task[..., Any], name: str) -> Task[..., Any]:
    return step.with_options(name=name, task_run_name=name)
