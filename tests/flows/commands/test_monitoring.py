"""Days of exports, one run a day: `live_report`, `status` and `diff`, against sums done the slow way."""

import io
import shutil
from itertools import pairwise
from math import log2
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from recommender.flows.cli.main import main

import recommender
from recommender import generation
from recommender.errors import RecommenderError

IDS = ["user_id", "item_id"]


def scored(lists, past, future):
    """(users, NDCG@10, hit rate) of a list for each user."""
    if "rating" in past:
        future = future[future.rating >= past.rating.median()]
    gains = []
    for user, wanted in future[future.user_id.isin(past.user_id)].groupby("user_id").item_id.agg(set).items():
        gain = sum(1 / log2(place + 2) for place, item in enumerate(lists.get(user, [])[:10]) if item in wanted)
        gains.append(gain / sum(1 / log2(place + 2) for place in range(min(len(wanted), 10))))
    return pytest.approx((len(gains), np.mean(gains), np.mean(np.array(gains) > 0)))


def published(folder):
    return pd.read_parquet(folder / "recommendations.parquet").groupby("user_id").item_id.agg(list).to_dict()


def same_for_all(folder, past, repeats=False):
    order = pd.read_parquet(folder / "popular_items.parquet").item_id.tolist()
    own = past.groupby("user_id").item_id.agg(set)
    return {user: [item for item in order if repeats or item not in items] for user, items in own.items()}


def live(warehouse):
    with recommender.open(warehouse) as run:
        return run.table("live_report").set_index(["run_id", "model"])


def figures(report, run_id, model):
    return tuple(report.loc[run_id, model][["n_users", "ndcg", "hit_rate"]])


def days_of(made, time):
    rows = made.rows.to_pandas().astype(dict.fromkeys(IDS, str)).sort_values(time, ignore_index=True)
    cuts = [0, *(rows[time].searchsorted(rows[time][int(share * len(rows))]) for share in (0.8, 0.9)), len(rows)]
    return [rows[start:stop] for start, stop in pairwise(cuts)]


def replay(folder, days, **settings):
    (folder / "days").mkdir(exist_ok=True)
    runs = []
    for day in days:
        day.to_csv(folder / "days" / f"{len(list((folder / 'days').iterdir()))}.csv", index=False)
        with recommender.run(folder / "days", warehouse=folder / "warehouse", **{"models": "ease"} | settings) as run:
            runs.append(run.folder)
    return runs


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("replay"), generation.planted(150, 80, 4_000, seed=3)
    made.item_attributes.to_pandas().to_csv(folder / "items.csv", index=False)
    days = days_of(made, "rated_at")
    runs = replay(folder, days, items=folder / "items.csv")
    return SimpleNamespace(folder=folder, warehouse=folder / "warehouse", days=days, runs=runs)


@pytest.fixture
def command(capsys, replayed):
    def call(*words, warehouse=replayed.warehouse):
        capsys.readouterr()
        status = main([*map(str, words), "--warehouse", str(warehouse)])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr("recommender.pipeline.finishing.report", lambda *_: "")  # most of the time of so small a run


def check(warehouse, runs, days, yardstick, repeats=False):
    report = live(warehouse)
    assert len(report) == 2 * (len(days) - 1)
    for day, folder in enumerate(runs[:-1], 1):
        past, future = pd.concat(days[:day]), pd.concat(days[day:])
        assert figures(report, folder.name, "ease") == scored(published(folder), past, future)
        assert figures(report, folder.name, yardstick) == scored(same_for_all(folder, past, repeats), past, future)
    assert report.ndcg.min() > 0


def test_every_earlier_run_is_scored_on_all_that_came_after_it(replayed):
    check(replayed.warehouse, replayed.runs, replayed.days, "trending")


@pytest.mark.parametrize(("kind", "has_times"), [("ratings", False), ("events", True), ("events", False)])
def test_with_and_without_times_or_ratings(tmp_path, no_page, kind, has_times):
    make, time = (generation.planted, "rated_at") if kind == "ratings" else (generation.events, "occurred_at")
    days = [day.drop(columns=[] if has_times else time) for day in days_of(make(150, 80, 4_000, seed=4), time)[:2]]
    runs = replay(tmp_path, days, repeats=kind == "events")
    check(tmp_path / "warehouse", runs, days, "trending" if has_times else "popular", repeats=kind == "events")


def test_the_yardstick_obeys_the_runs_rules(replayed, tmp_path, no_page):
    items = pd.read_csv(replayed.folder / "items.csv")
    items.assign(shelf=items.index % 4).to_csv(tmp_path / "items.csv", index=False)
    rules = {"items": tmp_path / "items.csv", "where": "shelf > 0", "max_per": "shelf=1", "top": 3}
    first, _ = replay(tmp_path, replayed.days[:2], **rules)
    with recommender.run(tmp_path / "days/0.csv", warehouse=tmp_path / "own", models="trending", **rules) as own:
        expected = scored(published(own.folder), *replayed.days[:2])
    assert figures(live(tmp_path / "warehouse"), first.name, "trending") == expected


