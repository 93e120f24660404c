"""Connects this process to a Prefect server: the user's own, the one that `serve` runs, or a temporary one."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from recommender.errors import RecommenderError
from recommender.warehouse.lock import is_held, try_lock

from .loading import quick_imports
from .server import LOOPBACK, Server, prefect_home

DEFAULTS = {
    # Prefect reports usage to outside hosts unless it is told not to, before it is imported.
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # The terminal gets our own short lines. The UI still gets Prefect's.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}
SECONDS_TO_START = 180


@contextmanager
def prefect_session(meanwhile: Callable[[], object] | None = None, port: int | None = None) -> Iterator[Server | None]:
    """Import Prefect only inside this block. It gives the server that it started, if it had to start one.

    `meanwhile` is work to do while a server starts. With `port`, that server is a full one, which other runs use too.
    """
    set_defaults()
    with ExitStack() as stack:
        url = os.environ.get("PREFECT_API_URL") or (None if port else _advertised_url())
        server = None if url else Server(port)
        if server:
            stack.callback(server.stop)
        with quick_imports():
            if meanwhile:
                meanwhile()
            import prefect.main  # noqa: F401  (all that a flow needs, before the wait)
            from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

            if own_url := get_current_settings().api.url:  # from a profile, perhaps, which only Prefect can read
                stack.close()
                url, server = own_url, None
            stack.enter_context(temporary_settings({PREFECT_API_URL: server.api_url if server else url}))
            _wait_for_answer(server)
        if server and port:
            stack.enter_context(_advertised(server.api_url))
        with _talking_to_server():
            yield server


def set_defaults() -> None:
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if direct != "*" and LOOPBACK not in direct.split(","):  # a company's proxy cannot reach our server
        os.environ["no_proxy"] = f"{direct},{LOOPBACK}".lstrip(",")


def _wait_for_answer(server: Server | None) -> None:
    from prefect.client.orchestration import get_client

    with get_client({"timeout": SECONDS_TO_START} if server else None, sync_client=True) as client:
        if problem := client.api_healthcheck():
            raise RecommenderError(
                f"Prefect's server did not start. Its log is {server.log}."
                if server
                else f"No Prefect server answers at {client.api_url} ({problem}). Start it, or unset PREFECT_API_URL."
            )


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
