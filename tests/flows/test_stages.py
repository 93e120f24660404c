"""Whole runs, without Prefect."""

import json
import os
import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from recommender.flows.cli.main import main

from recommender.errors import RecommenderError
from recommender.pipeline import scoring
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import STAGES
from recommender.warehouse.checks import check_outputs
from recommender.warehouse.layout import Warehouse


@pytest.fixture(scope="module")
def published(tmp_path_factory, example, plain_run):
    warehouse = Warehouse(tmp_path_factory.mktemp("it's [odd] ") / "warehouse")
    plain_run(warehouse, example / "ratings.csv", items=example / "items.csv")
    return warehouse


@pytest.fixture
def source(tmp_path, example):
    return shutil.copy(example / "ratings.csv", tmp_path / "ratings.csv")


def truncate(file):
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:1_500]))


def status(warehouse, *options):
    return main(["status", "--warehouse", str(warehouse.root), *options])


def test_a_run_publishes_full_lists_and_figures_that_sql_reproduces(published, query):
    assert query(published, "select count(*), count(title), count(distinct user_id) from recommendations") == [
        (1_200, 1_200, 120)
    ]
    assert query(published, "select count(*) from predictions") == [(120 * 60 - 3_000,)]
    by_sql = dict(
        query(published, "select model, sqrt(avg((rating - predicted) ^ 2)) from test_predictions group by 1")
    )
    assert by_sql == pytest.approx(dict(query(published, "select model, test_rmse from rmse_report")))
    assert by_sql == pytest.approx(dict(query(published, "select model, test_rmse from rmse_history")))
    stages = query(published, "select split_part(stage, ' ', 1) from stages where seconds > 0 and peak_memory_mb > 50")
    assert tuple(dict.fromkeys(name for (name,) in stages)) == STAGES[:-1]


def test_run_json_says_how_to_make_the_run_again(published, example):
    manifest = json.loads((published.current() / "run.json").read_text())
    assert (manifest["format_version"], manifest["seed"], manifest["settings"]["top"]) == (2, 0, 10)
    assert {source["path"] for source in manifest["sources"]} == {str(file) for file in example.iterdir()}
    assert manifest["versions"]["pyarrow"] == pa.__version__
    assert not list(published.work_folder.iterdir())


def test_shards_do_not_change_the_lists(published, warehouse, example, plain_run, query, monkeypatch):
    monkeypatch.setattr(scoring, "SHARD_USERS", 50)
    monkeypatch.setattr(scoring, "BATCH_USERS", 16)
    plain_run(warehouse, example / "ratings.csv", items=example / "items.csv")
    lists = "select user_id, rank, item_id, predicted from recommendations"
    assert query(warehouse, lists) == query(published, lists)
    assert query(warehouse, "select count(*) from stages where stage like 'score %'") == [(3,)]


