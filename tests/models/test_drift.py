"""bayes on ratings with times."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender.dataset.tidy_rows import NO_TIME
from recommender.models.factorization.traces import _Trail

PAIR = ["user_id", "item_id"]
N_USERS, N_ITEMS, VISITS, PER_VISIT = 240, 150, 6, 10


def visits(mood, slide):
    """Each user rates on six visits a month apart. A visit has a mood, and standards slide from one to the next."""
    random = np.random.default_rng(0)
    users, place = np.indices((N_USERS, VISITS * PER_VISIT)).reshape(2, -1)
    items, visit = random.random((N_USERS, N_ITEMS)).argsort(axis=1)[users, place], place // PER_VISIT
    levels = random.normal(0, mood, (N_USERS, VISITS)) + random.normal(0, slide, (N_USERS, VISITS)).cumsum(axis=1)
    rating = random.normal(0, 0.5, N_ITEMS)[items] + levels[users, visit] + random.normal(0, 0.5, len(users))
    seconds = 1_600_000_000 + 86_400 * (users + 30 * visit) + 20 * place
    when = pd.to_datetime(seconds, unit="s", utc=True)
    return pd.DataFrame({"user_id": users.astype(str), "item_id": items.astype(str), "rating": rating, "time": when})


def fitted(train):
    return recommender.Bayes(epochs=60).fit(train)


def error(model, test, columns):
    return ((model.predict(test[columns]).predicted - test.rating.to_numpy()) ** 2).mean() ** 0.5


@pytest.fixture(scope="module")
def frame():
    return visits(mood=0.3, slide=0.4)


@pytest.fixture(scope="module")
def parts(frame):
    """(train, a random tenth of the past, the last visits)"""
    is_last = frame.groupby("user_id").cumcount() >= (VISITS - 1) * PER_VISIT
    is_held = np.random.default_rng(1).random(len(frame)) < 0.1
    return frame[~is_last & ~is_held], frame[~is_last & is_held], frame[is_last]


@pytest.fixture(scope="module")
def drifting(parts):
    return fitted(parts[0])


@pytest.fixture(scope="module")
def steady(parts):
    return fitted(parts[0].drop(columns="time"))


def test_a_pair_with_a_time_is_predicted_for_that_moment(drifting, steady, parts):
    assert drifting.rmse(parts[1]) < 0.58 < 0.68 < steady.rmse(parts[1])  # the noise alone is 0.5


def test_a_pair_without_one_is_predicted_as_the_next_rating(drifting, steady, parts):
    assert error(drifting, parts[2], PAIR) < 0.97 * error(steady, parts[2], PAIR)


@pytest.mark.parametrize(("part", "timed"), [(1, True), (2, True), (2, False)])
def test_intervals_cover_four_in_five(drifting, parts, part, timed):
    test = recommender.Ratings.from_frame(parts[part] if timed else parts[part].drop(columns="time"))
    predicted = drifting.predict(test, intervals=True)
    assert predicted.rating.between(predicted.low, predicted.high).mean() == pytest.approx(0.8, abs=0.04)


def test_the_terms_sum_to_the_next_rating(drifting):
    model, pairs = drifting._model, np.array([[0, 5, -1, 7], [3, 9, 2, -1]], np.int32)
    np.testing.assert_array_equal(model.terms().predict(*pairs), model.predict_at(*pairs, np.full(4, NO_TIME)))


def test_being_away_does_not_change_the_next_rating(drifting, parts):
    own = parts[0][parts[0].user_id == "3"]
    now, long_ago = (drifting.fold_in(own.assign(time=own.time - pd.Timedelta(days=days))) for days in (0, 3_000))
    np.testing.assert_allclose(now.terms("users").bias, long_ago.terms("users").bias)


def test_newcomers_drift_too(drifting, parts):
    train, inside, ahead = (part.assign(user_id="new " + part.user_id) for part in parts)
    folded, untimed = drifting.fold_in(train), drifting.fold_in(train.drop(columns="time"))
    assert folded.rmse(inside) == pytest.approx(drifting.rmse(parts[1]), rel=0.03)
    assert error(folded, ahead, PAIR) == pytest.approx(error(drifting, parts[2], PAIR), rel=0.03)
    assert error(folded, ahead, PAIR) < 0.97 * error(untimed, ahead, PAIR)


def test_a_saved_model_answers_the_same_for_a_moment(drifting, parts, tmp_path):
    drifting.save(tmp_path)
    test = recommender.Ratings.from_frame(parts[1])
    again = recommender.load(tmp_path).predict(test, intervals=True)
    pd.testing.assert_frame_equal(again, drifting.predict(test, intervals=True), check_exact=True)


def test_times_cost_nothing_where_nothing_drifts():
    train, test = recommender.split(visits(mood=0, slide=0), "random")
    without = fitted(train.to_frame().drop(columns="rated_at")).rmse(test)
    assert fitted(train).rmse(test) <= 1.002 * without


def test_ratings_without_a_time_may_be_among_the_rest(parts, steady):
    train = parts[0].assign(time=parts[0].time.mask(np.arange(len(parts[0])) % 4 == 0))
    assert fitted(train).rmse(parts[1]) < 0.9 * steady.rmse(parts[1])


def test_a_blend_lends_the_drift_to_parts_that_ignore_time(drifting, parts):
    blend = recommender.Hybrid(models=["bayes", "baseline"], bayes={"epochs": 60}).fit(parts[0])
    blend._model.weights = np.tile([0.0, 1.0], (len(blend._model.weights), 1))
    assert blend.rmse(parts[1]) < 1.03 * drifting.rmse(parts[1])
    some_timed = parts[1].assign(time=parts[1].time.mask(np.arange(len(parts[1])) > 0))
    pd.testing.assert_frame_equal(
        blend.predict(some_timed, intervals=True)[1:], blend.predict(parts[1][PAIR], intervals=True)[1:]
    )


def test_a_predictor_that_ignores_time_is_asked_as_ever(parts):
    model = recommender.Baseline().fit(parts[0])
    assert model.rmse(parts[1]) == model.rmse(parts[1].drop(columns="time"))


moments = st.integers(-50, 50) | st.just(NO_TIME)


@given(
    st.lists(st.lists(moments, max_size=8), min_size=1, max_size=3), st.lists(st.tuples(st.integers(-1, 2), moments))
)
def test_near_means_are_the_plain_weighted_means(rows, questions):
    indptr, clock = np.cumsum([0, *map(len, rows)]), np.array([time for row in rows for time in row], np.int64)
    values, scales = np.cos(np.arange(len(clock)), dtype=np.float32), np.array([0.5, 20, np.inf])
    owners, times = np.array([one for one in questions if one[0] < len(rows)], np.int64).reshape(-1, 2).T
    found = _Trail(indptr, clock, values, 2.0).near(owners.astype(np.int32), times, scales)
    for owner, time, means in zip(owners, times, found, strict=True):
        own = [] if owner < 0 or time == NO_TIME else [at for at in range(*indptr[owner:][:2]) if clock[at] != NO_TIME]
        weights = np.exp(-np.abs(clock[own] - time) / scales[:, None])
        np.testing.assert_allclose(means, weights @ values[own] / (weights.sum(axis=1) + 2), atol=1e-6)
