"""--unrated-is-seen, from the files to every kind of list."""

import pandas as pd
import pytest
from recommender.flows.cli.main import main

import recommender
from recommender.pipeline.forgetting import forget
from recommender.warehouse.layout import Warehouse

IDS = ["user_id", "item_id"]


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    monkeypatch.setattr("recommender.pipeline.finishing.report", lambda *_: "")


def pairs(rows):
    return set(zip(rows.user_id, rows.item_id, strict=True))


def test_unrated_rows_stay_out_of_lists_only_when_asked(tmp_path, example):
    rated = pd.read_csv(example / "ratings.csv", dtype=dict.fromkeys(IDS, str))
    rated.to_csv(tmp_path / "rated.csv", index=False)
    settings = {"warehouse": tmp_path / "w", "models": "popular", "missing": 0, "top": 5}
    with recommender.run(tmp_path / "rated.csv", **settings) as run:
        lists, favourite = run.table("recommendations"), run.table("popular_items").item_id[0]
    strangers = pd.DataFrame({"user_id": ["browser", "leaver", "dropped"], "item_id": favourite})
    seen = pd.concat([lists.query("rank <= 2")[IDS], strangers], ignore_index=True)
    marked = seen.assign(rating=[["0", ""][row % 2] for row in range(len(seen))])
    pd.concat([rated, marked]).to_csv(tmp_path / "rated.csv", index=False)
    with recommender.run(tmp_path / "rated.csv", **settings) as run:
        assert pairs(run.table("recommendations")) == pairs(lists)

    (tmp_path / "drop.csv").write_text("user_id\ndropped\n")
    settings |= {"unrated_is_seen": True, "exclude": [tmp_path / "drop.csv"], "force": True}
    with recommender.run(tmp_path / "rated.csv", **settings) as run:
        assert pairs(run.table("excluded_pairs")) == pairs(seen) - {("dropped", favourite)}
        assert len(run.table("recommendations")) == len(lists)
        assert not pairs(run.table("recommendations")) & pairs(seen)
        assert not pairs(run.recommend([seen.user_id[0], "browser"], n=30)) & pairs(seen)

    forget(Warehouse(tmp_path / "w"), ["leaver"])
    with recommender.open(tmp_path / "w") as run:
        assert pairs(run.table("excluded_pairs")) == pairs(seen) - {("dropped", favourite), ("leaver", favourite)}


def test_a_newcomers_unrated_rows_by_title(tmp_path, example):
    settings = {"items": example / "items.csv", "models": "baseline", "warehouse": tmp_path / "w"}
    with recommender.run(example / "ratings.csv", **settings) as run:
        shelf = pd.DataFrame({"title": run.table("items").title[:3], "rating": [5, 2, 4]})
        usual = run.recommend(ratings=shelf).title.tolist()
    pd.concat([shelf, pd.DataFrame({"title": usual[:2], "rating": 0})]).to_csv(tmp_path / "shelf.csv", index=False)

    def listed(*options):
        files = ["--ratings", tmp_path / "shelf.csv", "--out", tmp_path / "list.csv", "--warehouse", tmp_path / "w"]
        assert main(["recommend", *map(str, files), "--missing", "0", *options]) == 0
        return pd.read_csv(tmp_path / "list.csv").title.tolist()

    assert listed() == usual
    assert listed("--unrated-is-seen")[:8] == usual[2:]
