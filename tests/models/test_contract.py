"""What every registered model must do. A new model is tested here without a line being added."""

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import generation
from recommender.api.estimator import estimator_class
from recommender.dataset.events import Events, Shape
from recommender.dataset.ratings import Ratings
from recommender.models.base import Predictor
from recommender.models.registry import MODELS, model_class

PREDICTORS = [name for name in MODELS if issubclass(model_class(name), Predictor)]
RANKERS = [name for name in MODELS if name not in PREDICTORS]
ON_RATINGS = [name for name in MODELS if not model_class(name).lacks(Shape(9, 9, 9, True, True, True, True))]
ON_EVENTS = [name for name in MODELS if not model_class(name).lacks(Shape(9, 9, 9, False, True, True, True, True))]
every_model = pytest.mark.parametrize("name", ON_RATINGS)
every_predictor = pytest.mark.parametrize("name", PREDICTORS)

QUICK = {"bayes": {"epochs": 12}, "sequence": {"epochs": 0.3}, "next": {"trees": 10}, "implicit_als": {"epochs": 2}}
AWKWARD = {
    "one rating": [("u", "a", 3)],
    "one user": [("u", "a", 1), ("u", "b", 4), ("u", "c", 5)],
    "one item": [("u", "a", 1), ("v", "a", 4), ("w", "a", 5)],
    "no overlap": [("u", "a", 1), ("v", "b", 4), ("w", "c", 5)],
    "constant": [(u, i, 0.1) for u in "uvwxyz" for i in "abcdefgh" if (ord(u) + ord(i)) % 3],
    "zero": [(u, i, 0) for u in "uvwxyz" for i in "abcdefgh" if (ord(u) + ord(i)) % 3],
    "negative": [(u, i, -(ord(u) * ord(i) % 7)) for u in "uvwxyz" for i in "abcdefgh" if (ord(u) + ord(i)) % 3],
    "fractional": [
        (u, i, (1 + ord(u) * ord(i) % 11) / 13) for u in "uvwxyz" for i in "abcdefgh" if (ord(u) + ord(i)) % 3
    ],
}


def fit(name, ratings):
    return estimator_class(name)().fit(ratings)


def rebuilt(ratings, frame):
    return Ratings.from_rows(Ratings.from_frame(frame).to_table(), item_attributes=ratings.item_attributes)


@pytest.fixture(scope="module")
def large():
    """Enough that every kernel's work is shared out: the coarsest shares are of 200,000 rows."""
    return {
        "ratings": generation.planted(3_000, 700, 420_000, seed=2),
        "events": generation.events(3_000, 700, 220_000, seed=2),
    }


@pytest.fixture(scope="module")
def halves(planted):
    return recommender.split(planted, "random")


@pytest.fixture(scope="module")
def fitted(halves):
    models = {}
    return lambda name: models.get(name) or models.setdefault(name, fit(name, halves[0]))


@pytest.mark.parametrize("name", MODELS)
def test_the_registry_and_the_class_agree(name):
    kind = model_class(name)
    assert kind.name == name
    assert getattr(recommender, kind.__name__).__doc__ == kind.__doc__ is not None
    assert all(field.description for field in kind.Settings.model_fields.values())


@every_model
def test_lists_are_full_sorted_and_hold_nothing_rated(name, fitted, halves):
    train = halves[0].to_frame()
    lists = fitted(name).recommend(n=30)
    remaining = halves[0].n_items - train.groupby("user_id").size()
    assert lists.groupby("user_id").size().to_dict() == remaining[remaining > 0].clip(upper=30).to_dict()
    assert lists.merge(train, on=["user_id", "item_id"]).empty
    assert (lists.groupby("user_id").score.diff().dropna() <= 0).all()


@every_model
def test_an_unknown_user_gets_the_popular_list(name, fitted):
    listed = fitted(name).recommend(["nobody"])
    assert listed.cold.all()
    assert listed.item_id.tolist() == fitted("trending").recommend(["nobody"]).item_id.tolist()


@every_predictor
def test_unknown_ids_get_a_cold_prediction_near_the_mean(name, fitted, halves):
    pairs = pd.DataFrame({"user_id": ["nobody", "1", "nobody", "1"], "item_id": ["nothing", "nothing", "1", "1"]})
    predicted = fitted(name).predict(pairs, intervals=True)
    assert predicted.cold.tolist() == [True, True, True, False]
    assert abs(predicted.predicted[0] - halves[0].mean) < 0.5
    assert ((predicted.low <= predicted.predicted) & (predicted.predicted <= predicted.high)).all()


@every_predictor
def test_lists_follow_the_predictions(name, fitted):
    lists = fitted(name).recommend()
    np.testing.assert_allclose(lists.score.clip(1, 5), lists.predicted, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in PREDICTORS if name != "mean"])
def test_planted_tastes_are_predicted_better_than_by_the_mean(name, fitted, halves):
    assert fitted(name).rmse(halves[1]) < 0.95 * fitted("mean").rmse(halves[1])


