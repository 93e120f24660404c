from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Ratings, RecommenderError, folds, split
from recommender.dataset.splitting import Holdout


def pairs(ratings):
    return set(ratings.to_frame()[["user_id", "item_id"]].itertuples(index=False))


@given(
    st.dictionaries(st.tuples(st.integers(0, 6), st.integers(0, 12)), st.integers(0, 3), min_size=1),
    st.sampled_from(["latest", "random"]),
    st.floats(0.05, 0.95),
    st.integers(0, 99),
)
def test_each_user_gives_their_share_and_keeps_a_rating(cells, method, size, seed):
    frame = pd.DataFrame([(*pair, 3, pd.Timestamp(2020, 1, 1 + day)) for pair, day in cells.items()])
    ratings = Ratings.from_frame(frame.set_axis(["user", "item", "rating", "time"], axis=1))
    train, test = split(ratings, method, test_size=size, seed=seed)
    assert pairs(train) | pairs(test) == pairs(ratings)
    assert len(train) + len(test) == len(ratings)
    for user, given_ in ratings.to_frame().groupby("user_id"):
        kept, held = (
            part.to_frame().pipe(lambda rows, user=user: rows[rows.user_id == user]) for part in (train, test)
        )
        assert len(kept) >= 1
        assert abs(len(held) - size * len(given_)) < 1
        if method == "latest" and len(held):
            assert kept.rated_at.max() <= held.rated_at.min()


def test_users_with_two_ratings_still_make_a_fifth_of_a_test_set():
    frame = pd.DataFrame({"user": np.arange(6000) // 2, "item": np.arange(6000) % 7, "rating": 1})
    assert len(split(frame)[1]) == pytest.approx(1200, rel=0.06)


@pytest.mark.parametrize("method", ["latest", "random", "users"])
def test_the_split_barely_moves_when_ratings_are_added(planted, method):
    fewer = planted.select(np.random.default_rng(0).random(len(planted)) > 0.02)
    before, after = pairs(split(fewer, method)[1]), pairs(split(planted, method)[1])
    assert len(before & after) > 0.93 * len(before)


def test_the_seed_matters(planted):
    assert pairs(split(planted, "random", seed=1)[1]) != pairs(split(planted, "random", seed=2)[1])


def test_time_has_one_cut_off(planted):
    train, test = split(planted, "time", test_size=0.25)
    assert train.times.max() <= test.times.min()
    assert len(test) == len(planted) / 4


def test_users_are_held_out_whole_and_half_folded_in(planted):
    ((train, test, known),) = Holdout("users", 0.2).splits(planted, n_folds=5, seed=0)
    assert (train.n_users, test.n_users) == (160, 40)
    assert (train.users.indices(test.users.text) == -1).all()
    assert pairs(train) | pairs(test) | pairs(known) == pairs(planted)
    assert 0 <= len(test) - len(known) <= 40


def test_folds_test_each_rating_once(planted):
    made = folds(planted, 4)
    assert set().union(*(pairs(test) for _, test in made)) == pairs(planted)
    assert sum(len(test) for _, test in made) == len(planted)
    assert not any(pairs(train) & pairs(test) for train, test in made)


def test_a_split_by_time_needs_times(planted):
    with pytest.raises(RecommenderError, match="needs times"):
        split(replace(planted, times=None), "latest")
