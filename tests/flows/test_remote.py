"""Databases and buckets through the commands, from the source to the export."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from loopback_servers import PASSWORD, S3_KEY, S3_SECRET
from recommender.flows.cli.main import main

import recommender
from recommender.errors import RecommenderError
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.warehouse.layout import Warehouse

USER = "customer-0007"
QUICK = {"models": "baseline"}


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("recommender.flows.records.erase_released_records", list)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


@pytest.fixture(scope="module")
def ratings(example):
    frame = pd.read_csv(example / "ratings.csv")
    return frame.assign(user_id=frame.user_id.map("customer-{:04}".format))


@pytest.fixture
def shop(database, ratings, example):
    database.load("reviews", pa.Table.from_pandas(ratings))
    database.load("products", pa.Table.from_pandas(pd.read_csv(example / "items.csv")))
    database.run("alter table reviews alter rating type numeric(3, 1), alter item_id type numeric")
    return database


@pytest.fixture
def command(warehouse, capsys):
    def run(*words):
        capsys.readouterr()
        status = main([*map(str, words), "--warehouse", str(warehouse.root)])
        return status, "".join(capsys.readouterr())

    return run


def repeat(warehouse, *sources, **flags):
    with start_run(warehouse, load_settings(None, {"sources": sources} | QUICK | flags)) as run:
        return repeat_if_unchanged(run)


def holding(folder, text):
    def content(file):
        return file.read_bytes() + (str(pq.read_table(file).to_pydict()).encode() if file.suffix == ".parquet" else b"")

    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in content(path)]


def exported_run(folder):
    return json.loads((folder / "current.json").read_bytes())["run_id"]


def test_a_query_gives_the_run_that_its_csv_does(shop, ratings, example, plain_run, contents, warehouse, tmp_path):
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    plain_run(
        from_files := Warehouse(tmp_path / "files"), tmp_path / "ratings.csv", items=example / "items.csv", **QUICK
    )
    queries = {"query": "select * from reviews order by random()", "items_query": "table products"}
    plain_run(warehouse, shop.url, **queries, **QUICK)
    found, expected = contents(warehouse), contents(from_files)
    assert [name for name in expected if found[name] != expected[name]] == ["sources"]
    assert found["sources"].select(["path", "role"]).to_pylist() == [
        {"path": shop.public, "role": role} for role in ("ratings", "items")
    ]
    assert holding(warehouse.runs_folder, "/fetched/") == holding(warehouse.root, PASSWORD) == []

    assert repeat(warehouse, shop.url, **queries).is_repeat
    shop.run(f"update reviews set rating = 6 - rating where user_id = '{USER}'")
    assert repeat(warehouse, shop.url, **queries) is None


def test_serve_uses_typed_secrets_and_tells_nobody(shop, bucket, example, shell, serve, warehouse, eventually):
    bucket.put("items.csv", (example / "items.csv").read_bytes())
    signed = bucket.system.url(f"{bucket.name}/items.csv")
    home, lake = shell.folder / "home", f"s3://{S3_KEY}:{S3_SECRET}@{bucket.name}/lists"
    environment = bucket.environment | {"AWS_SECRET_ACCESS_KEY": "wrong", "PREFECT_HOME": str(home)}
    options = ("--query", "table reviews", "--items", signed, "--export", shop.url, "--export", lake)
    served = serve(shell, shop.url, *options, "--models", "mean", "--cron", "0 0 1 1 *", **environment)
    [deployment] = served.api.search("deployments")
    # With a changed setting, as from the UI's form.
    asked = served.api("POST", f"deployments/{deployment['id']}/create_flow_run", parameters={"settings": {"top": 3}})
    ended = eventually(lambda: (run := served.api("GET", f"flow_runs/{asked['id']}"))["end_time"] and run)
    served.send_signal(signal.SIGINT)
    printed = "".join(served.communicate(timeout=120))
    assert ended["state_type"] == "COMPLETED", printed
    assert shop.rows("select max(rank), count(*) from recommendations") == [(3, 360)]
    assert json.loads(bucket.get("lists/current.json"))["run_id"] == warehouse.current().name
    assert signed.partition("?")[0] in (warehouse.current() / "report.html").read_text()
    for secret in (PASSWORD, S3_SECRET, signed.rpartition("=")[2]):
        assert secret not in printed
        assert holding(home, secret) == holding(warehouse.root, secret) == []


def test_a_failed_export_fails_the_command_alarms_and_is_retried(shop, prefect_api, command, warehouse, monkeypatch):
    shop.run("create table items (mine text)")
    run = ("run", shop.url, "--query", "table reviews", "--models", "mean", "--export", shop.url)
    status, said = command(*run, "--table", "items", "--table", "popular_items")
    assert (status, "Published run" in said, f"The export to {shop.public} failed" in said) == (1, True, True)
    status, said = command("status")
    assert (status, "named items that no export made" in said) == (1, True)
    shop.run("drop table items")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    outcome = repeat(warehouse, shop.url, query="table reviews", models="mean")
    assert (outcome.is_repeat, outcome.failed_exports, command("status")[0]) == (True, [], 0)
    assert shop.rows("select count(*) from popular_items") == [(60,)]


def test_a_held_run_is_exported_only_once_it_is_promoted(ratings, plain_run, command, warehouse, tmp_path):
    (data := tmp_path / "data").mkdir()
    ratings.to_csv(data / "ratings.csv", index=False)
    out, other = data / "out", tmp_path / "other"  # one among the sources, which must not be read as ratings
    first = plain_run(warehouse, data, export=out, **QUICK)
    ratings[:600].to_csv(data / "ratings.csv", index=False)
    held = plain_run(warehouse, data, export=[out, other], **QUICK)
    assert held.held and repeat(warehouse, data, export=[out, other]).held
    assert (exported_run(out), other.exists()) == (first.run_id, False)
    for run in (held, first):
        assert command("promote", run.run_id)[0] == 0
        assert exported_run(out) == exported_run(other) == run.run_id

    shutil.rmtree(other)
    other.touch()
    status, said = command("promote", held.run_id)
    assert (status, f"The export to {other} failed" in said, exported_run(out)) == (1, True, held.run_id)
    assert command("export", other, "--stop")[0] == command("export")[0] == command("status")[0] == 0


def test_forget_reaches_copies_and_exports_and_no_fetch_undoes_it(
    bucket, database, ratings, plain_run, command, warehouse, tmp_path, monkeypatch
):
    bucket.put("logs/ratings.csv", ratings.to_csv(index=False))
    plain_run(warehouse, f"{bucket.url}/logs", export=tmp_path / "out", **QUICK)
    assert command("export", database.url)[0] == 0
    assert holding(warehouse.root / ".fetched", USER) and holding(tmp_path / "out", USER)

    status, said = command("forget", USER)  # without the database's password
    assert (status, f"The export to {database.public} failed" in said) == (1, True)
    assert "may still hold a forgotten user" in command("status")[1]
    assert holding(tmp_path, USER) == []
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert plain_run(warehouse, f"{bucket.url}/logs", **QUICK).failed_exports == []
    assert holding(tmp_path, USER) == []
    users = {user for (user,) in database.rows("select user_id from recommendations")}
    assert users == set(ratings.user_id) - {USER}


def test_forgetting_the_last_user_empties_the_exports(ratings, plain_run, command, warehouse, tmp_path):
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    plain_run(warehouse, tmp_path / "ratings.csv", export=tmp_path / "out", **QUICK)
    assert command("forget", *set(ratings.user_id))[0] == 0
    assert holding(tmp_path / "out", "customer-") == []


def test_a_dropped_user_is_in_no_copy_and_a_source_is_as_old_as_its_server_says(
    web, ratings, plain_run, command, warehouse
):
    (web.folder / "ratings.csv").write_text(ratings.to_csv(index=False) + "ann,1,lots,1\n")
    (web.folder / "drop.csv").write_text(f"user_id\n{USER}\n")
    os.utime(web.folder / "ratings.csv", (1e9, 1e9))
    plain_run(warehouse, f"{web.url}/ratings.csv?token=SECRET", exclude=f"{web.url}/drop.csv", **QUICK)
    assert holding(warehouse.root, USER) == holding(warehouse.root, "SECRET") == []
    assert pq.read_table(warehouse.current() / "rejected_rows.parquet")["path"].to_pylist() == [
        f"{web.url}/ratings.csv"
    ]
    status, said = command("status", "--max-age", "1d")
    assert (status, "2001-09-09" in said) == (1, True)


def test_preview_and_python_read_urls_and_name_them_in_errors(shop, web, ratings, command, tmp_path, monkeypatch):
    (web.folder / "ratings.csv").write_text(ratings.to_csv(index=False))
    shutil.make_archive(web.folder / "data", "zip", web.folder, "ratings.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((web.folder / "data.zip").read_bytes())))
    sources = [(shop.url, "--query", "table reviews"), (f"{web.url}/data.zip/ratings.csv",), ("-",)]
    for source, name in zip(sources, (f"{shop.public}: a query", web.url, "standard input"), strict=True):
        status, said = command("preview", *source)
        assert (status, said.startswith(name), "3,000 ratings by 120 users" in said) == (0, True, True)
    read = recommender.read_ratings(shop.url, query="table reviews", items_query="table products")
    assert (len(read), len(read.item_attributes)) == (3_000, 60)
    with pytest.raises(RecommenderError, match=f"^{web.url}/ratings.csv: Unknown column"):
        recommender.read_events(f"{web.url}/ratings.csv?token=SECRET", user_col="nobody")
    assert list((tmp_path / "tmp").iterdir()) == []
    assert PASSWORD not in command("run", shop.url, "--set", shop.url)[1]


def test_a_killed_preview_leaves_no_rows_behind(tmp_path, eventually):
    command = [Path(sys.executable).with_name("recommender"), "preview", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    ) as process:
        eventually(lambda: list(tmp_path.rglob("standard-input")))
        process.kill()
    eventually(lambda: not list((tmp_path / "tmp").glob("*/standard-input")), 30)


def test_a_sqlite_path_in_a_settings_file_starts_from_its_folder(tmp_path):
    (tmp_path / "recommender.toml").write_text('sources = "sqlite:///shop.db"\nquery = "q"\nexport = "out"')
    settings = load_settings(tmp_path / "recommender.toml", {})
    assert (settings.sources, settings.export) == ([f"sqlite:///{tmp_path}/shop.db"], [str(tmp_path / "out")])
