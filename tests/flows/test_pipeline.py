"""The commands that start Prefect, as a user runs them."""

import asyncio
import os
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import httpx
import psutil
import pytest

from recommender.pipeline.config import DaskSettings
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.lock import locked

PUBLISHED = {"name": {"any_": ["publish"]}, "state": {"type": {"any_": ["COMPLETED"]}}}


def finished(process):
    out, err = process.communicate(timeout=400)
    assert "Traceback" not in err, err
    return process.returncode, out, err


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_the_demo_shows_in_the_server_that_a_profile_names(shell, tmp_path, api, query, eventually):
    (home := tmp_path / "home").mkdir()
    profile = f'PREFECT_API_URL = "{api.url}"\nPREFECT_API_AUTH_STRING = "{":".join(api.auth)}"'
    (home / "profiles.toml").write_text(f'active = "mine"\n[profiles.mine]\n{profile}')
    status, out, err = finished(shell("demo", PREFECT_HOME=str(home)))
    assert status == 0, err
    assert all(words in out for words in ("test RMSE", "chosen", "demo-warehouse/current", "The list for user"))
    assert "Comparing " in err

    named = {"flow_runs": {"name": {"any_": [Warehouse(tmp_path / "demo-warehouse").current().name]}}}
    eventually(lambda: api.search("task_runs", **named, task_runs=PUBLISHED), 60)  # they are stored in batches
    [flow_run], tasks = api.search("flow_runs", **named), api.search("task_runs", **named)
    assert {"ingest", "split", "fit als", "evaluate als", "choose", "check", "publish"} <= {t["name"] for t in tasks}
    assert {run["state_type"] for run in (flow_run, *tasks)} == {"COMPLETED"}
    artifacts = {artifact["type"]: artifact["data"] for artifact in api.search("artifacts", **named)}
    assert artifacts["progress"] == 100
    assert "Leaderboard" in artifacts["markdown"]
    assert any(line.startswith("fit als: ") for line in api.log(flow_run))
    [(ranker, ndcg)] = query(
        Warehouse(tmp_path / "demo-warehouse"), "select model, ndcg from ranking_report where chosen"
    )
    assert flow_run["state"]["message"].startswith(f"Lists: {ranker} (NDCG {ndcg:.3f}).")


