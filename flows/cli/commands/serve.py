"""`recommender serve`"""

import hashlib
import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from recommender.errors import RecommenderError
from recommender.sources.remote.urls import STANDARD_INPUT
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse
from recommender.warehouse.lock import try_lock

from ...home import prefect_home
from ...session import prefect_session
from ..launch import refusals_recorded
from ..output import note
from ..reading import Reading
from ..run_options import RunOptions


def serve(
    *source: str,
    options: RunOptions | None = None,
    reading: Reading = None,
    cron: str = "0 3 * * *",
    timezone: str = "UTC",
    port: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=65535))] = 4200,
    force: bool = False,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Run the pipeline on a schedule, with Prefect's server and UI. Ctrl-C stops all of it.

    Parameters
    ----------
    source
        Rating files, folders, globs or URLs. Quote a glob, so that each run looks for new files.
    cron
        When to run.
    timezone
        The time zone of --cron, such as Europe/Paris.
    port
        The server's port on 127.0.0.1. If PREFECT_API_URL is set, that server is used instead.
    force
        Publish every run, even one that the gate would hold back. Output checks still apply.
    warehouse
        The folder to publish in.
    """
    from recommender.pipeline.changes import check_names
    from recommender.warehouse.publishing import writing

    place = Warehouse(warehouse)
    name = _deployment_name(place)
    with (prefect_home() / f"recommender-serve-{name}.lock").open("a") as lock:
        if not try_lock(lock):
            raise RecommenderError(f"Another `recommender serve` is publishing to {place.root}. Stop it first.")
        with refusals_recorded(place):
            settings = (options or RunOptions()).settings(source, reading)
            if any(request.argument == STANDARD_INPUT for request in settings.requests().all):
                raise RecommenderError("`serve` reads its sources again and again, so none can be standard input (-).")
            try:
                check_names(settings)
            except RecommenderError as error:  # no reason to stop: the first export may be still to come
                note(f"Warning: a run now would fail. {error}")
            with prefect_session(port=port) as server:
                from ...schedule import checked_schedule, run_on_schedule

                schedule = checked_schedule(cron, timezone)
                if not place.lock.exists():
                    with writing(place):  # now there is somewhere to record a run that cannot start
                        pass
                run_on_schedule(name, settings, place, force, schedule, server)


def _deployment_name(warehouse: Warehouse) -> str:
    """One deployment for each warehouse, so that a restart replaces its own schedule and nobody else's."""
    readable = re.sub(r"\W+", "-", warehouse.root.name)
    return f"{readable}-{hashlib.sha256(bytes(warehouse.root)).hexdigest()[:6]}"
