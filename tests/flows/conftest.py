import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import httpx
import pytest
from recommender.flows.server import Server
from recommender.flows.session import set_defaults

from recommender import generation
from recommender.generation.files import write_catalogue, write_ratings
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Steps
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.schema import RUN_TABLES

# Loaded by every Python process of a command. It notes and stops any contact with another host before it happens.
LOOPBACK_ONLY = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1", "localhost", "::1"):
        with open(os.path.join(os.path.dirname(__file__), "outside-hosts"), "a") as log:
            print(host, file=log)
        raise OSError("stopped by the test")

sys.addaudithook(guard)
"""


@pytest.fixture(scope="session")
def prefect_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        yield Path(os.environ["PREFECT_HOME"])


@pytest.fixture(scope="session")
def prefect_api(prefect_home):
    """One server for every test that runs a flow, in this process or another."""
    set_defaults()
    server = Server()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", server.api_url)
        patch.setenv("PREFECT_API_AUTH_STRING", server.login)
        yield server.api_url
    server.stop()


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """A folder with ratings.csv and items.csv, to read and not to change."""
    folder, made = tmp_path_factory.mktemp("example"), generation.planted(120, 60, 3_000, seed=2)
    write_ratings(made, folder / "ratings.csv")
    write_catalogue(made, folder / "items.csv")
    return folder


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "warehouse")


@pytest.fixture(scope="session")
def plain_run():
    """The pipeline's stages with no Prefect."""

    def run(warehouse, *sources, steps=None, force=False, **flags):
        settings = load_settings(None, {"sources": sources, "models": "als,baseline"} | flags)
        with start_run(warehouse, settings, force) as started:
            return run_stages(started, steps or Steps())

    return run


@pytest.fixture(scope="session")
def query():
    def rows(warehouse, sql):
        with duckdb.connect(warehouse.current() / "catalog.duckdb", read_only=True) as connection:
            return connection.sql(sql).fetchall()

    return rows


@pytest.fixture(scope="session")
def contents():
    """Every table of the current run, less what depends on the clock."""
    import pyarrow.parquet as pq

    def read(warehouse):
        tables = {name: pq.read_table(warehouse.current() / f"{name}.parquet") for name in RUN_TABLES}
        del tables["stages"]
        return tables | {"rmse_report": tables["rmse_report"].drop_columns("fit_seconds")}

    return read


@pytest.fixture
def shell(tmp_path, prefect_home):
    """Starts `recommender` as a new user would, with no Prefect setting, and fails the test if it calls outside."""
    yield from _shell(tmp_path, prefect_home)


@pytest.fixture(scope="module")
def module_shell(tmp_path_factory):
    """The same for a whole module, with a folder and a Prefect home of its own."""
    folder = tmp_path_factory.mktemp("shell")
    yield from _shell(folder, folder / "prefect")


def _shell(tmp_path, prefect_home):
    guard = tmp_path / "guard"
    guard.mkdir()
    (guard / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ("PATH", "HOME") or name.startswith(("NUMBA", "OPENBLAS"))
    }
    started = []

    def start(*arguments, **environment):
        environment = kept | {"PREFECT_HOME": str(prefect_home), "PYTHONPATH": str(guard)} | environment
        if "PREFECT_API_URL" in environment:
            environment.setdefault("PREFECT_API_AUTH_STRING", os.environ.get("PREFECT_API_AUTH_STRING", ""))
        command = [Path(sys.executable).with_name("recommender"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True, **pipes))
        return started[-1]

    start.folder, start.home = tmp_path, prefect_home
    yield start
    for process in started:
        process.kill()
        process.wait()
    assert not (guard / "outside-hosts").exists(), (guard / "outside-hosts").read_text()


class Api:
    """A Prefect server, as its UI sees it."""

    def __init__(self, url, login):
        self.url, self.auth = url, tuple(login.split(":", 1))

    def __call__(self, method, path, **body):
        answer = httpx.request(method, f"{self.url}/{path}", json=body, auth=self.auth, timeout=120, trust_env=False)
        if answer.status_code == 503:  # SQLite was busy; Prefect's own clients try again too
            return self(method, path, **body)
        return answer.raise_for_status().content and answer.json()

    def search(self, kind, **filters):
        return self("POST", f"{kind}/filter", **filters)

    def runs(self, warehouse):
        found = self.search("flow_runs", sort="EXPECTED_START_TIME_ASC")
        return [run for run in found if run["parameters"].get("warehouse") == str(warehouse.root)]

    def log(self, run):
        return [line["message"] for line in self.search("logs", logs={"flow_run_id": {"any_": [run["id"]]}})]


@pytest.fixture(scope="session")
def api(prefect_api):
    return Api(prefect_api, os.environ["PREFECT_API_AUTH_STRING"])


@pytest.fixture(scope="session")
def serve():
    """Starts `recommender serve` on a free port. The process has `api`, and `said`: its first lines."""

    def start(shell, *arguments, **environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        process = shell("serve", *arguments, "--port", port, **environment)
        process.said = "".join(process.stdout.readline() for _ in range(3))
        assert "schedule" in process.said, process.stderr.read()
        login = Path(process.said.split(" line in ")[1].strip()).read_text()
        process.api = Api(f"http://127.0.0.1:{port}/api", login)
        return process

    return start


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=240):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.3)
        return found

    return wait
