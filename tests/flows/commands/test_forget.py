"""`recommender forget`, and every way in which a user might come back."""

import json
import multiprocessing
import os
import shutil
import signal
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from recommender.flows.cli.main import main
from recommender.flows.home import SERVER_LOG

from recommender import generation
from recommender.errors import RecommenderError
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.warehouse.layout import Warehouse

USER, OTHER, ONLY_TESTED = "customer-0007", "customer-0042", "customer-9999"
EMAIL = "seven@example.com"


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """The command clears the temporary folder and Prefect's home. In this process, Prefect's may be someone's own."""
    monkeypatch.setattr("recommender.flows.records.erase_released_records", list)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


def command(warehouse, *words):
    return main([*words, "--warehouse", str(warehouse.root)])


def content(file):
    """The file's bytes and, where those are compressed, its values."""
    if file.suffix == ".parquet":
        return file.read_bytes() + str(pq.read_table(file).to_pydict()).encode()
    if file.name == "store.duckdb":
        with duckdb.connect(file, read_only=True) as store:
            tables = [store.table(name).to_arrow_table().to_pydict() for (name,) in store.sql("show tables").fetchall()]
        return file.read_bytes() + str(tables).encode()
    return file.read_bytes()


def naming(warehouse, text=USER):
    return {path.name for path in warehouse.root.rglob("*") if path.is_file() and text.encode() in content(path)}


def listed(warehouse):
    return set(pq.read_table(warehouse.current() / "recommendations.parquet")["user_id"].to_pylist())


@pytest.fixture(scope="module")
def made(tmp_path_factory, example, plain_run):
    """Two runs and a held one, which name the user as a rater, a listed user, a tested one and in a rejected row."""
    folder = tmp_path_factory.mktemp("made")
    ratings = pd.read_csv(example / "ratings.csv")
    ratings["user_id"] = ratings.user_id.map("customer-{:04}".format)
    test = pd.concat([ratings[::10], ratings.head(3).assign(user_id=ONLY_TESTED)])
    test.to_csv(folder / "test.csv", index=False)
    (folder / "users.csv").write_text(f"user_id,email\n{USER},{EMAIL}\n{OTHER},b@example.com\nnewcomer,c@example.com\n")
    (folder / "bought.csv").write_text(f"user_id,item_id\n{USER},3\n{OTHER},4\n")
    warehouse, source = Warehouse(folder / "warehouse"), folder / "ratings.csv"
    flags = {name: folder / f"{name}.csv" for name in ("users", "test")} | {"items": example / "items.csv"}
    flags |= {"exclude": folder / "bought.csv", "where": "item_id <> '5'", "top": 4}
    for rows in (ratings.head(2_900), ratings, ratings.head(1_400)):
        source.write_text(f"{rows.to_csv(index=False)}{USER},9,4,1600000000,one too many\n")
        plain_run(warehouse, source, **flags)
    source.write_text(f"{ratings.to_csv(index=False)}{USER},9,4,1600000000,one too many\n")
    return folder, flags


@pytest.fixture
def warehouse(made, tmp_path):
    return Warehouse(shutil.copytree(made[0] / "warehouse", tmp_path / "warehouse", symlinks=True))


@pytest.fixture
def run_again(made, warehouse, plain_run):
    return lambda: plain_run(warehouse, made[0] / "ratings.csv", **made[1])


