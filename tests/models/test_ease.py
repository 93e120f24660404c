import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import recommender
from recommender.kernels.linear import invert_in_place


def frame_of(matrix, prefix=""):
    users, items = np.nonzero(matrix)
    return pd.DataFrame({"user": [f"{prefix}{u:03}" for u in users], "item": [f"{i:03}" for i in items], "rating": 1})


def scores_of(model, shape):
    lists, scores = model.recommend(n=shape[1]), np.zeros(shape)
    scores[lists.user_id.str[-3:].astype(int), lists.item_id.astype(int)] = lists.score
    return scores


def weights(x, penalty):
    inverse = np.linalg.inv(x.T @ x + penalty * np.eye(x.shape[1]))
    return np.eye(len(inverse)) - inverse / np.diag(inverse)


@pytest.mark.parametrize("shape", [(400, 300), (45, 300)], ids=["by items", "by users"])
def test_scores_are_the_papers_closed_form(shape):
    random = np.random.default_rng(0)
    x, newcomers = (random.random(shape) < 0.3) * 1.0, (random.random((3, shape[1])) < 0.3) * 1.0
    model = recommender.Ease(penalty=20).fit(frame_of(x))
    np.testing.assert_allclose(scores_of(model, shape), x @ weights(x, 20) * (1 - x), atol=1e-4)
    folded = scores_of(model.fold_in(frame_of(newcomers, "new")), newcomers.shape)
    np.testing.assert_allclose(folded, newcomers @ weights(x, 20) * (1 - newcomers), atol=1e-4)


def test_items_past_the_cap_score_nothing():
    x = (np.random.default_rng(1).random((200, 30)) < np.tile([0.5, 0.5, 0.08], 10)) * 1.0
    core, expected = np.arange(30) % 3 < 2, np.zeros(x.shape)
    expected[:, core] += x[:, core] @ weights(x[:, core], 5)
    model = recommender.Ease(penalty=5, max_items=20).fit(frame_of(x))
    np.testing.assert_allclose(scores_of(model, x.shape), expected * (1 - x), atol=1e-4)


def test_the_tiled_inverse_is_the_inverse():
    x = np.random.default_rng(2).normal(size=(700, 600))
    matrix = x.T @ x + 50 * np.eye(600)
    upper = np.triu(matrix).astype(np.float32)
    invert_in_place(upper)
    np.testing.assert_allclose(upper @ matrix, np.eye(600), atol=1e-4)


def test_likely_liked_is_the_product_of_two_chances(planted):
    lists = recommender.LikelyLiked().fit(planted, liked=4).recommend()
    rated = lists.merge(recommender.Ease().fit(planted).recommend(n=80), on=["user_id", "item_id"]).score_y
    bayes = recommender.Bayes().fit(planted)._recommender
    pairs = planted.users.indices(lists.user_id), planted.items.indices(lists.item_id)
    liked = norm.sf(3.5, bayes.unclipped(*pairs), bayes.intervals.widths(*pairs))
    np.testing.assert_allclose(lists.score, rated.clip(0) * liked, atol=0.015)


@pytest.mark.parametrize("n_users", [12, 60])
def test_with_repeats_a_users_own_items_get_the_formulas_score_too(n_users):
    taken = np.random.default_rng(0).random((n_users, 30)) < 0.3
    taken[0], taken[:, 0] = True, True
    users, items = np.nonzero(taken)
    frame = pd.DataFrame({"user_id": users + 100, "item_id": items + 100, "rating": 1})
    model = recommender.Ease(penalty=3).fit(frame, repeats=True)
    inverse = np.linalg.inv(taken.T @ taken.astype(float) + 3 * np.eye(30))
    expected = taken @ (np.eye(30) - inverse / inverse.diagonal())
    for fitted in (model, model.fold_in(frame)):
        scores = fitted.recommend(n=30).pivot(index="user_id", columns="item_id", values="score")
        np.testing.assert_allclose(scores, expected, atol=1e-4)
