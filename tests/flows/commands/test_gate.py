"""Nights of exports, good and bad, through `recommender run`."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from recommender.flows.cli.main import main

from recommender import generation
from recommender.pipeline.changes import repeat_if_unchanged
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.warehouse.layout import Warehouse

MODELS = "ease,baseline,popular"


class Shop:
    """A folder with exports and a warehouse."""

    def __init__(self, folder):
        self.folder, self.warehouse = folder, Warehouse(folder / "warehouse")

    def command(self, *words):
        return main([*map(str, words), "--warehouse", str(self.warehouse.root)])

    def night(self, ratings, *options, name="ratings.csv", items=None, models=MODELS):
        """Exports and runs. Gives the reason for a hold, or "" if the run was published."""
        ratings.to_csv(self.folder / name, index=False)
        if items is not None:
            items.to_csv(self.folder / "items.csv", index=False)
            options = (*options, "--items", self.folder / "items.csv")
        before = set(self.warehouse.runs())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("recommender.report.build.to_html", lambda _: "")  # half of the time of so small a run
            status = self.command("run", self.folder / name, "--models", models, *options)
        [self.latest] = set(self.warehouse.runs()) - before
        held = json.loads((self.latest / "run.json").read_text())["held"]
        assert status == bool(held) == (self.warehouse.current() != self.latest)
        return held or ""

    def is_unchanged(self):
        settings = load_settings(None, {"sources": [self.folder / "ratings.csv"], "models": MODELS})
        with start_run(self.warehouse, settings) as run:
            return repeat_if_unchanged(run) is not None


@pytest.fixture(scope="module")
def everything():
    """Users and items are both numbered from 1 to 200, so a swap of the two leaves every count and id as it was."""
    rows = generation.planted(200, 200, 8_000, seed=3).rows.to_pandas().astype({"user_id": int, "item_id": int})
    return rows.sort_values("rated_at", ignore_index=True)


@pytest.fixture(scope="module")
def ratings(everything):
    return everything.head(6_000)


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, prefect_api, ratings):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    assert shop.night(ratings) == ""
    shutil.copytree(shop.warehouse.root, shop.folder / "saved", symlinks=True)
    return shop


@pytest.fixture
def shop(first_night):
    shutil.rmtree(first_night.warehouse.root)
    shutil.copytree(first_night.folder / "saved", first_night.warehouse.root, symlinks=True)
    return first_night


def rekeyed(rows, *columns):
    return rows.assign(**{column: f"new-{column}-" + rows[column].astype(str) for column in columns})


def shuffled_users(rows):
    return rows.assign(user_id=np.random.default_rng(0).permutation(201)[rows.user_id])


RUINS = {
    "swapped": (lambda rows: rows.rename(columns={"user_id": "item_id", "item_id": "user_id"}), "seem swapped"),
    "users re-keyed": (lambda rows: rekeyed(rows, "user_id"), "earlier users, 100% are missing"),
    "items re-keyed": (lambda rows: rekeyed(rows, "item_id"), "earlier items, 100% are missing"),
    "users renumbered": (shuffled_users, "Of the earlier user-item pairs"),
    "half the users": (lambda rows: rows[rows.user_id % 2 == 0], "The users fell by"),
    "most ratings": (lambda rows: rows.sample(frac=0.08, random_state=0), "The ratings fell by 92%"),
}


@pytest.mark.parametrize("ruin", RUINS)
def test_a_ruined_export_is_held_under_a_dated_name(shop, ratings, ruin):
    change, reason = RUINS[ruin]
    assert reason in shop.night(change(ratings), name="ratings-2027-01-02.csv")


@pytest.mark.parametrize("column", ["user_id", "item_id"])
def test_shuffled_ids_are_held_where_nearly_everyone_has_rated_everything(tmp_path, prefect_api, column):
    rows = generation.planted(60, 30, 1_500, seed=1).rows.to_pandas().drop(columns="rated_at").astype(int)
    shop = Shop(tmp_path)
    assert shop.night(rows, models="baseline") == ""
    ids = rows[column].unique()
    shuffled = rows.assign(**{column: rows[column].map(dict(zip(ids, np.roll(ids, 1), strict=True)))})
    assert f"The {column[:4]}s' ids seem shuffled" in shop.night(shuffled, models="baseline")
    rerated = rows.assign(rating=rows.rating.where(rows.index % 3 > 0, rows.groupby("item_id").rating.shift(1).bfill()))
    assert "shuffled" not in shop.night(rerated, models="baseline")


def test_an_items_file_cut_to_three_rows_is_held(shop, ratings):
    items = pd.DataFrame({"item_id": range(1, 201), "title": [f"Film {number}" for number in range(200)]})
    assert shop.night(ratings, items=items) == ""
    held = shop.night(ratings, items=items[items.item_id.isin(ratings.item_id)].head(3))
    assert "to 3 (gate.max_items_drop" in held
    assert "items on average, and held 10.0" in held


def test_a_log_of_events_is_judged_as_events(tmp_path, prefect_api, query):
    log, shop = generation.events(200, 100, 6_000, seed=1).rows.to_pandas().sort_values("occurred_at"), Shop(tmp_path)
    assert shop.night(log.head(5_500), models="ease") == shop.night(log, models="ease") == ""
    held = shop.night(rekeyed(log, "item_id").tail(3_000), models="ease")
    assert "earlier items, 100% are missing" in held
    assert "The events fell by 50%, from 6,000 to 3,000" in held
    assert query(shop.warehouse, "select distinct mean_rating, predictor, test_rmse from runs") == [(None, None, None)]
    assert query(shop.warehouse, "select count(*) from rmse_history") == [(0,)]
    assert query(shop.warehouse, "select count(*) from ranking_history where chosen and ndcg > 0") == [(3,)]


def test_only_other_sources_with_other_ids_skip_the_gate(shop, ratings, capsys):
    other = rekeyed(ratings.head(2_000), "user_id", "item_id")
    assert "are missing or have other ids" in shop.night(other)
    assert shop.night(other, name="other.csv") == ""
    assert "The gate was skipped" in capsys.readouterr().out
    assert shop.night(other.head(1_900), name="other.csv") == ""


def test_a_slow_loss_is_held_until_it_is_accepted(shop, ratings):
    def left(share):
        return ratings.sample(frac=1, random_state=0).head(int(share * len(ratings)))

    first = shop.warehouse.current().name
    assert shop.night(left(0.81)) == ""
    assert f"Compared with run {first}" in (held := shop.night(left(0.81**2)))
    assert "fell by 34%" in held
    assert shop.command("promote", shop.latest.name) == 0
    assert shop.night(left(0.62)) == ""


def test_runs_from_before_the_past_week_do_not_count(shop, ratings):
    assert shop.night(ratings.sample(frac=0.85, random_state=0)) == ""
    file = shop.warehouse.history_folder / "attempts.json"
    history = json.loads(file.read_text())
    for attempt in history["attempts"]:
        attempt["started_at"] = (datetime.fromisoformat(attempt["started_at"]) - timedelta(days=8)).isoformat()
    file.write_text(json.dumps(history))
    assert shop.night(ratings.sample(frac=0.72, random_state=0)) == ""


def test_growth_a_stray_rating_and_a_trend_are_published(shop, everything):
    grown = everything.copy()
    grown.loc[17, "rating"] = 6
    assert shop.night(grown, name="ratings-2027-01-02.csv") == ""
    hits = pd.DataFrame([(user, hit) for user in range(1, 201) for hit in range(900, 912)], columns=grown.columns[:2])
    hits = hits.sample(frac=0.5, random_state=0).assign(rating=4, rated_at=grown.rated_at.max())
    assert shop.night(pd.concat([everything, hits]), name="ratings-2027-01-03.csv") == ""


def test_a_rolling_window_is_published_even_as_it_grows_quiet_but_not_as_it_loses_rows(shop, everything):
    start, span = everything.rated_at.iloc[[2_000, 7_000]].pipe(lambda ends: (ends.iloc[0], ends.diff().iloc[1]))
    late = everything.rated_at > start + span
    quiet = everything[~late | (everything.index % 10 == 0)]

    def window(rows, moved):
        return rows[rows.rated_at.between(start + moved * span, start + (1 + moved) * span)]

    assert shop.night(window(quiet, 0), "--force") == ""
    first = shop.latest.name
    assert shop.night(window(quiet, 0.12)) == ""
    assert len(window(quiet, 0.24)) < 0.8 * len(window(quiet, 0))
    assert shop.night(window(quiet, 0.24)) == ""
    shop.command("promote", first)
    assert shop.night(window(everything[everything.index % 20 >= 3], 0.04)) == ""
    held = shop.night(window(everything[everything.index % 20 >= 6], 0.08))
    assert f"Compared with run {first}" in held
    assert "user-item pairs, 30% are missing" in held


@pytest.mark.parametrize("loss", ["attempts.json", "the folder"])
def test_the_gate_and_retention_work_without_the_history(shop, ratings, loss, query):
    keep = ("--set", "keep.good=1", "--set", "keep.days=0")
    first = shop.warehouse.current()
    assert shop.night(ratings) == ""
    if loss == "attempts.json":
        (shop.warehouse.history_folder / loss).unlink()
    else:
        shutil.rmtree(shop.warehouse.history_folder)
    assert shop.is_unchanged()
    assert "fell by 50%" in shop.night(ratings.head(3_000), *keep)
    assert not first.exists()

    (shop.warehouse.history_folder / "attempts.json").write_text("{")
    assert shop.command("promote", shop.latest.name) == 0
    assert query(shop.warehouse, "select kept from runs order by started_at") == [(False,), (True,), (True,)]
    for table in ("rmse_history", "ranking_history"):
        assert query(shop.warehouse, f"select count(distinct run_id) from {table} where chosen") == [(3,)]


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def overwrite(file):
    with file.open("r+b") as stream:
        stream.seek(100)
        stream.write(bytes(50))


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("recommendations.parquet", cut),
        ("run.json", cut),
        ("catalog.duckdb", cut),
        ("models/*/*.npy", cut),
        ("ratings.parquet", overwrite),
        ("users.parquet", os.remove),
    ],
)
def test_a_damaged_run_raises_the_alarm_and_is_not_repeated(shop, ratings, pattern, harm, capsys):
    ratings.to_csv(shop.folder / "ratings.csv", index=False)
    assert shop.is_unchanged()
    assert shop.command("status") == 0
    harm(file := min(shop.warehouse.current().glob(pattern)))
    assert shop.command("status") == shop.command("promote", shop.warehouse.current().name) == 1
    assert capsys.readouterr().err.count(f"{file.name} cannot be read as written") == 2
    assert not shop.is_unchanged()


def test_a_damaged_run_is_replaced_but_not_by_a_ruined_one(shop, ratings):
    cut(shop.warehouse.current() / "run.json")
    cut(shop.warehouse.current() / "recommendations.parquet")
    assert "fell by 50%" in shop.night(ratings.head(3_000))
    assert shop.night(ratings) == ""
    assert shop.command("status") == shop.command("recommend", "1") == 0


def test_a_damaged_history_breaks_no_question(shop, capsys):
    for file in shop.warehouse.history_folder.iterdir():
        cut(file)
    assert shop.command("recommend", "1") == shop.command("sql", "select n_ratings from runs", "--csv") == 0
    assert capsys.readouterr().out.endswith("n_ratings\n6000\n")
    assert shop.command("status") == 1
    assert "The history is damaged: attempts.json, runs.parquet" in capsys.readouterr().err
    assert shop.command("repair") == shop.command("status") == 0


def test_a_source_dated_in_the_future_does_not_silence_max_age(shop, ratings, capsys):
    ratings.to_csv(shop.folder / "ratings.csv", index=False)
    os.utime(shop.folder / "ratings.csv", (0, (datetime.now(UTC) + timedelta(days=400)).timestamp()))
    assert shop.is_unchanged()
    assert shop.command("status", "--max-age", "36h") == 1
    assert "in the future" in capsys.readouterr().err


def test_a_mistake_that_quotes_the_words_of_a_full_disk_is_told_as_it_is(shop, ratings, capsys):
    ratings.to_csv(shop.folder / "ratings.csv", index=False)
    assert shop.command("run", shop.folder / "ratings.csv", "--where", "2 requested and 1 written") == 1
    told = capsys.readouterr().err
    assert "The condition cannot be used: 2 requested and 1 written" in told
    assert "no space left" not in told
