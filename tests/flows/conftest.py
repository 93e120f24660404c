import os
import subprocess
import sys
from pathlib import Path

import duckdb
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
        command = [Path(sys.executable).with_name("recommender"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
    assert not (guard / "outside-hosts").exists(), (guard / "outside-hosts").read_text()
