from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recommender
from recommender import generation
from recommender.dataset.events import Events
from recommender.dataset.ratings import Ratings
from recommender.evaluation.experiment import Experiment
from recommender.evaluation.options import ExperimentSettings
from recommender.lists.recommender import Recommender
from recommender.models.ranking.trees import Examples, as_forest, grown_booster

QUICK = {"models": ["next"], "sequence": {"epochs": 2}, "next": {"trees": 20}}


def log_of(histories, **columns):
    rows = [(user, item, place) for user, items in histories.items() for place, item in enumerate(items)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "position"]).assign(**columns)
    return Events.from_rows(pa.Table.from_pandas(frame))


@pytest.fixture(scope="module")
def films():
    made = generation.planted(800, 300, 30_000, seed=4)
    return Ratings.from_rows(made.rows, item_attributes=made.item_attributes)


@pytest.fixture(scope="module")
def fitted(films):
    return recommender.Next().fit(films)


def test_follows_by_hand():
    model = recommender.Follows().fit(log_of({"u": "abc", "v": "ab", "me": "a"}))
    scores = model.recommend("me").set_index("item_id").score
    assert scores["b"] == pytest.approx(np.log(1 + 2) / (3**0.25 * 2**0.125))
    assert scores["c"] == pytest.approx(np.log(1 + 0.8) / 3**0.25)


def test_trending_by_hand():
    days = pd.Timestamp("2024-03-01", tz="UTC") - pd.to_timedelta([0, 7, 14, 14], unit="D")
    events = Events.from_rows(pa.table({"user_id": list("uvwx"), "item_id": list("abbb"), "occurred_at": days}))
    listed = recommender.Trending(half_life=7).fit(events).recommend("nobody")
    assert dict(zip(listed.item_id, listed.score, strict=True)) == pytest.approx({"a": 1, "b": 0.5 + 0.25 + 0.25})


def test_recent_by_hand():
    listed = recommender.Recent().fit(log_of({"me": "abab", "u": "c"})).recommend("me")
    assert dict(zip(listed.item_id, listed.score, strict=True)) == pytest.approx({"b": 1.81, "a": 1.629, "c": 0})


def test_our_arrays_score_as_xgboosts_own_trees_do():
    random = np.random.default_rng(0)
    signals = random.normal(size=(6_000, 5)).astype(np.float32).round(1)
    targets = (signals[:, 0] * signals[:, 1] + random.normal(size=6_000) > 2).astype(np.float32)
    booster = grown_booster(Examples(np.arange(0, 6_001, 20), signals, targets, np.zeros(6_000, np.float32)), 30, 0)
    scores = as_forest(booster).scores(np.ascontiguousarray(signals.T))
    np.testing.assert_allclose(scores, booster.inplace_predict(signals, predict_type="margin"), atol=1e-5)
    assert scores[targets > 0].mean() > scores[targets == 0].mean() + 0.5


def test_the_trees_beat_every_one_of_their_signals(films):
    train, test = recommender.split(films)
    model = recommender.Next().fit(train)
    others = (recommender.Follows, recommender.Sequence, recommender.ImplicitALS, recommender.Trending)
    assert len(model._model.leaves)
    assert model.ndcg(test) > max(other().fit(train).ndcg(test) for other in others)


def test_with_little_data_it_follows_its_best_signal():
    rounds = {f"u{n}": [f"i{(n + k) % 40}" for k in range(8)] for n in range(40)}
    model = recommender.Next().fit(log_of(rounds))
    assert not len(model._model.leaves)
    assert model.recommend("u0", n=1).item_id.item() == "i8"


def test_with_no_order_it_lists_what_likely_liked_does(films):
    train, test = recommender.split(replace(films, times=None))
    assert recommender.Next().fit(train).ndcg(test) >= 0.99 * recommender.LikelyLiked().fit(train).ndcg(test)