def test_nothing_holds_them_afterwards_and_no_run_brings_them_back(
    made, warehouse, run_again, contents, tmp_path, shell
):
    debris = warehouse.work_folder / "20270101-000000-abcd" / "rows.csv"
    scratch, foreign = (tmp_path / "tmp" / name / "content" for name in ("recommender-k3_x9a2b", "recommender-mine"))
    server_log = tmp_path / "prefect" / SERVER_LOG
    for file in (scratch, foreign, server_log):
        file.parent.mkdir()
        file.write_text(USER)
    with pytest.raises(RecommenderError), start_run(warehouse, load_settings(None, {"sources": "x"})):
        raise RecommenderError(f"Line 3 is bad: {USER},1")
    debris.parent.mkdir()
    debris.write_text(USER)
    everyone, old_runs = listed(warehouse), warehouse.runs()
    assert {"store.duckdb", "attempts.json", "rejected_rows.parquet", "users.arrow"} <= naming(warehouse)

    away = made[0].rename(made[0].with_name("away"))
    try:
        forgetting = shell(
            "forget", USER, ONLY_TESTED, TMPDIR=str(tmp_path / "tmp"), PREFECT_HOME=str(server_log.parent)
        )
        out, err = forgetting.communicate(timeout=300)
    finally:
        away.rename(made[0])
    assert forgetting.returncode == 0, err
    assert "Removed 3 runs" in out
    assert naming(warehouse) | naming(warehouse, ONLY_TESTED) | naming(warehouse, EMAIL) == set()
    assert (scratch.parent.exists(), foreign.exists(), server_log.read_text()) == (False, True, "")
    assert listed(warehouse) == everyone - {USER}
    assert len(pq.read_table(warehouse.history_folder / "runs.parquet")) == 4
    assert command(warehouse, "promote", old_runs[0].name) == 1

    rebuilt = contents(warehouse)
    assert run_again().held is None
    assert naming(warehouse) | naming(warehouse, ONLY_TESTED) | naming(warehouse, EMAIL) == set()
    for table in ("ratings", "users", "items", "excluded_pairs", "test_predictions", "recommendations"):
        assert contents(warehouse)[table] == rebuilt[table], table


def test_a_warehouse_of_format_1_forgets_too(format_1, query):
    warehouse = Warehouse(format_1 / "warehouse")
    everyone, ratings = listed(warehouse), pq.read_table(warehouse.current() / "ratings.parquet").to_pylist()
    assert command(warehouse, "forget", USER) == 0
    assert naming(warehouse) == set()
    assert listed(warehouse) == everyone - {USER}
    others = [row for row in ratings if row["user_id"] != USER]
    assert pq.read_table(warehouse.current() / "ratings.parquet").to_pylist() == others
    assert query(warehouse, "select count(distinct run_id) from ranking_history") == [(4,)]


def test_a_log_of_events_forgets_too(tmp_path, plain_run, contents, capsys):
    rows = generation.events(80, 50, 2_000, seed=1).rows.to_pandas().astype({"user_id": int, "event": str})
    rows["user_id"] = rows.user_id.map("customer-{:04}".format)
    rows.loc[rows.user_id == OTHER, "event"] = "view"
    rows.to_csv(tmp_path / "log.csv", index=False)
    warehouse = Warehouse(tmp_path / "log")
    plain_run(warehouse, tmp_path / "log.csv", models="ease", weights={"view": 0})
    everyone = listed(warehouse)
    assert command(warehouse, "forget", USER) == command(warehouse, "status") == 0
    assert naming(warehouse) == set()
    assert OTHER in listed(warehouse) == everyone - {USER}
    headings = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("run_id")).split()
    assert headings == ["run_id", "current", "status", "kept", "n_events", "ranker", "ndcg"]


def sheet(rows):
    return rows.pivot(index="user_id", columns="item_id", values="rating").rename(columns="film {}".format)


FORMS = {
    "users-in-rows.csv": lambda rows, file: sheet(rows).to_csv(file),
    "items-in-rows.csv": lambda rows, file: sheet(rows).T.to_csv(file),
    "ratings.jsonl": lambda rows, file: rows.to_json(file, orient="records", lines=True),
    "ratings.parquet": lambda rows, file: rows.astype({"user_id": "category"}).to_parquet(file),
}


