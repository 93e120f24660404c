"""Prefect is told nothing about any user, and what version 0.1 told it can be erased."""

import base64
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from recommender.flows.parameters import completed, shown

from recommender.errors import RecommenderError
from recommender.pipeline.config import load_settings

# A profile that asks Prefect to keep all that it can.
EAGER = {
    "PREFECT_LOGGING_LEVEL": "DEBUG",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "recommender",
    "PREFECT_LOGGING_LOG_PRINTS": "true",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "true",
    "PREFECT_TASKS_DEFAULT_RETRIES": "2",
    "PREFECT_FLOWS_DEFAULT_RETRIES": "2",
}
# Loaded by every process, Dask's workers too: a fit that logs, prints and fails with a user's id.
LEAKY_FIT = """
import logging
from recommender.models.baselines.baseline import Baseline

def fit(self, context):
    user = self.train.users.text[0].as_py()
    logging.getLogger("recommender").warning(user)
    print(user)
    raise KeyError(user)

Baseline.fit = fit
"""
# What version 0.1 sent, from a run that retention has since deleted, one that is kept and one that failed.
RELEASED = """
import logging
from prefect import flow, get_client, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.logging.handlers import APILogHandler, APILogWorker
from recommender.errors import RecommenderError

logging.getLogger("recommender").addHandler(APILogHandler())

@task
def ingest(fails):
    logging.getLogger("recommender").warning("Rejected: old-user-1")
    if fails:
        raise RecommenderError("Line 7: old-user-2")

@flow(name="recommender")
def pipeline(warehouse, fails=False):
    ingest(fails)
    create_markdown_artifact("# Recommendation report\\n" + "old-user-3 " * 2000 + "## Rejected rows", key="report")

@flow(name="recommender")
def namesake():
    get_run_logger().info("the operator's own line")

removed = pipeline("w", return_state=True)
APILogWorker.drain_all(timeout=60)
get_client(sync_client=True).delete_flow_run(removed.state_details.flow_run_id)
pipeline("w")
pipeline("w", fails=True, return_state=True)
namesake()
"""
ERASE = "from recommender.flows.records import erase_released_records; print(*erase_released_records())"


def holding(home, text):
    """The files that hold `text`, in the clear or, as charts and pickles do, in base64."""

    def holds(content):
        coded = re.findall(rb"base64,([\w+/]+)", content) or re.findall(rb"^gA[\w+/\n]+", content)
        return any(
            text in part for part in (content, *(base64.b64decode(one + b"==") for one in coded if len(one) % 4 != 1))
        )

    return [file.name for file in home.rglob("*") if file.is_file() and holds(file.read_bytes())]


def test_no_user_reaches_prefect_from_a_run_that_publishes_or_fails(shell, api, warehouse, example, eventually):
    header, *rows = (example / "ratings.csv").read_text().splitlines()
    ratings = shell.folder / "canary-file.csv"
    ratings.write_text("\n".join([header, *(f"canary-{row}" for row in rows), "canary-bad,1,oops"]))

    def run(*options, **environment):
        process = shell(
            "run", ratings, "--models", "baseline", *options, PREFECT_API_URL=api.url, **EAGER | environment
        )
        return process.communicate(timeout=400)[1], process.returncode

    assert run("--where", "item_id <> 'canary-where'")[1] == 0
    assert "canary-bad" in (warehouse.current() / "report.html").read_text()

    err, status = run("--where", "cast('canary-cast' as integer) > 0")
    assert (status, err.count("Error: The condition"), "IndexError" in err) == (1, 1, False)

    (shell.folder / "leaky").mkdir()
    (shell.folder / "leaky/sitecustomize.py").write_text(
        (shell.folder / "guard/sitecustomize.py").read_text() + LEAKY_FIT
    )
    err, status = run("--set", "dask.workers=1", PYTHONPATH=str(shell.folder / "leaky"))
    assert (status, "KeyError: 'canary-" in err) == (1, True), err

    published, refused, broken = api.runs(warehouse)
    assert refused["state"]["message"].startswith("Failed in ingest") and refused["run_count"] == 1
    assert broken["state"]["message"].startswith("Failed in fit baseline")
    assert any(line.startswith("fit baseline: ") for line in api.log(published))
    ended = {"event": {"name": ["prefect.flow-run.Failed"]}, "resource": {"id": [f"prefect.flow-run.{broken['id']}"]}}
    eventually(lambda: api.search("events", filter=ended)["events"])
    assert holding(shell.home, b"Leaderboard")
    assert holding(shell.home, b"canary") == []


def test_parameters_hold_no_text_and_the_form_may_leave_it_empty():
    flags = {"sources": ["/ann.csv"], "where": "title <> 'ann'", "top": 3, "models": "als", "split": "random"}
    own = load_settings(None, flags | {"reading": {"user_col": "ann"}}, ["als.factors=[4, 8]"])
    assert shown(own) == {"top": 3, "models": ["als"], "split": "random", "als": {"factors": [4, 8]}}
    form = shown(own) | {"top": 5, "sources": [], "where": None, "reading": {"user_col": ""}}
    assert completed(form, own) == own.model_copy(update={"top": 5})
    assert completed(form | {"sources": ["/other.csv"]}, own).sources == ["/other.csv"]
    with pytest.raises(RecommenderError, match="top"):
        completed(form | {"top": 0}, own)


def test_what_the_last_release_sent_is_erased_and_nothing_else(api, tmp_path, prefect_home, eventually):
    def python(code, **environment):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API")}
        command, environment = [sys.executable, "-c", code], kept | {"PREFECT_HOME": str(home)} | environment
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

    def lines():
        return [line["message"] for line in api.search("logs", sort="TIMESTAMP_DESC")]

    home, server = tmp_path / "home", {"PREFECT_API_URL": api.url, "PREFECT_API_AUTH_STRING": ":".join(api.auth)}
    home.mkdir()
    python(RELEASED, **server)
    eventually(lambda: "old-user-2" in str(api.search("events", filter={"event": {"prefix": ["prefect.flow-run.F"]}})))
    (home / "recommender-server.log").write_text("old-user-4")

    assert len(holding(home, b"old-user")) == 2  # the log, and the stored error

    # A server has the file open. Deleted rows lie in its free pages and its write-ahead log.
    with (
        closing(sqlite3.connect(home / "prefect.db")) as left,
        closing(sqlite3.connect(prefect_home / "recommender.db")) as live,
    ):
        left.execute("pragma journal_mode = wal")
        live.backup(left)
        left.executescript(
            "pragma secure_delete = off; update alembic_version set version_num = 'later';"
            "create table freed as select 'old-user-5' from log, flow_run; drop table freed"
        )
        of_others = "select id from flow_run where parameters not like '%\"w\"%' order by id"
        others = left.execute(of_others).fetchall()
        assert left.execute("select 1 from events where payload like '%old-user-3%'").fetchall()
        assert python(ERASE) == "\n"
        assert holding(home, b"old-user") == []
        assert left.execute("select id from flow_run order by id").fetchall() == others
        assert left.execute("select * from alembic_version").fetchall() == [("later",)]
        assert holding(home, b"the operator's own line")

    assert "cannot delete events" in python(ERASE, **server)
    eventually(lambda: "old-user" not in str(lines()))
    assert "old-user" not in str(api.search("flow_runs") + api.search("artifacts"))
    assert "the operator's own line" in lines()
