"""The commands that start Prefect, as a user runs them."""

import os
import shutil
import signal
import socket
import time

import httpx
import psutil

from recommender.warehouse.layout import Warehouse


def finished(process):
    out, err = process.communicate(timeout=400)
    assert "Traceback" not in err, err
    return process.returncode, out, err


def search(api, kind, **filters):
    return httpx.post(f"{api}/{kind}/filter", json=filters, timeout=120, trust_env=False).raise_for_status().json()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_the_demo_needs_no_server_and_shows_in_a_later_one(shell, tmp_path, prefect_api):
    status, out, err = finished(shell("demo"))
    assert status == 0, err
    assert all(words in out for words in ("test RMSE", "predictor", "demo-warehouse/current", "The list for user"))
    assert "fit baseline" in err

    named = {"flow_runs": {"name": {"any_": [Warehouse(tmp_path / "demo-warehouse").current().name]}}}
    [flow_run], tasks = search(prefect_api, "flow_runs", **named), search(prefect_api, "task_runs", **named)
    assert {"ingest", "split", "fit als", "evaluate als", "choose", "check", "publish"} <= {t["name"] for t in tasks}
    assert {run["state_type"] for run in (flow_run, *tasks)} == {"COMPLETED"}
    artifacts = {artifact["type"]: artifact["data"] for artifact in search(prefect_api, "artifacts", **named)}
    assert artifacts["progress"] == 100
    assert "Leaderboard" in artifacts["markdown"]
    logs = search(prefect_api, "logs", logs={"flow_run_id": {"any_": [flow_run["id"]]}})
    assert any(line["message"].startswith("fit als: ") for line in logs)


def test_a_removed_run_leaves_no_user_ids_with_prefect(shell, prefect_api, warehouse, example):
    run = "run", example / "ratings.csv", "--models", "mean", "--set", "keep.good=1", "--set", "keep.days=0"
    assert finished(shell(*run, PREFECT_API_URL=prefect_api))[0] == 0
    [first] = search(prefect_api, "flow_runs", flow_runs={"name": {"any_": [warehouse.current().name]}})
    of_first = {"flow_run_id": {"any_": [first["id"]]}}

    def left():
        return [kind for kind in ("logs", "artifacts") if search(prefect_api, kind, **{kind: of_first})]

    assert left() == ["logs", "artifacts"]
    assert finished(shell(*run, PREFECT_API_URL=prefect_api))[0] == 0
    eventually(lambda: not left(), 20)


def test_two_dask_workers_give_the_same_tables(shell, prefect_api, warehouse, tmp_path, example, plain_run, contents):
    plain_run(warehouse, example / "ratings.csv", items=example / "items.csv", models=None, where="n_ratings > 20")
    options = "--items", example / "items.csv", "--where", "n_ratings > 20", "--set", "dask.workers=2"
    run = shell("run", example / "ratings.csv", *options, "--warehouse", "dask", PREFECT_API_URL=prefect_api)
    eventually(lambda: run.poll() is not None or len(psutil.Process(run.pid).children()) >= 2)
    assert run.poll() is None
    status, _, err = finished(run)
    assert status == 0, err
    assert contents(Warehouse(tmp_path / "dask")) == contents(warehouse)


def test_serve_publishes_a_new_file_and_holds_a_truncated_one(shell, warehouse, tmp_path, example, query):
    exports, port = tmp_path / "exports", free_port()
    exports.mkdir()
    shutil.copy(example / "ratings.csv", exports)
    header, *rows = (example / "ratings.csv").read_text().splitlines(keepends=True)
    api, options = f"http://127.0.0.1:{port}/api", ("exports", "--models", "baseline")

    def drop(name, lines):
        (tmp_path / name).write_text("".join([header, *lines]))
        (tmp_path / name).replace(exports / name)

    def scheduled_messages():
        runs = search(
            api, "flow_runs", flow_runs={"tags": {"all_": ["auto-scheduled"]}}, sort="EXPECTED_START_TIME_ASC"
        )
        return [(run["state_type"], run["state"]["message"]) for run in runs if run["end_time"]]

    serve = shell("serve", *options, "--port", port, "--cron", "* * * * * */5")
    assert "schedule" in serve.stdout.readline()
    assert httpx.get(f"http://127.0.0.1:{port}/ui-settings", trust_env=False).json()["api_url"] == "/api"
    eventually(warehouse.current_or_none)

    drop("today.csv", ["newcomer," + row.partition(",")[2] for row in rows[:3]])
    eventually(lambda: query(warehouse, "from recommendations where user_id = 'newcomer'"))
    good = warehouse.current()

    drop("ratings.csv", rows[:1_000])
    eventually(lambda: any("still held" in message for _, message in scheduled_messages()))
    failures = [message for state, message in scheduled_messages() if state == "FAILED"]
    assert all("The ratings fell by 67%" in message for message in failures)
    assert "Nothing has changed" not in failures[0]
    assert len(warehouse.runs()) == 3

    by_hand = shell("run", *options)
    while by_hand.poll() is None:
        assert not psutil.Process(by_hand.pid).children()  # it starts no server of its own
        time.sleep(0.2)
    status, _, err = finished(by_hand)
    assert (status, warehouse.current()) == (1, good)
    assert "recommender promote" in err

    family = psutil.Process(serve.pid).children(recursive=True)
    serve.terminate()
    assert finished(serve)[0] == 0
    eventually(lambda: not any(map(is_alive, family)), 10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_run_takes_its_temporary_server_with_it(shell, example):
    run = shell("run", example / "ratings.csv", "--models", "baseline")
    run.stderr.readline()
    [server] = psutil.Process(run.pid).children()
    os.kill(run.pid, signal.SIGKILL)
    eventually(lambda: not is_alive(server), 20)


def test_a_server_that_is_down_or_a_port_that_is_taken_is_named(shell, example):
    status, _, err = finished(
        shell("run", example / "ratings.csv", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    )
    assert status == 1
    assert "No Prefect server answers" in err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = finished(shell("serve", example / "ratings.csv", "--port", taken.getsockname()[1]))
    assert status == 1
    assert "Choose another with --port" in err