@pytest.mark.parametrize("name", FORMS)
def test_they_stay_out_whatever_the_form_of_the_source(tmp_path, plain_run, name):
    rows = generation.planted(30, 12, 200, seed=1).rows.to_pandas().drop(columns="rated_at")
    rows = rows.assign(user_id=(rows.user_id.astype(int) + 6).map("customer-{:04}".format))  # so USER comes first
    FORMS[name](rows.astype({"item_id": str}), tmp_path / name)
    warehouse = Warehouse(tmp_path / "place")
    plain_run(warehouse, tmp_path / name, models="baseline")
    everyone = listed(warehouse)
    assert naming(warehouse)
    assert command(warehouse, "forget", USER) == 0
    plain_run(warehouse, tmp_path / name, models="baseline")
    assert naming(warehouse) == set()
    assert listed(warehouse) == everyone - {USER}


def test_a_numbered_respondent_is_forgotten_in_their_own_sheet_alone(tmp_path, plain_run):
    sheets = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for seed, file in enumerate(sheets):
        sheet(generation.planted(10, 8, 50, seed).rows.to_pandas().astype({"item_id": str})).to_csv(file, index=False)
    warehouse, user = Warehouse(tmp_path / "place"), "monday.csv:3"
    plain_run(warehouse, tmp_path / "*day.csv", models="baseline")
    everyone = listed(warehouse)
    assert {user, "tuesday.csv:3"} <= everyone
    assert command(warehouse, "forget", user) == 0
    plain_run(warehouse, tmp_path / "*day.csv", models="baseline")
    assert listed(warehouse) == everyone - {user}
    assert naming(warehouse, user) == set()


def test_a_held_run_that_has_them_as_an_item_is_removed(tmp_path, plain_run):
    rows = generation.planted(60, 40, 1_100, seed=1).rows.to_pandas()
    rows["user_id"] = rows.user_id.astype(int).map("customer-{:04}".format)
    warehouse = Warehouse(tmp_path / "place")
    for night in (rows, rows.rename(columns={"user_id": "item_id", "item_id": "user_id"})):
        night.to_csv(tmp_path / "ratings.csv", index=False)
        outcome = plain_run(warehouse, tmp_path / "ratings.csv", models="baseline")
    assert "seem swapped" in outcome.held
    assert command(warehouse, "forget", USER) == 0
    assert naming(warehouse) == set()


@pytest.mark.parametrize(
    ("spelling", "share"), [("customer-{:04}", 1), ("customer-{:04}", 0.2), ("{}", 1)], ids=["all", "some", "numbers"]
)
def test_a_later_export_with_swapped_columns_does_not_bring_them_back(tmp_path, plain_run, spelling, share):
    rows = generation.planted(60, 40, 1_100, seed=1).rows.to_pandas()
    rows["user_id"], user = rows.user_id.astype(int).map(spelling.format), spelling.format(7)
    warehouse, source = Warehouse(tmp_path / "place"), tmp_path / "ratings.csv"
    rows.to_csv(source, index=False)
    plain_run(warehouse, source, models="baseline")
    assert command(warehouse, "forget", user) == 0
    assert plain_run(warehouse, source, models="baseline").held is None  # item 7 is another thing than user 7
    runs, is_swapped = warehouse.runs(), rows.user_id.isin(map(spelling.format, range(round(share * 61))))
    swapped = rows[is_swapped].rename(columns={"user_id": "item_id", "item_id": "user_id"})
    pd.concat([swapped, rows[~is_swapped]]).to_csv(source, index=False)
    with pytest.raises(RecommenderError, match="forgotten user back as an item"):
        plain_run(warehouse, source, models="baseline", force=True)
    assert (warehouse.runs(), warehouse.store.exists(), naming(warehouse)) == (runs, False, set())


def test_exports_are_rewritten_though_the_history_was_deleted(warehouse, tmp_path):
    assert command(warehouse, "export", str(tmp_path / "out")) == 0
    assert naming(Warehouse(tmp_path / "out"))
    shutil.rmtree(warehouse.history_folder)
    assert command(warehouse, "forget", USER) == 0
    assert naming(Warehouse(tmp_path / "out")) == set()


