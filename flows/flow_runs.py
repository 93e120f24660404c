"""Keeps Prefect's record of a run true if its process is killed."""

import fcntl
import os
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Cancelled, Crashed

from recommender.warehouse.lock import is_held

from .home import prefect_home
from .journal import KILLED

_RUNNING = "recommender-running"
_MOST_AT_ONCE = 200


def mark_alive(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """A flow's `on_running` hook. It locks a file named for the run, until the process ends."""
    (folder := prefect_home() / _RUNNING).mkdir(exist_ok=True)
    draft = folder / f"{flow_run.id}.draft"
    fcntl.flock(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX)
    draft.replace(draft.with_suffix(".lock"))


def end_killed_runs(has_runner: bool = False) -> None:
    """Those that were started on this home. A file that this server does not know is another server's.

    A runner ends its own runs, and knows why they died.
    """
    locks = sorted((prefect_home() / _RUNNING).glob("*.lock"))
    free = {UUID(lock.stem): lock for lock in locks if not is_held(lock)}
    with get_client(sync_client=True) as client:
        for start in range(0, len(free), _MOST_AT_ONCE):
            some = FlowRunFilterId(any_=list(free)[start : start + _MOST_AT_ONCE])
            for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(id=some)):
                if not (has_runner and run.deployment_id and run.state and not run.state.is_final()):
                    end_run(run)
                    free[run.id].unlink(missing_ok=True)


def end_run(run: FlowRun) -> None:
    """End a run that no process is working on, and its tasks, unless it has ended or is to start again."""
    assert run.state
    if run.state.is_completed() or run.state.is_failed() or run.state.is_scheduled():
        return
    ended = Cancelled if run.state.is_cancelling() or run.state.is_cancelled() else Crashed
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[run.id]))):
            if not (task.state and task.state.is_final()):
                client.set_task_run_state(task.id, ended(), force=True)
        if not run.state.is_final():
            client.set_flow_run_state(run.id, ended(message=KILLED.message), force=True)
