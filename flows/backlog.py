"""Makes a flow run of each journal. It works inside the server: Prefect's API would date every state today."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect.server import models as typed_models
from prefect.server.database import provide_database_interface
from prefect.server.schemas import actions, core
from prefect.server.schemas.states import State, StateType
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.asyncio import AsyncSession

from recommender.warehouse.lock import try_lock

from .journal import KILLED, Ending, Entry, Kind, entries, flow_run_id, journal_files
from .records import CLEAN_TAG, FLOW_NAME, REPORT_KEY

models: Any = typed_models  # mypy cannot follow the decorator of its functions
RUNS_BEFORE_ANSWERING = 10  # a year of nightly runs would keep `serve` from starting for minutes
SECONDS_BETWEEN_LOOKS = 2


async def take_in_newest() -> None:
    """Before the server answers anyone."""
    if files := journal_files():
        await provide_database_interface().create_db()
        await _take_in(files[:RUNS_BEFORE_ANSWERING][::-1])


async def keep_taking_in() -> None:
    """The older runs, and those that were still under way."""
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        await _take_in(journal_files())


async def _take_in(paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            with path.open(encoding="utf-8", errors="replace") as file:
                if try_lock(file):
                    async with provide_database_interface().session_context(begin_transaction=True) as session:
                        await _store_run(session, flow_run_id(path), list(entries(file)))
                    path.unlink()
        except (FileNotFoundError, OperationalError):
            pass  # another server has taken it in, or the database is busy and it can wait
        except Exception:
            logging.getLogger(__name__).exception("%s is damaged, and was set aside.", path)
            path.replace(path.with_suffix(".damaged"))
        await asyncio.sleep(0.05)  # lets others write


async def _store_run(session: AsyncSession, run_id: UUID, journal: list[Entry]) -> None:
    if not journal or await models.flow_runs.read_flow_run(session, run_id):  # stored just before a server died
        return

    def of_kind(*kinds: Kind) -> list[Entry]:
        return [entry for entry in journal if entry.kind in kinds]

    killed = Entry(journal[-1].time + 0.001, "end", list(KILLED))  # Prefect wants no two states at one moment
    [start], [end] = of_kind("start"), of_kind("end") or [killed]
    flow = await models.flows.create_flow(session, core.Flow(name=FLOW_NAME))
    run = core.FlowRun(id=run_id, flow_id=flow.id, parameters=start.details[0], tags=[CLEAN_TAG], state=_running(start))
    # One that never got its turn at the warehouse has a name of Prefect's making.
    run.name = next((entry.details[0] for entry in of_kind("name")), run.name)
    await models.flow_runs.create_flow_run(session, run)
    # A step that has no end of its own ended as the run did.
    for step, after in pairwise([*of_kind("step", "step_end"), end]):
        if step.kind == "step":
            [name] = step.details
            task = core.TaskRun(name=name, flow_run_id=run_id, task_key=name, dynamic_key="0", state=_running(step))
            stored = await models.task_runs.create_task_run(session, task)
            if after.kind == "step":  # a full disk lost the line between them
                after = after._replace(details=["COMPLETED"])
            await models.task_runs.set_task_run_state(session, stored.id, _ended(after), force=True)
    await models.flow_runs.set_flow_run_state(session, run_id, _ended(end), force=True)
    if lines := of_kind("log"):
        await models.logs.create_logs(session, [_log_line(run_id, line) for line in lines])
    for _, _, (markdown, description) in of_kind("report"):
        key = REPORT_KEY if await _is_latest(session, start) else None
        report = core.Artifact(key=key, type="markdown", data=markdown, description=description, flow_run_id=run_id)
        await models.artifacts.create_artifact(session, report)


async def _is_latest(session: AsyncSession, start: Entry) -> bool:
    """The UI shows, under a key, whichever artifact was stored last."""
    report = await models.artifacts.read_latest_artifact(session, REPORT_KEY)
    run = report and await models.flow_runs.read_flow_run(session, report.flow_run_id)
    return not (run and run.start_time and run.start_time > _moment(start))


def _log_line(run_id: UUID, entry: Entry) -> actions.LogCreate:
    level, message = entry.details
    line = {"name": "prefect.flow_runs", "level": level, "message": message, "timestamp": _moment(entry)}
    return actions.LogCreate(**line, flow_run_id=run_id)


def _running(entry: Entry) -> State:
    return State(type=StateType.RUNNING, timestamp=_moment(entry))


def _ended(entry: Entry) -> State:
    ending = Ending(*entry.details)
    return State(type=StateType(ending.type), message=ending.message or None, timestamp=_moment(entry))


def _moment(entry: Entry) -> Any:
    return datetime.fromtimestamp(entry.time, UTC)