def test_past_the_cap_only_recommended_pairs_are_predicted(warehouse, source, plain_run, query, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_PREDICTIONS", 100)
    plain_run(warehouse, source, top=3)
    listed, predicted = (
        query(warehouse, f"select user_id, item_id, predicted from {table}")
        for table in ("recommendations", "predictions")
    )
    assert listed == predicted
    assert len(listed) == 360


def test_filters_keep_lists_full(published, warehouse, tmp_path, example, plain_run, query):
    [(favourite,)] = query(published, "select mode(item_id) from recommendations")
    pairs = query(published, "select user_id, item_id from recommendations where rank <= 2")
    files = {
        "no-items.csv": f"item_id\n{favourite}\n",
        "bought.csv": "user_id,item_id\n" + "".join(f"{user},{item}\n" for user, item in pairs),
        "forget.csv": f"user_id\n{pairs[0][0]}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    filters = {"exclude": [tmp_path / name for name in files], "where": "n_ratings > 25", "top": 4}
    outcome = plain_run(warehouse, example / "ratings.csv", items=example / "items.csv", **filters)
    assert "1 user to drop" in " ".join(outcome.verdict)

    eligible = {item for (item,) in query(warehouse, "select item_id from items where n_ratings > 25")} - {favourite}
    closed = {*pairs, *query(warehouse, "select user_id, item_id from ratings")}
    lists = dict(query(warehouse, "select user_id, list(item_id) from recommendations group by 1"))
    assert len(eligible) < 59
    for (user,) in query(warehouse, "select user_id from users"):
        left = {item for item in eligible if (user, item) not in closed}
        assert set(lists.get(user, [])) <= left
        assert len(lists.get(user, [])) == min(4, len(left))
    for file in warehouse.current().glob("*.parquet"):
        table = pq.read_table(file)
        assert "user_id" not in table.column_names or pairs[0][0] not in table["user_id"].to_pylist()


def test_a_truncated_export_is_held_until_it_is_forced(warehouse, source, plain_run, query, capsys):
    good = plain_run(warehouse, source)
    truncate(source)
    held = plain_run(warehouse, source)
    assert "fell by 50%" in held.held
    assert "held back" in (held.folder / "report.html").read_text()
    assert warehouse.current() == good.folder
    assert query(warehouse, "select status, n_ratings from runs order by started_at") == [
        ("published", 3_000),
        ("held", 1_499),
    ]
    assert status(warehouse) == 1
    assert "fell by 50%" in capsys.readouterr().err
    assert plain_run(warehouse, source, force=True).folder == warehouse.current()
    assert status(warehouse) == 0


def test_unchanged_inputs_repeat_the_latest_verdict(warehouse, source, plain_run, tmp_path):
    def scheduled(**changes):
        settings = load_settings(None, {"sources": [source], "models": "als,baseline"} | changes)
        with start_run(warehouse, settings) as run:
            if outcome := repeat_if_unchanged(run):
                return outcome
        return None

    first = plain_run(warehouse, source, top=5)
    os.utime(source, (0, datetime(2020, 1, 1, tzinfo=UTC).timestamp()))
    second = plain_run(warehouse, source)
    assert (status(warehouse, "--max-age", "2d"), status(warehouse, "--max-age", "9999 weeks")) == (1, 0)
    assert main(["promote", first.run_id, "--warehouse", str(warehouse.root)]) == 0
    source.touch()
    assert (scheduled().run_id, scheduled().held) == (second.run_id, None)
    assert warehouse.current() == first.folder
    assert status(warehouse, "--max-age", "1h") == 0

    (tmp_path / "gone.csv").write_text("item_id\n1\n")
    assert scheduled(seed=1) is scheduled(exclude=tmp_path / "gone.csv") is None
    truncate(source)
    assert scheduled() is None
    held = plain_run(warehouse, source)
    assert scheduled().held == held.held
    assert status(warehouse) == 1
    main(["promote", held.run_id, "--warehouse", str(warehouse.root)])
    assert scheduled().held is None
    assert status(warehouse) == 0


def with_first(rows, **values):
    return [rows[0] | values, *rows[1:]]


@pytest.mark.parametrize(
    ("table", "damage", "fault"),
    [
        ("predictions", lambda rows: with_first(rows, predicted=float("nan")), "in predictions.predicted: 1"),
        ("recommendations", lambda rows: with_first(rows, score=None), "in recommendations.score: 1"),
        ("item_factors", lambda rows: with_first(rows, factors=[1, float("inf")]), "in item_factors.factors: 1"),
        ("ratings", lambda rows: rows + rows[:2], r"repeated keys \(user_id, item_id\) in ratings: 2"),
        ("recommendations", lambda rows: with_first(rows, item_id=rows[1]["item_id"]), "repeated within a list: 1"),
        ("recommendations", lambda rows: rows[1:], "skip a rank: 1"),
        ("items", lambda rows: [row | {"recommendable": False} for row in rows], "kept out: 1,200"),
    ],
)
def test_the_output_checks_find_damage(published, tmp_path, table, damage, fault):
    folder = shutil.copytree(published.current(), tmp_path / "run")
    sound = pq.read_table(folder / f"{table}.parquet")
    pq.write_table(pa.Table.from_pylist(damage(sound.to_pylist()), sound.schema), folder / f"{table}.parquet")
    with pytest.raises(RecommenderError, match=fault):
        check_outputs(folder)


def test_force_does_not_pass_an_output_check(warehouse, source, plain_run, query, monkeypatch):
    good, real_lists = plain_run(warehouse, source), scoring._lists
    [(rated,)] = query(warehouse, "select min(item_id) from ratings where user_id = (select min(user_id) from users)")

    def lists_with_a_rated_item(shards):
        for part in real_lists(shards):
            yield pa.Table.from_pylist(with_first(part.to_pylist(), item_id=rated))

    monkeypatch.setattr(scoring, "_lists", lists_with_a_rated_item)
    with pytest.raises(RecommenderError, match="the user already has: 1"):
        plain_run(warehouse, source, force=True)
    assert warehouse.runs() == [warehouse.current()] == [good.folder]
    assert status(warehouse) == 1


def test_the_published_model_does_not_learn_from_the_test_file(warehouse, source, tmp_path, plain_run, query):
    header, *rows = source.read_text().splitlines(keepends=True)
    source.write_text("".join([header, *rows[::2]]))
    (tmp_path / "test.csv").write_text("".join([header, *rows[1::2]]))
    plain_run(warehouse, source, test=tmp_path / "test.csv")
    assert query(warehouse, "select count(*), (select max(n_test) from rmse_report) from ratings") == [(1_500, 1_500)]


@pytest.mark.parametrize("rows", ["a,x,4\n", "a,x,1\na,y,1\nb,x,1\n", "a,x,0\na,y,-2.5\nb,x,3\nb,y,1\n"])
def test_tiny_data_runs_with_the_default_models(warehouse, tmp_path, plain_run, query, rows):
    (tmp_path / "tiny.csv").write_text("user,item,rating\n" + rows)
    assert "too small to split" in " ".join(plain_run(warehouse, tmp_path / "tiny.csv", models=None).verdict)
    assert query(warehouse, "select sum(n_ratings) from users") == [(rows.count("\n"),)]
