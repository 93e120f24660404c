"""Connects this process to a Prefect server: the user's own, the one that `serve` runs, or a temporary one."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recommender.errors import RecommenderError
from recommender.warehouse.lock import is_held, try_lock

from .home import login, prefect_home
from .loading import quick_imports
from .server import LOOPBACK, Server

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

DEFAULTS = {
    # Prefect reports usage to outside hosts unless it is told not to, before it is imported.
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # The terminal gets our own short lines. The UI still gets Prefect's.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PYTHONSAFEPATH": "1",  # the processes that Prefect and Dask start must not import from the working folder
}
SECONDS_TO_START = 180


@contextmanager
def prefect_session(meanwhile: Callable[[], object] | None = None, port: int | None = None) -> Iterator[Server | None]:
    """Import Prefect only inside this block. It gives the server that it started, if it had to start one.

    `meanwhile` is work to do while a server starts. With `port`, that server is a full one, which other runs use too.
    """
    set_defaults()
    with ExitStack() as stack:
        url = _configured_url() or (None if port else _advertised_url())
        server = None if url else Server(port)
        if server:
            stack.callback(server.stop)
        with quick_imports():
            if meanwhile:
                meanwhile()
            import prefect.main  # noqa: F401  (all that a flow needs, before the wait)

            url = server.api_url if server else url
            assert url
            _wait_for_answer(stack.enter_context(named_server(url, server)), server)
        if server and port:
            stack.enter_context(_advertised(server.api_url))
        with _talking_to_server():
            from .flow_runs import end_killed_runs

            end_killed_runs()
            yield server


@contextmanager
def named_server(url: str, started: Server | None = None) -> Iterator["SyncPrefectClient"]:
    """Point Prefect at `url`. Our login is sent only to a server that is known to be ours."""
    from prefect import settings
    from prefect.client.orchestration import get_client

    changes: dict[Any, object] = {
        settings.PREFECT_API_URL: url,
        settings.PREFECT_RUNNER_SERVER_ENABLE: False,  # it would have no login
    }
    if started:
        changes[settings.PREFECT_API_AUTH_STRING] = started.login
    elif (own := _advertised_url()) and url.rstrip("/") in (own, own.replace(LOOPBACK, "localhost")):
        changes |= {settings.PREFECT_API_URL: own, settings.PREFECT_API_AUTH_STRING: login()}
    patience = {"timeout": SECONDS_TO_START} if started else None
    with settings.temporary_settings(changes), get_client(patience, sync_client=True) as client:
        yield client


def has_server() -> bool:
    """Whether a session would use a server that it need not start."""
    set_defaults()
    return bool(_configured_url() or _advertised_url())


def set_defaults() -> None:
    prefect_home()  # which may have to be another than Prefect would choose
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if direct != "*" and LOOPBACK not in direct.split(","):  # a company's proxy cannot reach our server
        os.environ["no_proxy"] = f"{direct},{LOOPBACK}".lstrip(",")


def _configured_url() -> str | None:
    """Only Prefect can read its settings files, and it is slow to load, so it is asked only if there are any."""
    if (url := os.environ.get("PREFECT_API_URL")) or not _has_settings_files():
        return url
    with quick_imports():
        from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _has_settings_files() -> bool:
    own = prefect_home() / "profiles.toml", Path("prefect.toml")
    shared = {Path(".env"): b"prefect_", Path("pyproject.toml"): b"tool.prefect"}
    return (
        "PREFECT_PROFILES_PATH" in os.environ
        or any(map(Path.is_file, own))
        or any(file.is_file() and mark in file.read_bytes().lower() for file, mark in shared.items())
    )


def _wait_for_answer(client: "SyncPrefectClient", server: Server | None) -> None:
    import httpx

    if problem := client.api_healthcheck():
        raise RecommenderError(
            f"Prefect's server did not start. Its log is {server.log}."
            if server
            else f"No Prefect server answers at {client.api_url} ({problem}). Start it, or unset PREFECT_API_URL."
        )
    try:
        client.read_flows(limit=1)  # the health check needs no login
    except httpx.HTTPError as error:
        raise RecommenderError(
            f"The Prefect server at {client.api_url} refused a request ({str(error).splitlines()[0]}). "
            "If it has a login, set PREFECT_API_AUTH_STRING to its user:password."
        ) from error


@contextmanager
def _talking_to_server() -> Iterator[None]:
    import httpx
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    try:
        yield
    except httpx.HTTPError as error:
        raise RecommenderError(
            f"Prefect's server stopped answering, or refused a request ({error}). "
            "`recommender status` says what is published."
        ) from error
    finally:
        # Task states and logs are sent in the background, and must arrive before the server stops.
        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)


def _advertisement() -> Path:
    return prefect_home() / "recommender-server.url"


def _advertised_url() -> str | None:
    # The lock, not the file, says that the server is up: a killed one leaves its file behind.
    return _advertisement().read_text() if is_held(_advertisement()) else None


@contextmanager
def _advertised(api_url: str) -> Iterator[None]:
    with _advertisement().open("a") as file:
        if try_lock(file):
            file.truncate(0)
            print(api_url, end="", file=file, flush=True)
        yield
