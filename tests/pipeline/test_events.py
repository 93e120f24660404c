"""Runs on event logs, and what a team then asks of them."""

import sys

import numpy as np
import pandas as pd
import pytest
from recommender.flows.cli.main import main

import recommender
from recommender import generation
from recommender.generation.files import write_catalogue, write_ratings

QUICK = {"sequence": {"epochs": 2}, "next": {"trees": 20}}
OWN_MODEL = """
import numpy as np
import recommender

class Rare(recommender.Model):
    def fit(self, context):
        self.counts = self.train.item_counts

    def score(self, users, items):
        return np.tile(-self.counts[items].astype(np.float32), (len(users), 1))

class Hoarder(Rare):
    def fit(self, context):
        super().fit(context)
        self.seen = {1, 2}
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("shop"), generation.events(600, 150, 15_000, seed=1)
    write_ratings(made, folder / "events.csv")
    write_catalogue(made, folder / "items.csv")
    items = pd.read_csv(folder / "items.csv", dtype=str)
    pd.concat([items, items[:1].assign(item_id="new", title="Just In")]).to_csv(folder / "items.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def run(files):
    return recommender.run(files / "events.csv", items=files / "items.csv", warehouse=files / "warehouse", **QUICK)


@pytest.fixture
def shell(run, capsys):
    def command(*words):
        status = main([*words, "--warehouse", str(run.folder.parents[1])])
        return status, "".join(capsys.readouterr())

    return command


def test_a_log_gets_lists_and_neighbours_and_no_word_of_ratings(run):
    assert len(run.table("events")) == 15_000
    assert run.table("ratings").empty
    assert run.table("rmse_report").empty
    assert run.table("recommendations").groupby("user_id").size().tolist() == [10] * 600
    assert run.table("similar_items").item_id.nunique() == 151
    report = run.table("ranking_report").set_index("model")
    assert report.index[report.chosen].tolist() == ["next"]
    assert set(report.index[report.yardstick]) == {"recent", "trending", "popular"}
    page = (run.folder / "report.html").read_text()
    assert "RMSE" not in page
    assert "the best yardstick" in page
    assert "by one cut-off" in page


def test_the_shell_answers_from_it_or_says_why_not(run, shell):
    for words in (
        ["recommend", "7"],
        ["recommend", "7", "-n", "30"],
        ["recommend", "nobody"],
        ["similar", "3"],
        ["status"],
    ):
        status, said = shell(*words)
        assert (status, "rmse" in said.lower()) == (0, False)
    for words in (["predict", "7", "3"], ["explain", "7", "3"]):
        status, said = shell(*words)
        assert (status, "no ratings" in said) == (1, True)


@pytest.mark.parametrize("n", [20, 150])
def test_a_longer_list_starts_with_the_published_one(run, n):
    published = run.sql("from recommendations where user_id = '7'")
    longer = run.recommend("7", n)
    assert longer.item_id.nunique() == n
    assert longer.score.is_monotonic_decreasing
    assert longer.item_id[:10].tolist() == published.item_id.tolist()
    assert longer.because_id[:10].fillna("").tolist() == published.reason_item_id.fillna("").tolist()


def test_a_newcomers_ratings_keep_their_values_and_so_need_their_scale(run):
    loved, hated = (run.recommend(ratings=dict.fromkeys(["3", "4", "5"], value), scale=(1, 5)) for value in (5, 1))
    assert hated.because_id.isna().all()
    assert loved.because_id.notna().any()
    with pytest.raises(recommender.RecommenderError, match="--scale"):
        run.recommend(ratings={"3": 5, "4": 4})


def test_a_dropped_kind_is_dropped_from_a_newcomer_too(shop):
    model = recommender.Follows().fit(shop, weights={"view": 0})
    user = shop.by_user.counts.argmax()
    folded = model.fold_in(shop.select(shop.user_index == user)).recommend()
    pd.testing.assert_frame_equal(folded, model.recommend(folded.user_id[0]))


def test_a_basket_gets_its_own_kind_and_never_itself(run):
    genre = run.table("items").set_index("item_id").genres.str[0]
    basket = genre.index[genre == genre.value_counts().index[0]][:3].tolist()
    listed = run.recommend(basket=basket)
    assert len(listed) == 10
    assert not set(listed.item_id) & set(basket)
    assert set(listed.because_id.dropna()) <= set(basket)
    assert (genre[listed.item_id] == genre[basket[0]]).mean() > (genre == genre[basket[0]]).mean()


def test_an_item_that_nobody_took_has_neighbours_and_an_audience_by_its_attributes(run):
    genres = run.table("items").set_index("item_id").genres.map(set)
    assert all(genres[item] & genres["new"] for item in run.similar("Just In").neighbor_id)
    events = run.table("events")
    suits = events.item_id.map(genres).map(lambda own: bool(own & genres["new"])).groupby(events.user_id).mean()
    assert suits[run.audience("new", 30).user_id].mean() > 2 * suits.mean()


def test_similar_under_a_condition_is_full_and_keeps_its_order(run):
    everything, odd = run.similar("3", 150), run.similar("3", 10, where="try_cast(item_id as int) % 2 = 1")
    assert everything.neighbor_id[:10].tolist() == run.similar("3").neighbor_id.tolist()
    assert odd.neighbor_id.tolist() == [item for item in everything.neighbor_id if item[-1] in "13579"][:10]
    assert odd.strength.isna().all()


def test_what_is_measured_is_what_is_published(files, tmp_path):
    def measured(**rules):
        made = recommender.run(
            files / "events.csv", items=files / "items.csv", warehouse=tmp_path, models="follows", force=True, **rules
        )
        return made, made.sql("select ndcg, coverage from ranking_report where chosen").iloc[0]

    plain = measured()[1]
    assert measured(repeats=False)[0].sql("from recommendations semi join events using (user_id, item_id)").empty
    assert measured(where="try_cast(item_id as int) <= 15")[1].coverage <= 15 / 151
    capped, figures = measured(max_per="genres=1", top=5)
    assert figures.ndcg != plain.ndcg
    genres = capped.table("items").set_index("item_id").genres
    for listed in (capped.recommend("7", 5), capped.recommend("7", 6), capped.recommend("nobody", 5)):
        assert len(listed) >= 5
        assert not genres[listed.item_id].explode().duplicated().any()


def test_a_column_of_ones_in_a_small_catalogue_is_a_log(tmp_path):
    random = np.random.default_rng(0)
    rows = [(user, 5 * (user % 6) + item, 1) for user in range(300) for item in random.choice(5, 4, replace=False)]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv(tmp_path / "ones.csv", index=False)
    made = recommender.run(tmp_path / "ones.csv", warehouse=tmp_path / "warehouse")
    assert made.table("rmse_report").empty
    assert made.sql(
        "select bool_and(item_id::int // 5 = user_id::int % 6) as ok from recommendations where rank = 1"
    ).ok[0]
    assert sorted(made.similar("0", 4).neighbor_id) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "als"}, "als needs ratings"),
        ({"weights": "purchse=5"}, "Did you mean 'purchase'"),
        ({"weights": "5"}, "view=1,purchase=5"),
        ({"max_per": "author=2"}, "needs the items' attributes"),
    ],
)
def test_a_setting_that_does_not_suit_the_log_is_named(files, tmp_path, settings, message):
    with pytest.raises(recommender.RecommenderError, match=message):
        recommender.run(files / "events.csv", warehouse=tmp_path, **settings)


def test_variants_and_a_model_from_another_package_run_side_by_side(files, tmp_path, monkeypatch):
    (tmp_path / "shop_models.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    place = {"sources": files / "events.csv", "warehouse": tmp_path / "warehouse", "force": True}
    variants = {"near": {"model": "follows", "window": 1}}
    report = recommender.run(**place, models="follows,near,shop_models:Rare", variants=variants).table("ranking_report")
    ndcg = report.set_index("model").ndcg
    assert ndcg["follows"] != ndcg["near"] > ndcg["Rare"]
    with pytest.raises(recommender.RecommenderError, match="its attribute seen is a set"):
        recommender.run(**place, models="shop_models:Hoarder")
    recommender.run(**place, models="shop_models:Rare")
    monkeypatch.delitem(sys.modules, "shop_models")
    with pytest.raises(recommender.RecommenderError, match="import shop_models first"):
        recommender.open(place["warehouse"]).recommend("7", 20)
    assert "shop_models" not in sys.modules