@pytest.mark.parametrize("user", ["customer-none", "O'Neil, Ann"])
def test_an_error_that_quotes_them_later_is_kept_without_their_id(warehouse, tmp_path, plain_run, capsys, user):
    assert command(warehouse, "forget", user) == 0
    good = "".join(f"someone,{item},{item % 5 + 1}\n" for item in range(20))
    (tmp_path / "bad.csv").write_text(f'user_id,item_id,rating\n{good}"{user}",1,oops\n{OTHER},1,oops\n')
    with pytest.raises(RecommenderError, match=user):
        plain_run(warehouse, tmp_path / "bad.csv")
    assert naming(warehouse, user) == set()
    assert command(warehouse, "status") == 1
    assert f"{OTHER},1,oops" in "".join(capsys.readouterr())


def test_a_rollback_and_an_alarm_outlast_a_forget(made, warehouse, run_again):
    def is_unchanged():
        settings = load_settings(None, {"sources": made[0] / "ratings.csv", "models": "als,baseline"} | made[1])
        with start_run(warehouse, settings) as run:
            return repeat_if_unchanged(run) is not None

    assert command(warehouse, "forget", USER) == 0
    assert command(warehouse, "status") == 1  # the last export is still held back
    earlier = warehouse.current().name
    run_again()
    assert command(warehouse, "promote", earlier) == command(warehouse, "forget", OTHER) == 0
    assert json.loads((warehouse.current() / "run.json").read_text())["attempt"]["rebuilt_from"] == earlier
    assert is_unchanged()
    assert naming(warehouse) | naming(warehouse, OTHER) == set()


def test_trouble_with_prefect_is_told_and_stops_nothing(warehouse, monkeypatch, capsys):
    def busy():
        raise RecommenderError("prefect.db is in use.")

    monkeypatch.setattr("recommender.flows.records.erase_released_records", busy)
    assert command(warehouse, "forget", USER) == 1
    assert "prefect.db is in use." in capsys.readouterr().err
    assert naming(warehouse) == set()


def test_an_id_that_no_run_holds_costs_no_run(warehouse, capsys):
    runs = warehouse.runs()
    assert command(warehouse, "forget", "customer-07") == 0
    assert "No kept run held them" in capsys.readouterr().out
    assert warehouse.runs() == runs


