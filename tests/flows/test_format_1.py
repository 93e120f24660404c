"""A warehouse and saved models of format 1 open whole, and answer as the release that wrote them did."""

import json
import os
import shutil

import duckdb
import pandas as pd
import pytest
from recommender.flows.cli.main import main

import recommender
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.layout import Warehouse


@pytest.fixture
def recorded(format_1):
    return json.loads((format_1 / "answers.json").read_text())


@pytest.fixture
def warehouse(format_1):
    return Warehouse(format_1 / "warehouse")


def assert_same(frame, rows):
    """Columns may have been added since. Reasons now come from the ranker, where SQL used to guess them."""
    rows = [{name: value for name, value in row.items() if not name.startswith("because")} for row in rows]
    found = json.loads(frame[list(rows[0])].to_json(orient="records", double_precision=15))
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(rows), rtol=1e-4, atol=1e-5)


def assert_answers(subject, answers):
    assert answers
    for answer in answers:
        assert_same(getattr(subject, answer["method"])(**answer["arguments"]), answer["rows"])


def command(warehouse, *words):
    return main([*words, "--warehouse", str(warehouse.root)])


def test_every_kept_run_answers_as_before(warehouse, recorded):
    for run_id, answers in recorded["runs"].items():
        with recommender.open(warehouse.root, run=run_id) as run:
            assert_answers(run, answers)


def test_saved_models_answer_as_before_and_after_being_saved_again(format_1, recorded):
    for name, expected in recorded["models"].items():
        recommender.load(format_1 / "models" / name).save(format_1 / "again" / name)
        for folder in ("models", "again"):
            model = recommender.load(format_1 / folder / name)
            assert_answers(model, expected["answers"])
            assert_same(model.fold_in(pd.DataFrame(expected["newcomer"])).recommend("me"), expected["folded"])


def test_any_run_can_be_promoted_and_repaired(warehouse, recorded, capsys):
    assert command(warehouse, "status") == 1
    assert "is held back. The ratings fell by 50%" in capsys.readouterr().err
    assert command(warehouse, "repair") == 0
    for run_id, answers in reversed(recorded["runs"].items()):
        assert command(warehouse, "promote", run_id) == command(warehouse, "status") == 0
        with recommender.open(warehouse.root) as run:
            assert_answers(run, answers)
        with duckdb.connect(warehouse.catalog_link, read_only=True) as catalog:
            listed = catalog.execute("select item_id from recommend(?)", [answers[0]["arguments"]["user"]]).fetchall()
        assert listed == [(row["item_id"],) for row in answers[0]["rows"]]


def test_a_new_run_keeps_the_history(warehouse, format_1, recorded, plain_run, query):
    outcome = plain_run(warehouse, format_1 / "ratings.csv", items=format_1 / "items.csv", models=None)
    assert outcome.held is None
    runs = query(warehouse, "select run_id, status, n_ratings from runs order by started_at")
    assert sorted(runs) == sorted(
        zip(
            [*recorded["runs"], outcome.run_id],
            ["published", "published", "held", "published"],
            [1_300, 1_400, 700, 1_400],
            strict=True,
        )
    )
    assert query(warehouse, "select count(distinct run_id) from rmse_history") == [(4,)]
    assert query(warehouse, "select count(distinct run_id) from kept_recommendations") == [(4,)]
    assert query(warehouse, "select count(distinct run_id) from ranking_history where chosen and ndcg > 0") == [(4,)]


def test_the_history_of_lists_is_there_before_any_new_run(warehouse, recorded):
    with recommender.open(warehouse.root) as run:
        history, report = run.table("ranking_history"), run.table("ranking_report")
    assert set(history.run_id) == set(recorded["runs"])
    assert set(history.split) == {"latest"}
    assert history[history.run_id == run.run_id].ndcg.tolist() == report.ndcg.tolist()


@pytest.mark.parametrize("keeps_history", [True, False])
def test_a_new_run_is_gated_against_the_old_one(warehouse, format_1, plain_run, keeps_history):
    if not keeps_history:
        shutil.rmtree(warehouse.history_folder)
    source = format_1 / "ratings.csv"
    source.write_text(source.read_text().replace("customer-", "client-"))
    pd.read_csv(format_1 / "items.csv").head(30).to_csv(format_1 / "items.csv", index=False)
    held = plain_run(warehouse, source, items=format_1 / "items.csv").held
    assert "earlier users, 100% are missing" in held
    assert "may draw on fell by 40%, from 50 to 30" in held


@pytest.mark.parametrize("suffix", ["parquet", "npy", "arrow", "json", "html", "duckdb"])
def test_a_cut_file_is_noticed_without_checksums(warehouse, suffix):
    assert damaged_files(warehouse.current()) == []
    file = min(warehouse.current().rglob(f"*.{suffix}"))
    os.truncate(file, file.stat().st_size - 20)
    assert damaged_files(warehouse.current()) == [file.relative_to(warehouse.current()).as_posix()]
