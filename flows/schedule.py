"""The pipeline's deployment, and the runner that starts its runs."""

import asyncio
import hashlib
import os
import re
import signal
import threading
from contextlib import suppress

import psutil
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from recommender.errors import RecommenderError
from recommender.pipeline.config import RunSettings
from recommender.warehouse.layout import Warehouse

from .cli.output import note, say
from .pipeline import pipeline
from .server import Server

SECONDS_BETWEEN_POLLS = 2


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
    settings: RunSettings, warehouse: Warehouse, force: bool, schedule: CronSchedule, server: Server | None
) -> None:
    """Register the deployment and start its runs, one at a time, until Ctrl-C or SIGTERM."""
    deployment = RunnerDeployment.from_flow(
        pipeline,
        name=_deployment_name(warehouse),
        schedules=[schedule],
        parameters={
            "settings": settings.model_dump(mode="json", exclude_unset=True),
            "warehouse": str(warehouse.root),
            "force": force,
            "skip_unchanged": True,
        },
        entrypoint_type=EntrypointType.MODULE_PATH,  # a file's path would not be found from an installed wheel
    )
    runner = Runner(limit=1, query_seconds=SECONDS_BETWEEN_POLLS, pause_on_shutdown=True)
    runner.add_deployment(deployment)
    say(f"Publishing to {warehouse.root} on the schedule {schedule.cron!r} ({schedule.timezone}).")
    say(f"Prefect's UI: {server.url if server else get_current_settings().ui_url}")
    note("Ctrl-C stops everything.")
    if server:
        threading.Thread(target=_die_with, args=(server,), daemon=True).start()
    signal.signal(signal.SIGINT, runner.handle_sigterm)  # as orderly an end as the runner gives SIGTERM
    asyncio.run(runner.start())


def _die_with(server: Server) -> None:
    """Without its server nothing is scheduled, so end, and let a supervisor start both again."""
    if server.ends_by_itself():
        note(f"Error: Prefect's server stopped by itself. Its log is {server.log}.")
        # An orderly end would spend minutes trying to tell that server. A killed run loses nothing.
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        os._exit(1)


def _deployment_name(warehouse: Warehouse) -> str:
    """One deployment for each warehouse, so that a restart replaces its own schedule and nobody else's."""
    readable = re.sub(r"\W+", "-", warehouse.root.name)
    return f"{readable}-{hashlib.sha256(bytes(warehouse.root)).hexdigest()[:6]}"