def test_scores_outlive_held_runs_retention_and_a_lost_record(replayed, tmp_path, no_page):
    warehouse, before = shutil.copytree(replayed.warehouse, tmp_path / "w", symlinks=True), live(replayed.warehouse)
    days, items = replayed.folder / "days", replayed.folder / "items.csv"
    with pytest.raises(RecommenderError, match="eld"):
        recommender.run(days / "2.csv", items=items, warehouse=warehouse, models="popular")
    pd.testing.assert_frame_equal(live(warehouse), before)
    recommender.run(days, items=items, warehouse=warehouse, models="ease", keep={"good": 1, "days": 0}).close()
    assert not (warehouse / "runs" / replayed.runs[0].name).exists()
    (warehouse / "history/attempts.json").unlink()
    recommender.run(days, items=items, warehouse=warehouse, models="ease").close()
    pd.testing.assert_frame_equal(live(warehouse).drop(columns="scored_by"), before.drop(columns="scored_by"))


def test_runs_of_the_last_format_are_scored_and_compared(format_1, no_page, command):
    warehouse, past = format_1 / "warehouse", pd.read_csv(format_1 / "ratings.csv", dtype=dict.fromkeys(IDS, str))
    old = (warehouse / "current").resolve()
    known = pd.read_parquet(old / "ratings.parquet").astype(dict.fromkeys(IDS, str))
    future = pd.read_parquet(old / "recommendations.parquet").query("rank in (2, 5)")[IDS]
    future = future.assign(rating=past.rating.max(), rated_at=known.rated_at.max())
    pd.concat([known, future]).to_csv(format_1 / "more.csv", index=False)
    assert "Before: " in command("diff", warehouse=warehouse).out
    recommender.run(format_1 / "more.csv", warehouse=warehouse, models="popular", force=True).close()
    report = live(warehouse).loc[old.name]
    columns = ["n_users", "ndcg", "hit_rate"]
    assert tuple(report[report.chosen][columns].iloc[0]) == scored(published(old), known, future)
    assert tuple(report.loc["popular", columns]) == scored(same_for_all(old, known), known, future)


def test_status_and_the_report_show_it(replayed, command):
    report, first = live(replayed.warehouse), replayed.runs[0].name
    own, theirs = (report.ndcg[first, model] for model in ("ease", "trending"))
    assert command("status").out.splitlines()[-2].split()[-3:] == [f"{own:.4f}", "trending", f"{theirs:.4f}"]
    assert pd.read_csv(io.StringIO(command("status", "--csv").out)).live_ndcg[0] == pytest.approx(own)
    assert f"trending ({theirs:.4f})" in (replayed.runs[-1] / "report.html").read_text()


def test_diff_measures_the_last_step(replayed, command, tmp_path):
    assert command("diff", "-n", 2, "--out", tmp_path / "diff.parquet").status == 0
    rows = pd.read_parquet(tmp_path / "diff.parquet")
    assert [*rows.before_run_id.unique(), *rows.after_run_id.unique()] == [run.name for run in replayed.runs[1:]]
    old, new = map(published, replayed.runs[1:])
    both, found = old.keys() & new.keys(), rows.set_index("measure").after
    added = [len(set(new[user]) - set(old[user])) for user in both]
    assert found["share_of_lists_changed"] == pytest.approx(np.mean(np.array(added) > 0))
    assert found["share_of_entries_new"] == pytest.approx(sum(added) / sum(len(new[user]) for user in both))
    assert found["share_with_new_first_item"] == pytest.approx(np.mean([old[u][0] != new[u][0] for u in both]))
    assert found["ndcg"] == pd.read_parquet(replayed.runs[2] / "ranking_report.parquet").query("chosen").ndcg.item()

    titles = pd.read_csv(replayed.folder / "items.csv", dtype=str).set_index("item_id").title
    was, now = (
        pd.Series(lists).explode().value_counts().reindex(titles.index, fill_value=0) / len(lists)
        for lists in (old, new)
    )
    assert found["gini"] == pytest.approx(np.abs(now.values - now.values[:, None]).mean() / (2 * now.mean()))
    assert found["share_of_places_of_top_10_items"] == pytest.approx(now.nlargest(10).sum() / now.sum())
    assert rows.query("section == 'rose'").change.tolist() == pytest.approx((now - was).nlargest(2).tolist())
    assert rows.query("section == 'fell'").change.tolist() == pytest.approx((now - was).nsmallest(2).tolist())
    assert titles[rows.item_id.iloc[-1]] in command("diff").out


def test_diff_takes_the_runs_that_are_named(replayed, command):
    first, second, third = (run.name for run in replayed.runs)
    for named, expected in (([first], [first, third]), ([third], [second, third]), ([second, first], [second, first])):
        assert [line.split()[1] for line in command("diff", *named).out.splitlines()[:2]] == expected
    assert "rose" not in command("diff", first, first).out
    assert command("diff", "yesterday").status == 1


def test_diff_does_not_compare_unlike_tests(replayed, command, tmp_path, no_page):
    replay(tmp_path, replayed.days[:1], split="random")
    assert "nothing to compare" in command("diff", warehouse=tmp_path / "warehouse").err
    replay(tmp_path, replayed.days[1:2], split="latest", top=3)
    answer = command("diff", "--csv", warehouse=tmp_path / "warehouse")
    assert pd.read_csv(io.StringIO(answer.out)).query("section == 'quality'").change.isna().all()
    assert "cannot be compared" in answer.err
    assert "top 3 of each" in answer.err