@every_model
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_ratings_give_finite_answers_on_the_scale(name, case):
    frame = pd.DataFrame(AWKWARD[case], columns=["user_id", "item_id", "rating"])
    model = fit(name, frame.assign(timestamp=1_700_000_000 + np.arange(len(frame)) // 2))
    lists = model.recommend(n=100)
    assert len(lists) == frame.user_id.nunique() * frame.item_id.nunique() - len(frame)
    assert np.isfinite(lists.score).all()
    if name in PREDICTORS:
        pairs = pd.DataFrame([(u, i) for u in "uvn" for i in "abn"], columns=["user_id", "item_id"])
        estimates = model.predict(pairs, intervals=True)[["predicted", "low", "high"]].to_numpy()
        assert ((frame.rating.min() <= estimates) & (estimates <= frame.rating.max())).all()


@every_model
def test_a_scale_multiplied_by_100_changes_only_the_units(name, fitted, halves):
    frame = halves[0].to_frame()
    scaled = fit(name, rebuilt(halves[0], frame.assign(rating=frame.rating * 100)))
    if name in PREDICTORS:
        expected = fitted(name).predict(halves[1]).predicted
        np.testing.assert_allclose(scaled.predict(halves[1]).predicted / 100, expected, atol=0.01)
    else:
        lists = scaled.recommend()  # a tree can turn a difference in rounding into a swap of two neighbours
        assert len(lists.merge(fitted(name).recommend(), on=["user_id", "item_id"])) > 0.95 * len(lists)


@every_model
def test_shuffled_rows_change_nothing(name, fitted, halves):
    shuffled = rebuilt(halves[0], halves[0].to_frame().sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(fit(name, shuffled).recommend(), fitted(name).recommend(), check_exact=True)


@pytest.mark.parametrize(
    ("name", "kind"), [*((name, "ratings") for name in ON_RATINGS), *((name, "events") for name in ON_EVENTS)]
)
def test_one_thread_and_two_agree_exactly(name, kind, large, monkeypatch):
    answers = []
    for threads in "12":
        monkeypatch.setenv("RECOMMENDER_THREADS", threads)
        data = Events.from_rows(large[kind].rows, item_attributes=large[kind].item_attributes)
        model = estimator_class(name)(
            **{part: dict(QUICK[part]) for part in QUICK if part != name}, **QUICK.get(name, {})
        ).fit(data)
        answers.append(model.recommend(data.users.text[::3]))
    pd.testing.assert_frame_equal(*answers, check_exact=True)


@pytest.mark.parametrize("name", [name for name in RANKERS if name != "popular"])
def test_every_ranker_beats_popular_on_planted_ratings_and_events(name, shop):
    made = generation.planted(600, 200, 20_000, seed=3)
    suited = [Ratings.from_rows(made.rows)] * (name in ON_RATINGS) + [shop] * (name in ON_EVENTS)
    assert suited
    follows_the_clock = model_class(name).lacks(shop.shape._replace(has_times=False))
    for data in suited:
        train, test = recommender.split(data, None if data.ratings or follows_the_clock else "latest")
        assert fit(name, train).ndcg(test) > 1.05 * fit("popular", train).ndcg(test)


@pytest.mark.parametrize("name", ON_EVENTS)
def test_on_events_lists_are_full_obey_the_rule_on_repeats_and_survive_saving(name, shop, tmp_path):
    some = shop.select(shop.user_index < 100)
    for repeats in [True, False][: 1 + (name in ON_RATINGS)]:
        model = estimator_class(name)().fit(some, repeats=repeats)
        lists = model.recommend()
        assert len(lists) == 1_000
        assert lists.merge(some.to_frame(), on=["user_id", "item_id"]).empty != repeats
    model.save(tmp_path)
    pd.testing.assert_frame_equal(recommender.load(tmp_path).recommend(), lists, check_exact=True)
    assert len(model.fold_in(shop.select(shop.user_index == 100)).recommend()) == 10


@every_model
def test_a_saved_model_answers_the_same_and_holds_no_pickle(name, fitted, halves, tmp_path):
    fitted(name).save(tmp_path)
    loaded = recommender.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.recommend(), fitted(name).recommend(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.fold_in(halves[1]).recommend(), fitted(name).fold_in(halves[1]).recommend())
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {".npy", ".arrow", ".json"}


@every_model
def test_folding_in_known_users_gives_nearly_their_own_lists(name, fitted, halves):
    before = fitted(name).recommend()
    frame = halves[0].to_frame()
    some = frame[frame.user_id.str.endswith("7")]
    folded = fitted(name).fold_in(some.assign(user_id="new " + some.user_id)).recommend()
    shared = folded.assign(user_id=folded.user_id.str.removeprefix("new ")).merge(before, on=["user_id", "item_id"])
    assert len(shared) >= 0.8 * len(folded) > 0
    pd.testing.assert_frame_equal(fitted(name).recommend(), before, check_exact=True)


@every_model
def test_a_newcomer_who_rated_only_unknown_items_still_gets_a_list(name, fitted):
    newcomer = pd.DataFrame({"user_id": ["new"], "item_id": ["nothing"], "rating": [5]})
    listed = fitted(name).fold_in(newcomer).recommend()
    assert len(listed) == 10
    assert np.isfinite(listed.score).all()
