"""svd, nmf and co_cluster recover what was planted."""

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender.dataset.ratings import Ratings
from recommender.examples.tables import read_table


def halves_of(table):
    """A third of a dense table's cells to learn from, and the rest to test."""
    users, items = np.indices(table.shape).reshape(2, -1)
    frame = pd.DataFrame({"user_id": users, "item_id": items, "rating": table.ravel()})
    seen = np.random.default_rng(0).random(len(frame)) < 1 / 3
    return Ratings.from_frame(frame[seen]), Ratings.from_frame(frame[~seen])


@pytest.fixture(scope="module")
def rank_two():
    random = np.random.default_rng(1)
    return halves_of(random.uniform(0, 2, (150, 2)) @ random.uniform(0, 2, (2, 100)))


def factors(model, side):
    return model.terms(side).filter(like="factor").to_numpy()


@pytest.mark.parametrize("n_factors", [3, 11])
def test_svd_finds_planted_factors(rank_two, n_factors):
    train, test = rank_two
    model = recommender.SVD(factors=n_factors, epochs=100).fit(train)
    assert model.rmse(test) < 0.4 * recommender.Baseline().fit(train).rmse(test)
    assert factors(model, "items").shape == (100, n_factors)


def test_svd_survives_one_wild_rating(rank_two):
    frame = rank_two[0].to_frame()
    frame.loc[0, "rating"] = 1e6
    assert np.isfinite(recommender.SVD().fit(frame).recommend().score).all()


def test_svd_says_when_its_steps_are_too_large(rank_two):
    with pytest.raises(recommender.RecommenderError, match="learning_rate"):
        recommender.SVD(learning_rate=1, penalty=0).fit(rank_two[0])


def test_textbook_nmf_takes_missing_as_missing(rank_two):
    train, test = rank_two
    model = recommender.NMF(factors=2, biased=False, penalty=0, epochs=200).fit(train)
    assert model.rmse(test) < 0.02
    assert not model.terms("users").bias.any()
    assert model.fold_in(train).rmse(test) < 0.02
    stranger, known = (
        model.predict(pd.DataFrame({"user_id": users, "item_id": "1"})).predicted.mean()
        for users in (["nobody"], train.users.text.to_pylist())
    )
    assert stranger == pytest.approx(known, abs=0.01)


@pytest.mark.parametrize("biased", [True, False])
def test_nmf_has_no_negative_factor_even_for_negative_ratings(rank_two, biased):
    train, test = (part.to_frame().eval("rating = rating - 4") for part in rank_two)
    model = recommender.NMF(biased=biased).fit(train)
    assert min(factors(model, side).min() for side in ("users", "items")) >= 0
    assert model.rmse(test) < recommender.Baseline().fit(train).rmse(test)


def test_restarts_escape_a_local_minimum():
    ratings = read_table("factors", "items-in-rows")

    def worst(restarts):
        model = recommender.NMF(factors=2, biased=False, penalty=0, epochs=100, restarts=restarts)
        return max(recommender.frobenius_norm(ratings, model.fit(ratings, seed=seed)) for seed in range(8))

    assert worst(restarts=1) > 1
    assert worst(restarts=3) == pytest.approx(0.7646, abs=1e-4)


def test_co_cluster_finds_planted_blocks():
    table = np.array([[5, 1, 3], [1, 5, 3], [3, 3, 1]])[np.arange(120) % 3][:, np.arange(90) % 3]
    train, test = halves_of(table + np.random.default_rng(2).normal(0, 0.2, table.shape))
    assert recommender.CoCluster().fit(train).rmse(test) < 0.3 * recommender.Baseline().fit(train).rmse(test)


def test_plain_co_cluster_is_the_papers_formula():
    table = np.array([[5, 1], [1, 4]])[np.arange(40) % 2][:, np.arange(30) % 2]
    train, test = (part.to_frame() for part in halves_of(table + np.random.default_rng(2).normal(0, 0.2, table.shape)))
    train, test = (part.assign(g=part.user_id.map(int) % 2, h=part.item_id.map(int) % 2) for part in (train, test))

    def mean(*keys):
        return test.join(train.groupby(list(keys)).rating.mean().rename("found"), on=keys).found

    expected = mean("g", "h") + mean("user_id") - mean("g") + mean("item_id") - mean("h")
    model = recommender.CoCluster(user_clusters=2, item_clusters=2, plain=True).fit(train)
    found = model.predict(test[["user_id", "item_id"]]).predicted
    np.testing.assert_allclose(found, expected.clip(train.rating.min(), train.rating.max()), atol=1e-5)
