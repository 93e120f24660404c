"""content, and the hybrid that leans on it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recommender
from recommender import generation
from recommender.dataset.ratings import Ratings

KINDS = {
    "category": pa.array(["tea", "coffee"] * 20),
    "list": pa.array([["hot", "leaf"], ["hot", "bean"]] * 20),
    "number": pa.array([n % 2 * 100.0 + n for n in range(40)]),
    "text": pa.array([f"Blend {n}, of {'roasted beans' if n % 2 else 'green leaves'}" for n in range(40)]),
}


@pytest.fixture(scope="module")
def catalogue():
    made = generation.planted(600, 300, 40_000, seed=4)
    return Ratings.from_rows(made.rows, item_attributes=made.item_attributes)


@pytest.fixture(scope="module")
def withheld(catalogue):
    """(train, test), where test is every rating of a fifth of the items."""
    new = catalogue.item_index % 5 == 0
    return catalogue.select(~new), catalogue.select(new)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_attribute_leads_users_to_the_unrated_item_of_their_taste(kind):
    rows = [(f"u{user}", str(item), 5 if user % 2 == item % 2 else 1) for user in range(6) for item in range(38)]
    table = Ratings.from_frame(pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])).to_table()
    attributes = pa.table(
        {"item_id": [str(n) for n in range(40)], "title": pa.nulls(40, pa.string()), "x": KINDS[kind]}
    )
    best = recommender.Content().fit(Ratings.from_rows(table, item_attributes=attributes)).recommend(n=1)
    assert best.item_id.tolist() == ["38", "39"] * 3
    assert best.cold.all()
    assert (best.predicted > 3.2).all()


def test_tastes_are_the_exact_ridge_regression(planted):
    model = recommender.Content(penalty=4).fit(planted)._model
    own = planted.user_index == 0
    everything, levels = np.arange(planted.n_items, dtype=np.int32), model._levels()
    features, rated = model._matrix.toarray(), planted.item_index[own]
    residuals = planted.values[own] - levels.user[0] - levels.item[rated]
    tastes = np.linalg.solve(
        features[rated].T @ features[rated] + 4 * np.eye(features.shape[1]), features[rated].T @ residuals
    )
    expected = levels.user[0] + levels.item[:-1] + features @ tastes
    np.testing.assert_allclose(model.predict(np.zeros_like(everything), everything), expected, atol=5e-3)


def test_with_no_attributes_content_is_the_baseline(planted):
    frame = planted.to_frame()
    assert recommender.Content().fit(frame).rmse(frame) == pytest.approx(recommender.Baseline().fit(frame).rmse(frame))


@pytest.mark.parametrize("kind", [recommender.Content, recommender.Hybrid])
def test_withheld_items_are_predicted_better_than_by_the_baseline(withheld, kind):
    train, test = withheld
    assert kind().fit(train).rmse(test) < 0.99 * recommender.Baseline().fit(train).rmse(test)


def test_hybrid_is_no_worse_than_its_best_part(catalogue):
    train, test = recommender.split(catalogue, "random")
    parts = recommender.Bayes(), recommender.Autoencoder(), recommender.ItemKNN()
    best = min(part.fit(train).rmse(test) for part in parts)
    assert recommender.Hybrid().fit(train).rmse(test) <= 1.002 * best  # its weights come from a sample


def test_hybrid_beats_parts_that_err_differently(catalogue):
    train, test = recommender.split(catalogue, "random")
    hasty = {"epochs": 10}  # so few draws leave noise, which a blend averages out
    best = min(part.fit(train).rmse(test) for part in (recommender.Bayes(**hasty), recommender.ALS()))
    assert recommender.Hybrid(models=["bayes", "als"], bayes=hasty).fit(train).rmse(test) < 0.998 * best


def test_hybrid_stretches_a_part_that_keeps_too_near_the_baseline(catalogue):
    train, test = recommender.split(catalogue, "random")
    timid = {"penalty": 300}
    blend = recommender.Hybrid(models=["content", "baseline"], content=timid).fit(train)
    assert np.median(blend._model.weights[:, 1]) < -0.3
    assert blend.rmse(test) < recommender.Content(**timid).fit(train).rmse(test)


def test_hybrid_is_its_first_part_where_there_is_too_little_to_tell():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"user_id": np.arange(200) // 10, "item_id": np.arange(200) % 23})
    frame["rating"] = random.integers(1, 6, 200)
    blend = recommender.Hybrid(models=["baseline", "item_knn", "slope_one"]).fit(frame)
    assert blend.rmse(frame) == pytest.approx(recommender.Baseline().fit(frame).rmse(frame))


def test_hybrid_gives_a_useless_part_little_weight(catalogue):
    weights = recommender.Hybrid(models=["mean", "als"]).fit(catalogue)._model.weights
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert ((weights[:, 0] >= 0) & (weights[:, 0] < 0.2)).all()


@pytest.mark.parametrize(
    ("models", "message"), [(["popular"], "only ranks"), (["alz"], "Did you mean 'als'"), (["hybrid"], "from itself")]
)
def test_hybrid_refuses_parts_that_it_cannot_blend(planted, models, message):
    with pytest.raises(recommender.RecommenderError, match=message):
        recommender.Hybrid(models=models).fit(planted)
