import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import recommender
from recommender import generation
from recommender.kernels.arrays import Rows
from recommender.models.factorization.reconstruction import Batch, Network, add_gradient


def plain_loss(network, inputs, targets, rated, penalties):
    """The same network on dense arrays, in double precision."""
    encoder, decoder, code_bias = network
    codes = 1 / (1 + np.exp(-(inputs @ encoder + code_bias))) - 0.5
    codes[:, 0] = 1
    pull = penalties * rated.sum(axis=0)
    errors = (codes @ decoder.T - targets)[rated]
    return (errors @ errors + pull[0] @ (encoder**2).sum(axis=1) + pull[1] @ (decoder**2).sum(axis=1)) / 2


@pytest.mark.parametrize("width", [3, 19])
def test_the_gradient_is_the_slope_of_the_loss(width):
    random = np.random.default_rng(0)
    rated = random.random((7, 21)) < 0.6
    rated[2], rated[:, 4] = False, False
    inputs, targets = random.normal(size=(2, *rated.shape)).astype(np.float32) * rated
    penalties, pattern = random.uniform(0, 0.3, (2, 21)), sparse.csr_array(rated)
    network = Network(*(random.normal(0, 0.4, (rows, width)).astype(np.float32) for rows in (21, 21, 1)))
    batch = Batch.of(Rows(pattern.indptr.astype(np.int64), pattern.indices, inputs[rated]), targets[rated], penalties)
    gradient = Network(*map(np.zeros_like, network))
    add_gradient(network, batch, gradient)

    exact = [matrix.astype(np.float64) for matrix in network]
    for matrix, found in zip(exact, gradient, strict=True):
        slopes = np.empty_like(matrix)
        for place in np.ndindex(matrix.shape):
            losses = []
            for step in (1e-5, -2e-5, 1e-5):
                matrix[place] += step
                losses.append(plain_loss(exact, inputs, targets, rated, penalties))
            slopes[place] = (losses[0] - losses[1]) / 2e-5
        np.testing.assert_allclose(found, slopes, atol=1e-4)


@pytest.fixture(scope="module")
def halves():
    return recommender.split(recommender.Ratings.from_rows(generation.planted(500, 200, 30_000, seed=3).rows), "random")


@pytest.fixture(scope="module")
def model(halves):
    return recommender.Autoencoder().fit(halves[0])


def test_it_finds_most_of_what_a_factorization_finds(model, halves):
    baseline, als = (kind().fit(halves[0]).rmse(halves[1]) for kind in (recommender.Baseline, recommender.ALS))
    assert baseline - model.rmse(halves[1]) > 0.7 * (baseline - als) > 0


def test_newcomers_are_predicted_as_well_as_known_users(model, halves):
    train, test = (half.to_frame().assign(user_id=lambda rows: "new " + rows.user_id) for half in halves)
    assert model.fold_in(train).rmse(test) == pytest.approx(model.rmse(halves[1]), rel=0.01)


def test_the_cost_follows_the_ratings():
    """As a dense matrix, these 60,000 users and 60,000 items would take 14 GB."""
    users = np.arange(120_000) // 2
    frame = pd.DataFrame({"user_id": users, "item_id": (users + np.arange(120_000) % 2) % 60_000})
    frame["rating"] = 1.0 + users % 5
    assert recommender.Autoencoder(penalty=1, epochs=1).fit(frame).rmse(frame) < frame.rating.std()
