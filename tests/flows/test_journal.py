"""Runs with no server up: they load no Prefect, and show in the UI of a later `serve`."""

import signal
import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import psutil
import pytest
from recommender.flows.backlog import RUNS_BEFORE_ANSWERING
from recommender.flows.journal import FOLDER

from recommender.warehouse.history import History
from recommender.warehouse.layout import Warehouse

STUCK = """
import sys, time, recommender

class Stuck(recommender.Model):
    def fit(self, context):
        print("stuck", file=sys.stderr, flush=True)
        time.sleep(600)
"""


@pytest.fixture(scope="module")
def past(module_shell, serve, example):
    """Runs that ended in every way, each in a warehouse named for that, and then a server."""
    folder = module_shell.folder
    header, *rows = (example / "ratings.csv").read_text().splitlines()
    (folder / "canary.csv").write_text("\n".join([header, *(f"canary-{row}" for row in rows), "canary-bad,1,oops"]))
    (folder / "slow.py").write_text(STUCK)

    def run(name, models, *options):
        return module_shell("run", "canary.csv", "--warehouse", name, "--models", models, *options)

    def stuck(name):
        process = run(name, "slow:Stuck")
        assert "stuck\n" in process.stderr
        assert not psutil.Process(process.pid).children()
        return process

    live = stuck("live")
    (killed := stuck("killed")).kill()
    killed.wait(120)
    assert run("failed", "mean", "--where", "cast('canary-cast' as integer) > 0").wait(300) == 1
    assert run("published", "baseline").wait(300) == 0
    journals = sorted((module_shell.home / FOLDER).iterdir())
    texts = [file.read_text() for file in journals]
    for number in range(RUNS_BEFORE_ANSWERING):  # older ones, with the last line cut short
        older = texts[-2].replace("/failed", "/older")[:-9]
        (module_shell.home / FOLDER / f"0_{number:032}.jsonl").write_text(older)
    (module_shell.home / FOLDER / f"0_{'f' * 32}.jsonl").write_text('[0, "end", []]\n')
    before = datetime.now(UTC)
    served = serve(module_shell, "canary.csv", "--cron", "0 0 29 2 *")

    def shown(name):
        return served.api.runs(Warehouse(folder / name))

    def tasks(run):
        return served.api.search("task_runs", flow_runs={"id": {"any_": [run["id"]]}}, sort="EXPECTED_START_TIME_ASC")

    yield SimpleNamespace(api=served.api, shown=shown, tasks=tasks, before=before, live=live, texts=texts)
    served.terminate()
    served.wait(120)


def test_a_published_run_has_its_tasks_times_log_and_report(past, module_shell, query):
    warehouse = Warehouse(module_shell.folder / "published")
    [run] = past.shown("published")
    assert (run["name"], run["state_type"]) == (warehouse.current().name, "COMPLETED")
    assert run["state"]["message"].startswith("Lists: baseline (NDCG")
    assert run["parameters"]["settings"] == {"models": ["baseline"]}
    [attempt], (start, end) = History(warehouse).attempts, (run["start_time"], run["end_time"])
    assert datetime.fromisoformat(start) < attempt.started_at < datetime.fromisoformat(end) < past.before

    stages, tasks = dict(query(warehouse, "select stage, seconds from stages")), past.tasks(run)
    assert [task["name"] for task in tasks] == [*stages, "publish"]
    assert {task["state_type"] for task in tasks} == {"COMPLETED"}
    assert stages["ingest"] <= tasks[0]["total_run_time"] < run["total_run_time"]
    assert any(line.startswith("fit baseline: ") for line in past.api.log(run))
    report = past.api("GET", "artifacts/report/latest")
    assert (report["flow_run_id"], "Leaderboard" in report["data"]) == (run["id"], True)


@pytest.mark.parametrize(
    ("name", "state", "words", "step"),
    [
        ("failed", "FAILED", "Failed in ingest", "ingest"),
        ("killed", "CRASHED", "was killed", "fit Stuck"),
    ],
)
def test_any_other_end_is_shown_with_its_step(past, name, state, words, step):
    [run] = past.shown(name)
    assert (run["state_type"], words in run["state"]["message"]) == (state, True)
    last = past.tasks(run)[-1]
    assert (last["name"], last["state_type"]) == (step, state)


def test_the_rest_follow_and_one_under_way_waits_for_its_end(past, module_shell, eventually):
    eventually(lambda: len(list((module_shell.home / FOLDER).glob("*.jsonl"))) == 1, 60)
    assert [run["state_type"] for run in past.shown("older")] == ["CRASHED"] * RUNS_BEFORE_ANSWERING
    assert not past.shown("live")
    past.live.terminate()
    assert past.live.wait(120) == -signal.SIGTERM
    assert not list(Warehouse(module_shell.folder / "live").work_folder.iterdir())
    [run] = eventually(lambda: past.shown("live"), 60)
    assert "interrupted" in run["state"]["message"]


def test_no_user_is_in_a_journal(past):
    assert len(past.texts) == 4
    assert not any("canary" in text for text in past.texts)


def test_prefect_is_not_even_loaded(tmp_path, example):
    code = (
        "import sys; from recommender.flows.cli.main import main; print(main(sys.argv[1:]), 'prefect' in sys.modules)"
    )
    command = [sys.executable, "-c", code, "run", example / "ratings.csv", "--models", "mean"]
    said = subprocess.check_output(command, cwd=tmp_path, env={"PREFECT_HOME": str(tmp_path)}, text=True)
    assert said.endswith("0 False\n")
