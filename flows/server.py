"""Prefect's server as a child process on loopback. It ends when its parent does, even one that is killed outright."""

import asyncio
import fcntl
import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from recommender.errors import RecommenderError

from .home import SERVER_LOG, database, login, prefect_home
from .loading import quick_imports

LOOPBACK = "127.0.0.1"
SECONDS_TO_STOP = 15
OWN_HOST = re.compile(rb"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)  # an SSH tunnel may have any port
TEMPORARY_SETTINGS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # no flow here uses a block
    # One at a time, task states fall behind and are lost when it stops. A batch is stored on the way out.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "10000",
}


class Server:
    """Starts at once and does not wait, so the caller can load its own libraries meanwhile.

    Without a port it is temporary: it records runs, but has no UI and fires no schedules.
    """

    def __init__(self, port: int | None = None) -> None:
        try:
            listener = socket.create_server((LOOPBACK, port or 0))
        except OSError as error:
            raise RecommenderError(
                f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). Choose another with --port or, "
                "to use a Prefect server that is already running, set PREFECT_API_URL."
            ) from error
        self.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        self.api_url = f"{self.url}/api"
        self.log, home = prefect_home() / SERVER_LOG, prefect_home().absolute()
        self.login = login(os.environ.get("PREFECT_SERVER_API_AUTH_STRING"))
        settings = {
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),  # not inside the installed package
            **({} if port else TEMPORARY_SETTINGS),
            **os.environ,
            "PREFECT_HOME": str(home),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_API_AUTH_STRING": self.login,
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "true",
        }
        # The socket already listens, so requests queue until the server is ready, and nobody can take the port.
        with listener, self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "full" if port else "temporary"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=settings,
                cwd=home,  # its migrations put the working folder first on the path, where a numpy.py would be run
                start_new_session=True,  # Ctrl-C must not stop it before the parent has recorded the run's end
            )

    def ends_by_itself(self) -> bool:
        """Wait for its end, and say whether that came without `stop`."""
        assert self._process.stdin
        self._process.wait()
        return not self._process.stdin.closed

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()


_Message = MutableMapping[str, Any]
_App = Callable[[_Message, Any, Any], Awaitable[None]]


def _for_own_pages(app: _App) -> _App:
    """Refuses other sites' pages. CORS would not: it covers neither WebSockets nor a name that resolves to loopback."""
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    refusals: dict[str, _App] = {
        "http": PlainTextResponse("This server answers only its own pages, at 127.0.0.1 or localhost.", 403),
        "websocket": WebSocketClose(),
    }

    async def guarded(scope: _Message, receive: Any, send: Any) -> None:
        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"")
        is_own = OWN_HOST.fullmatch(host) and headers.get(b"origin") in (None, b"http://" + host)
        await (app if is_own or scope["type"] == "lifespan" else refusals[scope["type"]])(scope, receive, send)

    return guarded


def _serve(listener: socket.socket, temporary: bool) -> None:
    loaded = threading.Event()

    def follow_parent() -> None:
        sys.stdin.read()  # returns when the parent closes the pipe, or dies
        if not loaded.is_set():
            os._exit(0)
        server.should_exit = True

    threading.Thread(target=follow_parent, daemon=True).start()
    for name in ("PREFECT_SERVER_DATABASE_CONNECTION_URL", "PREFECT_API_DATABASE_CONNECTION_URL"):
        os.environ[name] = f"sqlite+aiosqlite:///{database()}"
    with quick_imports():
        import uvicorn
        from prefect.server.api.server import create_app

        from . import backlog

        app = _for_own_pages(create_app(ephemeral=temporary))
    with (prefect_home() / "recommender-startup.lock").open("a") as startup:

        class OneAtATime(uvicorn.Server):
            """Two servers that start together on a new database would race on its migrations."""

            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                fcntl.flock(startup, fcntl.LOCK_EX)
                if not temporary:
                    await backlog.take_in_newest()
                    self.taking_in = asyncio.create_task(backlog.keep_taking_in())
                await super().startup(sockets)
                startup.close()

        unframed = [("X-Frame-Options", "DENY")]  # or another page could borrow the operator's clicks
        server = OneAtATime(
            uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=3, headers=unframed)
        )
        loaded.set()
        server.run([listener])
    os._exit(0)  # everything is stored, and unloading Prefect would take a second


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), temporary=sys.argv[2] == "temporary")