def test_a_temporary_server_is_guarded_ends_with_its_run_and_leaves_the_users_database_alone(
    shell, api, prefect_home, warehouse, example, eventually
):
    with closing(sqlite3.connect(prefect_home / "prefect.db")) as theirs:
        theirs.executescript("create table alembic_version (version_num); insert into alembic_version values ('later')")
    before = (prefect_home / "prefect.db").read_bytes()
    with locked(warehouse):
        run = shell("run", example / "ratings.csv", "--models", "baseline", "--set", "dask.workers=1")
        assert "Waiting" in run.stderr.readline()
        [server] = psutil.Process(run.pid).children()
        [port] = {one.laddr.port for one in server.net_connections() if one.status == psutil.CONN_LISTEN}
        ask = partial(httpx.post, f"http://127.0.0.1:{port}/api/flow_runs/filter", trust_env=False, timeout=60)
        assert ask().status_code == 401
        assert ask(auth=api.auth, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
        os.kill(run.pid, signal.SIGKILL)
    eventually(lambda: not is_alive(server), 30)
    assert (prefect_home / "prefect.db").read_bytes() == before

    assert [run["state_type"] for run in api.runs(warehouse)] == ["RUNNING"]
    assert finished(shell("generate", "made.csv", "--ratings", 1000, PREFECT_API_URL=api.url))[0] == 0
    assert [run["state_type"] for run in api.runs(warehouse)] == ["CRASHED"]


@pytest.mark.parametrize("how", ["cancel", "delete"])
def test_a_run_that_is_stopped_in_the_ui_publishes_nothing(how, shell, api, warehouse, example):
    with locked(warehouse):
        run = shell("run", example / "ratings.csv", "--models", "mean", PREFECT_API_URL=api.url)
        assert "Waiting" in run.stderr.readline()
        [flow_run] = api.runs(warehouse)
        if how == "cancel":
            api("POST", f"flow_runs/{flow_run['id']}/set_state", state={"type": "CANCELLING"})
        else:
            api("DELETE", f"flow_runs/{flow_run['id']}")
    status, _, err = finished(run)
    assert (status, warehouse.runs()) == (1, [])
    assert "cancelled" in err
    assert [run["state_type"] for run in api.runs(warehouse)] == (["CANCELLED"] if how == "cancel" else [])


def test_seven_thousand_file_arguments_work(shell, api, warehouse, tmp_path, example):
    (folder := tmp_path / ("exports-" * 10)).mkdir()
    for number in range(7_000):
        (folder / f"{number}.csv").symlink_to(example / "ratings.csv")
    names = [path.relative_to(tmp_path) for path in folder.iterdir()]
    status, _, err = finished(shell("run", *names, "--models", "mean", PREFECT_API_URL=api.url))
    assert status == 0, err


def test_two_dask_workers_give_the_same_tables(shell, prefect_api, warehouse, tmp_path, example, plain_run, contents):
    plain_run(warehouse, example / "ratings.csv", items=example / "items.csv", models=None, where="n_ratings > 20")
    options = "--items", example / "items.csv", "--where", "n_ratings > 20", "--set", "dask.workers=2"
    run = shell("run", example / "ratings.csv", *options, "--warehouse", "dask", PREFECT_API_URL=prefect_api)
    next(line for line in run.stderr if line.startswith("Users such as"))
    assert len(psutil.Process(run.pid).children()) >= 2
    status, _, err = finished(run)
    assert status == 0, err
    assert contents(Warehouse(tmp_path / "dask")) == contents(warehouse)


def test_a_local_cluster_lets_no_stranger_in(prefect_api):
    from recommender.flows.cluster import dask_runner

    def listening():
        family = [psutil.Process(), *(set(psutil.Process().children()) - others)]
        return {one.laddr.port for member in family for one in member.net_connections() if one.status == "LISTEN"}

    others = set(psutil.Process().children())
    before = listening()
    with dask_runner(DaskSettings(workers=1)), ThreadPoolExecutor(8) as pool:
        ports = listening() - before
        assert len(ports) >= 3
        assert not any(pool.map(answers_a_stranger, ports))


def answers_a_stranger(port):
    """Whether one of the cluster's ports takes a Dask client with no key, or serves a page."""
    from distributed.comm import connect

    async def greet():
        await (await connect(f"tcp://127.0.0.1:{port}", timeout=1)).close()

    with suppress(httpx.HTTPError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False, timeout=1).is_success
    with suppress(OSError):
        asyncio.run(asyncio.wait_for(greet(), 2))
        return True
    return False


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_account_with_no_home_can_run(shell, api, tmp_path, example):
    places = {"HOME": os.devnull, "PREFECT_HOME": "", "TMPDIR": str(tmp_path)}
    status, _, err = finished(
        shell("run", example / "ratings.csv", "--models", "mean", PREFECT_API_URL=api.url, **places)
    )
    assert status == 0, err


def test_a_server_that_is_down_or_a_port_that_is_taken_is_named(shell, example, prefect_api):
    status, _, err = finished(
        shell("run", example / "ratings.csv", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    )
    assert status == 1
    assert "No Prefect server answers" in err
    status, _, err = finished(
        shell("run", example / "ratings.csv", PREFECT_API_URL=prefect_api, PREFECT_API_AUTH_STRING="a:b")
    )
    assert status == 1
    assert "set PREFECT_API_AUTH_STRING" in err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = finished(shell("serve", example / "ratings.csv", "--port", taken.getsockname()[1]))
    assert status == 1
    assert "Choose another with --port" in err
