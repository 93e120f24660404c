import numpy as np
import pandas as pd
import pytest

import recommender

SURVEY = pd.DataFrame({"user": list("uuvvw"), "item": list("abaca"), "rating": [5, 3, 4, 1, 2]})


def biases(model, side):
    return model.terms(side).bias.tolist()


def test_plain_biases_are_means_less_the_mean():
    model = recommender.Baseline(plain=True).fit(SURVEY)
    assert biases(model, "users") == pytest.approx([4 - 3, 2.5 - 3, 2 - 3])
    assert biases(model, "items") == pytest.approx([11 / 3 - 3, 3 - 3, 1 - 3])


def test_one_damped_pass_by_hand():
    model = recommender.Baseline(damping=2, item_damping=1, epochs=1).fit(SURVEY)
    assert biases(model, "items") == pytest.approx([2 / 4, 0, -2 / 2])
    assert biases(model, "users") == pytest.approx([(1.5 + 0) / 4, (0.5 - 1) / 4, -1.5 / 3])


def test_the_estimated_dampings_are_the_planted_variance_ratios():
    random = np.random.default_rng(0)
    users, items = random.integers(0, 2000, 60_000), random.integers(0, 1500, 60_000)
    values = random.normal(0, 0.5, 2000)[users] + random.normal(0, 0.25, 1500)[items] + random.normal(0, 1, 60_000)
    fitted = recommender.Baseline().fit(pd.DataFrame({"user": users, "item": items, "rating": values}))._model
    assert (fitted.user_damping, fitted.item_damping) == pytest.approx((4, 16), rel=0.15)
