"""Makes each step of a run a Prefect task, in this process or on Dask, shows its progress and heeds a cancellation."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import Task, get_client, get_run_logger, task
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.task_runners import TaskRunner

from recommender.errors import RecommenderError
from recommender.pipeline.config import DaskSettings
from recommender.pipeline.stages import STAGES
from recommender.pipeline.steps import Job, Result, Stage, measured

from .attempt import RunCancelled, ShownSteps, step_failure
from .cli.progress import clear_bar, show_bar
from .cluster import dask_runner
from .privacy import PLAIN, Sealed, caught, failed, log_kept_local
from .records import REPORT_KEY

SECONDS_BETWEEN_UPDATES = 2.0
LAST_CHANCE_TO_CANCEL = "publish"


@task(cache_policy=NO_CACHE, **PLAIN)
def _step(work: Callable[[], object]) -> State[Any] | None:
    error = work()
    return _failed_step(error) if isinstance(error, BaseException) else None


@task(cache_policy=NO_CACHE, **PLAIN)
def _step_on_worker(name: str, job: Job[object]) -> State[Any] | Stage:
    with log_kept_local():
        stage = caught(lambda: measured(name, job)[1])
    if not isinstance(stage, BaseException):
        return stage
    # An error reaches the pipeline's process through Dask alone. It loses its traceback there, and may not pickle.
    travels = isinstance(stage, RecommenderError | OSError)
    return _failed_step(stage, stage if travels else RuntimeError("".join(traceback.format_exception(stage))))


def _failed_step(error: BaseException, carried: BaseException | None = None) -> State[Any]:
    return failed(step_failure(error), carried)


class PrefectSteps(ShownSteps):
    def __init__(self) -> None:
        super().__init__()
        self._cluster: TaskRunner[Any] | None = None
        self._link = _Link()
        self._stages_done = 0
        self._may_cancel = True

    @contextmanager
    def started(self, dask: DaskSettings) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self._link.following())
            stack.callback(clear_bar)
            if dask.is_used:
                self._cluster = stack.enter_context(dask_runner(dask))
            yield
            self._link.progress = 100, "Finished"

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        if name == LAST_CHANCE_TO_CANCEL:
            self._link.ask_if_cancelled()
        self._show(name)
        self._may_cancel &= name != LAST_CHANCE_TO_CANCEL
        # Passed by the side: Prefect would keep a task's argument and result, gigabytes here, until the flow ends.
        jobs, results = [job], list[tuple[Result, Stage] | BaseException]()

        def work() -> object:
            results.append(caught(lambda: measured(name, jobs.pop(), partial(self._show, name))))
            return results[0]

        state = _named(_step, name)(work, return_state=True)
        result = results.pop() if results else state.result()
        if isinstance(result, BaseException):
            raise result
        return result

    def spread(self, jobs: dict[str, Job[object]]) -> None:
        if self._cluster is None:
            return super().spread(jobs)
        futures = {
            name: self._cluster.submit(_named(_step_on_worker, name), {"name": name, "job": job})
            for name, job in jobs.items()
        }
        for name, future in futures.items():
            with suppress(RunCancelled):  # the next step will hear of it
                self._show(name)
            future.wait()  # all of them, so that none still writes while a failure is cleared up
        for name, future in futures.items():
            self.under_way, result = name, future.result(raise_on_failure=False)
            if isinstance(result, BaseException):
                raise result.error if isinstance(result, Sealed) and result.error else result
            self.record(result)
        return None

    def name_run(self, name: str) -> None:
        with suppress(httpx.HTTPStatusError), get_client(sync_client=True) as client:  # it may have been deleted there
            client.set_flow_run_name(UUID(flow_run.id), name)

    def log(self, level: int, line: str) -> None:
        get_run_logger().log(level, "%s", line)

    def attach_report(self, markdown: str, description: str) -> None:
        with suppress(httpx.HTTPError):  # the run is in place, whatever the UI shows
            create_markdown_artifact(markdown, key=REPORT_KEY, description=description)

    def _show(self, name: str, fraction: float | None = None) -> None:
        if self._link.is_cancelled and self._may_cancel:
            raise RunCancelled
        self.under_way = name
        show_bar(name, fraction)
        if (verb := name.split()[0]) in STAGES:
            self._stages_done = STAGES.index(verb)
        self._link.progress = round(100 * (self._stages_done + (fraction or 0)) / len(STAGES)), name


class _Link:
    """Sends the UI's progress bar, and listens for a cancellation, which Prefect acts on only in a deployment's runs.

    It has a thread, so that a slow or lost server cannot hold up a fit.
    """

    def __init__(self) -> None:
        self.progress = 0, "Starting"
        self.is_cancelled = False
        self._ended = threading.Event()

    @contextmanager
    def following(self) -> Iterator[None]:
        thread = threading.Thread(target=copy_context().run, args=(self._follow,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join(SECONDS_BETWEEN_UPDATES)

    def ask_if_cancelled(self) -> None:
        """To delete a run, or to give it any other state, is to cancel it too."""
        try:
            with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
                state = client.read_flow_run(UUID(flow_run.id)).state
                self.is_cancelled |= not (state and state.is_running())
        except ObjectNotFound:
            self.is_cancelled = True

    def _follow(self) -> None:
        shown, artifact, has_ended = None, None, False
        while True:
            with suppress(httpx.HTTPError, ObjectNotFound):
                if shown != (latest := self.progress):
                    if artifact:
                        update_progress_artifact(artifact, *latest)
                    else:
                        artifact = cast(UUID, create_progress_artifact(latest[0], description=latest[1]))
                    shown = latest
            if has_ended:
                return
            if not (has_ended := self._ended.wait(SECONDS_BETWEEN_UPDATES)):
                self.ask_if_cancelled()


def _named(step: Task[..., Any], name: str) -> Task[..., Any]:
    return step.with_options(name=name, task_run_name=name)