@pytest.mark.parametrize(
    ("fatal", "next_writer"),
    [
        ("recommender.warehouse.traces.erase_store", "run"),
        ("recommender.pipeline.finishing.check", "repair"),
        ("recommender.warehouse.retention._remove_listed_files", "promote"),
    ],
)
def test_a_forget_that_is_killed_is_finished_by_the_next_writer(warehouse, run_again, capsys, fatal, next_writer):
    def forget_and_die():
        pytest.MonkeyPatch().setattr(fatal, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        command(warehouse, "forget", USER)

    everyone = listed(warehouse)
    victim = multiprocessing.get_context("fork").Process(target=forget_and_die)
    victim.start()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL
    assert naming(warehouse)
    assert command(warehouse, "status") == 1
    assert "A `forget` is unfinished" in capsys.readouterr().err

    if next_writer == "run":
        run_again()
    else:
        assert command(warehouse, next_writer, *[warehouse.current().name] * (next_writer == "promote")) == 0
    assert naming(warehouse) == set()
    assert listed(warehouse) == everyone - {USER}
    command(warehouse, "status")
    assert not {"unfinished,", "failed."} & set(capsys.readouterr().err.split())


def test_damaged_runs_are_removed_and_the_newest_whole_one_is_rebuilt(warehouse):
    first, current, held = sorted(warehouse.runs(), key=lambda run: (run / "run.json").stat().st_mtime_ns)
    (current / "models/ratings/users.arrow").write_text(USER)
    (held / "run.json").unlink()
    assert command(warehouse, "forget", USER) == 0
    assert naming(warehouse) == set()
    assert json.loads((warehouse.current() / "run.json").read_text())["attempt"]["rebuilt_from"] == first.name


def test_where_nothing_can_be_rebuilt_the_next_run_finishes(warehouse, run_again, capsys):
    for run in warehouse.runs():
        (run / "run.json").write_text("{")
    assert command(warehouse, "forget", USER) == 1
    assert "too damaged" in capsys.readouterr().err
    run_again()
    assert naming(warehouse) == set()
    assert command(warehouse, "status") == 0


def test_the_record_is_never_lost_in_silence(made, warehouse, run_again, capsys):
    assert command(warehouse, "forget", USER) == 0
    record, copy = warehouse.root / "forgotten.json", warehouse.history_folder / "forgotten.json"
    sound = record.read_text()
    record.write_text(json.dumps(json.loads(sound) | {"hashes": []}))
    command(warehouse, "status")
    assert "forgotten.json is damaged" in capsys.readouterr().err
    assert command(warehouse, "repair") == 0
    assert record.read_text() == sound

    restored = shutil.copytree(
        min((made[0] / "warehouse/runs").iterdir()), warehouse.runs_folder / "20200101-000000-abcd"
    )
    assert command(warehouse, "promote", restored.name) == 1
    assert "holds a user who was forgotten" in capsys.readouterr().err

    for lose in (lambda file: file.write_text(sound[:50]), Path.unlink):
        lose(record), lose(copy)
        with pytest.raises(RecommenderError, match="record of forgotten users"):
            run_again()
        assert command(warehouse, "forget", OTHER) == command(warehouse, "status") == 1
    assert command(warehouse, "forget", USER, "--start-over") == 0
    run_again()
    assert naming(warehouse) == set()


def test_forgetting_everyone_leaves_no_run(tmp_path, plain_run):
    (tmp_path / "tiny.csv").write_text(f"user,item,rating\n{USER},x,4\n{USER},y,2\n")
    warehouse = Warehouse(tmp_path / "tiny")
    plain_run(warehouse, tmp_path / "tiny.csv")
    assert command(warehouse, "forget", USER) == 0
    assert (warehouse.runs(), warehouse.current_or_none(), naming(warehouse)) == ([], None, set())


@pytest.mark.parametrize("words", [[], [" "], ["42", "--warehouse", "mistyped"]])
def test_a_mistake_changes_nothing(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path / "tmp")
    assert main(["forget", *words]) == 1
    assert capsys.readouterr().err.startswith("Error: N")
    assert not list(Path().iterdir())


def test_a_new_item_with_a_forgotten_users_number_is_no_swap(tmp_path, plain_run):
    rows = generation.planted(60, 100, 2_000, seed=1).rows.to_pandas()
    warehouse, source = Warehouse(tmp_path / "place"), tmp_path / "ratings.csv"
    rows[rows.item_id != "7"].to_csv(source, index=False)
    plain_run(warehouse, source, models="baseline")
    assert command(warehouse, "forget", "7") == 0
    pd.concat([rows[rows.item_id != "7"], rows[:1].assign(user_id="61", item_id="7")]).to_csv(source, index=False)
    assert plain_run(warehouse, source, models="baseline").held is None


def test_a_warehouses_records_are_not_read_as_sources(tmp_path, plain_run):
    folder = tmp_path / "data"
    folder.mkdir()
    generation.planted(60, 40, 1_100, seed=1).rows.to_pandas().to_csv(folder / "ratings.csv", index=False)
    warehouse = Warehouse(folder / "warehouse")
    plain_run(warehouse, folder, models="baseline")
    assert command(warehouse, "export", str(tmp_path / "out")) == 0
    assert command(warehouse, "forget", "7") == 0
    assert plain_run(warehouse, folder, models="baseline").held is None
