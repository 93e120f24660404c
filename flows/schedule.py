"""The pipeline's deployment, and the runner that starts its runs."""

import asyncio
import hashlib
import json
import os
import signal
import threading
import time
import traceback
import zlib
from collections.abc import Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, cast
from uuid import UUID

import httpx
import psutil
from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES, FlowRun, State, StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.states import Cancelled
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from recommender.errors import RecommenderError, unknown_name
from recommender.models.own import Imports, import_again, imported
from recommender.pipeline.config import RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import record_refusal
from recommender.settings import checked
from recommender.warehouse.layout import RUN_ID, Warehouse

from .cli.output import note, say
from .flow_runs import end_killed_runs, end_run
from .form import as_form
from .home import LOGIN_FILE, prefect_home
from .parameters import shown
from .pipeline import pipeline_flow
from .privacy import Sealed
from .records import CLEAN_TAG, FLOW_NAME
from .server import Server

SECONDS_BETWEEN_POLLS = 2
SECONDS_BETWEEN_SWEEPS = 5


def checked_schedule(cron: str, timezone: str) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"][0] == "cron":
            raise RecommenderError(
                f"--cron takes minute, hour, day, month and weekday, such as '0 3 * * *', not {cron!r}."
            ) from None
        raise RecommenderError(f"--timezone takes a name such as Europe/Paris, not {timezone!r}.") from None


def run_on_schedule(
    name: str, settings: RunSettings, warehouse: Warehouse, force: bool, schedule: CronSchedule, server: Server | None
) -> None:
    """Register the deployment and start its runs, one at a time, until Ctrl-C or SIGTERM."""
    # Small, to fit a pipe's buffer: handing more to a process that dies as it starts would block the runner for ever.
    packed = zlib.compress(json.dumps(settings.with_secrets()).encode())
    flow = pipeline_flow(partial(_unpacked, packed, imported()), partial(_announce, warehouse))
    for hook_on in (flow.on_crashed, flow.on_failure):
        hook_on(lambda flow, flow_run, state: _announce_crash(warehouse, flow, flow_run, state))
    flow.on_cancellation(lambda flow, flow_run, state: note(f"Run {_name_now(flow_run)} was cancelled."))
    version = hashlib.sha256(f"{settings.model_dump_json()}{force}".encode()).hexdigest()[:8]
    _clear_earlier_runs(name, version)
    runner = Runner(limit=1, query_seconds=SECONDS_BETWEEN_POLLS, pause_on_shutdown=True)
    # Added as a flow, it is handed to each run's process whole, and not looked up by name from the working folder.
    deployment_id = runner.add_flow(
        flow,
        name=name,
        schedules=[schedule],
        parameters={
            "settings": shown(settings),
            "warehouse": str(warehouse.root),
            "force": force,
            "skip_unchanged": True,
        },
        tags=[CLEAN_TAG],
        version=version,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    with get_client(sync_client=True) as client:
        form = as_form(flow.parameters).model_dump_for_openapi()
        client.update_deployment(cast(UUID, deployment_id), DeploymentUpdate(parameter_openapi_schema=form))
    say(f"Publishing to {warehouse.root} on the schedule {schedule.cron!r} ({schedule.timezone}).")
    say(f"Prefect's UI: {server.url if server else get_current_settings().ui_url}")
    if server:
        say(f"Log in with the whole line in {prefect_home() / LOGIN_FILE}")
        threading.Thread(target=_die_with, args=(server,), daemon=True).start()
    note("Ctrl-C stops everything.")
    threading.Thread(target=copy_context().run, args=(_sweep,), daemon=True).start()
    signal.signal(signal.SIGINT, runner.handle_sigterm)  # as orderly an end as the runner gives SIGTERM
    asyncio.run(runner.start())


def _unpacked(packed: bytes, imports: Imports) -> RunSettings:
    import_again(imports)
    return checked(RunSettings, json.loads(zlib.decompress(packed)))


def _clear_earlier_runs(name: str, version: str) -> None:
    """What a `serve` that was killed has left: runs under way, missed runs, and runs asked for with other options."""
    with get_client(sync_client=True) as client:
        try:
            deployment = client.read_deployment_by_name(f"{FLOW_NAME}/{name}")
        except ObjectNotFound:
            return
        for run in list(_unended_runs(deployment.id)):
            with suppress(ObjectNotFound):
                if run.state_type != StateType.SCHEDULED:
                    end_run(run)
                elif run.auto_scheduled:
                    client.delete_flow_run(run.id)
                elif deployment.version != version:
                    client.set_flow_run_state(run.id, Cancelled(message="serve was restarted with other options."))


def _unended_runs(deployment_id: UUID) -> Iterator[FlowRun]:
    unended = FlowRunFilter.model_validate(
        {"deployment_id": {"any_": [deployment_id]}, "state": {"type": {"any_": set(StateType) - TERMINAL_STATES}}}
    )
    with get_client(sync_client=True) as client:
        n_listed = 0
        while page := client.read_flow_runs(flow_run_filter=unended, offset=n_listed):
            n_listed += len(page)
            yield from page


def _announce(warehouse: Warehouse, result: Outcome | BaseException, is_recorded: bool) -> None:
    """Tell `serve`'s terminal how its run ended."""
    if isinstance(result, Outcome):
        note(f"{result.message} {result.next_step}" if result.held else result.message)
        for failure in result.failed_exports:
            note(f"Error: {failure}")
        return
    is_plain = isinstance(result, RecommenderError | OSError)
    note(f"Error: {result}" if is_plain else "".join(traceback.format_exception(result)))
    if not is_recorded:
        record_refusal(warehouse, RecommenderError(str(result)))


def _announce_crash(warehouse: Warehouse, flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """The ends that the flow cannot tell of: its process died, or Prefect could not call it."""
    if state.is_failed() and isinstance(getattr(state.data, "result", None), Sealed):
        return
    if RUN_ID.fullmatch(name := _name_now(flow_run)):  # it began an attempt, whose end the warehouse sees for itself
        note(f"Error: Run {name} crashed. {state.message}")
        return
    unknown = min(flow_run.parameters.keys() - flow.parameters.properties.keys(), default=None)
    reason = unknown_name("parameter", unknown, flow.parameters.properties) if unknown else state.message
    _announce(warehouse, RecommenderError(f"A run could not start. {reason}"), is_recorded=False)


def _name_now(flow_run: FlowRun) -> str:
    with get_client(sync_client=True) as client:
        return client.read_flow_run(flow_run.id).name


def _sweep() -> None:
    while True:
        time.sleep(SECONDS_BETWEEN_SWEEPS)
        with suppress(httpx.HTTPError, ObjectNotFound, OSError):
            end_killed_runs(has_runner=True)


def _die_with(server: Server) -> None:
    """Without its server nothing is scheduled, so end, and let a supervisor start both again."""
    if server.ends_by_itself():
        note(f"Error: Prefect's server stopped by itself. Its log is {server.log}.")
        # An orderly end would spend minutes trying to tell that server. A killed run loses nothing.
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        os._exit(1)
