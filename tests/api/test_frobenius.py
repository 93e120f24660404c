import numpy as np
import pandas as pd
import pytest

import recommender

RATINGS = pd.DataFrame([(1, "a", 5), (1, "b", 1), (2, "a", 2)], columns=["user_id", "item_id", "rating"])
USERS, ITEMS = {2: [0, 1], 1: [1, 2]}, {"a": [2, 3], "b": [1, 0], "unrated": [9, 9]}


def test_only_rated_cells_count_and_nothing_is_clipped():
    by_hand = np.sqrt((5 - 8) ** 2 + (1 - 1) ** 2 + (2 - 3) ** 2)
    assert recommender.frobenius_norm(RATINGS, user_factors=USERS, item_factors=ITEMS) == by_hand
    assert recommender.frobenius_norm(RATINGS, user_factors=pd.DataFrame(USERS).T, item_factors=ITEMS) == by_hand


def test_a_fitted_models_norm_is_that_of_its_factors(planted):
    model = recommender.NMF(factors=3, biased=False, penalty=1).fit(planted)
    users, items = (model.terms(f"{kind}s").set_index(f"{kind}_id").drop(columns="bias") for kind in ("user", "item"))
    given = recommender.frobenius_norm(planted, user_factors=users, item_factors=items)
    assert recommender.frobenius_norm(planted, model) == pytest.approx(given)


@pytest.mark.parametrize(
    ("users", "message"),
    [
        ({1: [1, 2]}, "no vector for the user '2'"),
        ({1: [1], 2: [1]}, "must match"),
        ({1: [1, 2], 2: [1]}, "all of one length"),
        (np.ones((2, 2)), "whose each vector is"),
        (None, "both user_factors"),
    ],
)
def test_factors_that_do_not_fit_are_refused(users, message):
    with pytest.raises(recommender.RecommenderError, match=message):
        recommender.frobenius_norm(RATINGS, user_factors=users, item_factors=ITEMS)
