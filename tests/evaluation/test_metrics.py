from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recommender
from recommender.evaluation.metrics import list_quality
from recommender.evaluation.significance import Contest
from recommender.evaluation.tuning import climb


def ratings(*rows):
    return recommender.Ratings.from_frame(pd.DataFrame(rows, columns=["user", "item", "rating"]))


def test_list_quality_by_hand():
    train = ratings(*[(u, i, 5) for u, items in {"u": "a", "v": "abc", "w": "abcd", "x": "ab"}.items() for i in items])
    test = ratings(("u", "b", 1), ("u", "c", 5), ("u", "unseen", 5), ("v", "d", 1), ("new", "a", 4))
    quality = list_quality(recommender.Popular().fit(train)._recommender, replace(test, declared_liked=4), seed=0)
    second = 1 / np.log2(3)  # u is offered b, c, d; v liked nothing; new was not known
    assert quality.ndcg.tolist() == pytest.approx([second / (1 + second)])
    assert (quality.recall.tolist(), quality.precision.tolist(), quality.coverage) == ([0.5], [0.1], 0.75)


@pytest.mark.parametrize("seed", range(12))
def test_with_one_rating_each_a_gap_is_judged_like_a_paired_t_test(seed):
    random = np.random.default_rng(seed)
    first = random.normal(5, 3, 15)
    second = first + random.normal(0.5, 1, 15)
    contest = Contest({"first": first, "second": second}, np.ones(15))
    assert contest.differ("first", "second") == (stats.ttest_rel(first, second).pvalue < 0.05)
    assert contest.winner(["second", "first"]) == ("first" if contest.differ("first", "second") else "second")


def test_repeating_each_users_ratings_adds_no_certainty():
    losses = np.random.default_rng(0).random(30)
    once, tenfold = (Contest({"m": losses * n}, np.full(30, n)).loss("m") for n in (1, 10))
    assert once == pytest.approx(tenfold)


@pytest.mark.parametrize("best", range(7))
def test_a_ladder_is_climbed_to_its_best_rung(best):
    assert climb(range(7), lambda rung, other: abs(rung - best) < abs(other - best)) == best