@pytest.mark.parametrize("has_times", [True, False])
def test_the_lover_and_the_hater_of_three_films_get_other_lists(films, fitted, has_times):
    model = fitted if has_times else recommender.Next().fit(replace(films, times=None))
    genres = films.item_attributes.to_pandas().set_index("item_id").genres.str[0]
    most_rated = films.to_frame().item_id.value_counts().index
    for genre in genres.value_counts().index[:4]:
        three = [item for item in most_rated if genres[item] == genre][:3]
        loved, hated = (
            set(model.fold_in(pd.DataFrame({"user_id": "me", "item_id": three, "rating": rating})).recommend().item_id)
            for rating in (5, 1)
        )
        assert len(loved & hated) <= 3
        assert (genres[list(loved)] == genre).sum() > (genres[list(hated)] == genre).sum()


def test_the_clock_is_a_signal_only_under_one_cut_off(films):
    for split, uses_clock in (("time", True), ("latest", False)):
        experiment = Experiment(films, None, ExperimentSettings(split=split, **QUICK))
        assert experiment.trainers[0].fit("next").uses_clock == uses_clock


def test_nothing_after_the_cut_off_changes_an_evaluated_list_and_the_saved_model_gives_the_same(shop, tmp_path):
    def evaluated(events):
        trainer = Experiment(events, None, ExperimentSettings(**QUICK)).trainers[0]
        return trainer.recommender(trainer.fit("next"))

    first, rows = evaluated(shop), shop.to_frame().drop(columns="rating")
    later = rows.occurred_at > first.events.to_frame().occurred_at.max()
    random = np.random.default_rng(0)
    rows.loc[later, "item_id"] = random.choice([*rows.item_id.unique(), *(f"new {n}" for n in range(99))], later.sum())
    rows.loc[later, "user_id"] = random.permutation(rows.user_id[later])
    rows.loc[later, "event"] = "purchase"
    rows.loc[later, "occurred_at"] += pd.Timedelta(days=400)
    second = evaluated(Events.from_rows(pa.Table.from_pandas(rows), item_attributes=shop.item_attributes))
    first.save(tmp_path)
    users = first.events.users.text
    assert later.mean() == pytest.approx(0.1, abs=0.01)
    assert first.ranker.uses_clock
    assert len(first.ranker.leaves)
    assert first.recommend(users, 10) == second.recommend(users, 10) == Recommender.load(tmp_path).recommend(users, 10)


def test_a_rare_item_is_reached_in_a_catalogue_too_large_for_ease(monkeypatch):
    monkeypatch.setattr("recommender.models.ranking.core_ease._MOST_ITEMS", 10)
    crowd = {f"u{n}": [f"i{(n * n + 3 * k) % 30}" for k in range(7)] for n in range(400)}
    model = recommender.Next().fit(log_of(crowd | {"a": ["rare", "rarer"], "b": ["rare", "rarer"], "me": ["rare"]}))
    assert "rarer" in model.recommend("me", n=32).item_id.tolist()
    assert recommender.Follows().fit(model._model.train_events).recommend("me", n=1).item_id.item() == "rarer"


def test_a_reason_is_liked_and_taking_it_away_lowers_the_item_most(shared):
    films = recommender.read_ratings(shared / "data/ml-latest-small/ratings.csv")
    fitted = recommender.Next(bayes={"epochs": 40}).fit(films)
    frame, random = films.to_frame(), np.random.default_rng(0)
    listed = fitted.recommend().dropna(subset="reason_item_id")
    cited = listed.merge(frame, left_on=["user_id", "reason_item_id"], right_on=["user_id", "item_id"])
    assert len(cited) == len(listed) > 2 / 3 * 10 * films.n_users
    assert cited.rating.min() >= films.liked
    sample, histories = listed.sample(100, random_state=0), []
    for number, row in enumerate(sample.itertuples()):
        own = frame[frame.user_id == row.user_id]
        others = own.item_id[(own.rating >= films.liked) & (own.item_id != row.reason_item_id)].tolist()
        for side, gone in (("reason", row.reason_item_id), ("other", random.choice(others or ["nothing"]))):
            histories.append(own[own.item_id != gone].assign(user_id=f"{side} {number}"))
    scores = fitted.fold_in(pd.concat(histories)).recommend(n=60).set_index(["user_id", "item_id"]).score
    lower = [
        scores.get((f"reason {number}", item), -np.inf) < scores.get((f"other {number}", item), -np.inf)
        for number, item in enumerate(sample.item_id)
    ]
    assert np.mean(lower) >= 0.8
