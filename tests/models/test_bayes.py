import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recommender
from recommender.models.factorization.averaging import ProductAverage

N_USERS, N_ITEMS = 300, 200


@pytest.fixture(scope="module")
def world():
    """Rank-2 tastes that follow a genre and an age. Odd users are erratic, and some ids are never rated."""
    random = np.random.default_rng(0)
    age, genre = random.uniform(15, 75, N_USERS), random.integers(0, 2, N_ITEMS)
    truth = np.outer((age - 45) / 20, 2 * genre - 1) + np.outer(
        random.normal(0, 0.5, N_USERS), random.normal(size=N_ITEMS)
    )
    users, items = np.indices(truth.shape).reshape(2, -1)
    frame = pd.DataFrame({"user_id": users.astype(str), "item_id": items.astype(str), "truth": truth.ravel()})
    frame["rating"] = frame.truth + random.normal(0, np.where(users % 2, 0.8, 0.4))
    frame["erratic"], frame["new_user"], frame["new_item"] = users % 2 == 1, users >= 280, items >= 180
    seen = (random.random(len(frame)) < 0.25) & ~frame.new_user & ~frame.new_item
    ratings = recommender.Ratings.from_rows(
        pa.Table.from_pandas(frame[seen]),
        item_attributes=pa.table({"item_id": np.arange(N_ITEMS).astype(str), "genre": np.array(["x", "y"])[genre]}),
        user_attributes=pa.table({"user_id": np.arange(N_USERS).astype(str), "age": age}),
    )
    unseen = frame[~seen].reset_index(drop=True)
    predicted = recommender.Bayes().fit(ratings).predict(unseen[["user_id", "item_id"]], intervals=True)
    return unseen.join(predicted[["predicted", "low", "high"]])


def miss(rows):
    return ((rows.predicted - rows.truth) ** 2).mean() ** 0.5


def test_planted_tastes_are_recovered(world):
    assert miss(world.query("not new_user and not new_item")) < 0.2 < 0.9 < world.truth.std()


@pytest.mark.parametrize("new", ["new_user", "new_item"])
def test_attributes_predict_for_those_with_no_ratings(world, new):
    assert miss(world.query(new)) < 0.65  # the part that attributes cannot know has sd 0.5


def test_intervals_cover_four_in_five_and_are_narrower_for_steady_users(world):
    warm = world.query("not new_user and not new_item")
    assert warm.rating.between(warm.low, warm.high).mean() == pytest.approx(0.8, abs=0.025)
    widths = (warm.high - warm.low).groupby(warm.erratic).mean()
    assert widths[True] > 1.5 * widths[False]


def test_the_average_of_products_survives_the_cuts():
    random = np.random.default_rng(1)
    left_basis, right_basis = random.normal(size=(50, 6)), random.normal(size=(40, 6))
    average, products, priors = ProductAverage(6, random.uniform(1, 9, 50), random.uniform(1, 9, 40)), [], []
    for _ in range(12):
        left, right = ((basis @ random.normal(size=(6, 3))).astype(np.float32) for basis in (left_basis, right_basis))
        average.add(left, right, np.array([1.0, 2.0, 3.0]))
        products.append(left @ right.T)
        priors.append(right * [1, 2, 3] @ right.T)
    left, right, variances = average.result()
    np.testing.assert_allclose(left @ right.T, np.mean(products, axis=0), atol=1e-3)
    np.testing.assert_allclose(right * variances @ right.T, np.mean(priors, axis=0), atol=1e-2)


def survey(seed, bias, taste):
    """(answered, not answered) by 40 people who each rate 8 of 20 items. With no bias, it is uniform noise."""
    random, shape = np.random.default_rng(seed), (40, 20)
    liking = 3 + random.normal(0, bias, (40, 1)) + random.normal(0, bias, 20) + random.normal(0, 0.8, shape)
    liking += taste * np.outer(random.choice([-1, 1], 40), random.choice([-1, 1], 20))
    stars = liking.round().clip(1, 5) if bias else random.integers(1, 6, shape)
    users, items = np.indices(shape).reshape(2, -1)
    frame = pd.DataFrame({"user_id": users, "item_id": items, "rating": stars.ravel()})
    answered = random.random(shape).argsort(axis=1).ravel() < 8
    return frame[answered], frame[~answered]


def over_baseline(train, test):
    return recommender.Bayes().fit(train).rmse(test) / recommender.Baseline().fit(train).rmse(test)


@pytest.mark.parametrize("bias", [0, 0.3])
def test_a_few_hundred_ratings_are_predicted_no_worse_than_by_the_baseline(bias):
    assert max(over_baseline(*survey(seed, bias, taste=0)) for seed in range(5)) < 1.003


def test_clear_tastes_in_a_few_hundred_ratings_are_still_found():
    assert over_baseline(*survey(0, bias=0.3, taste=1)) < 0.85
