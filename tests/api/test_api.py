from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recommender
from recommender import RecommenderError


@pytest.fixture(scope="module")
def als(planted):
    return recommender.ALS().fit(planted)


@pytest.mark.parametrize(
    "form",
    [
        int,
        str,
        float,
        np.int64,
        np.float32,
        lambda one: [float(one)],
        lambda one: {one},
        lambda one: pa.array([one]),
        lambda one: np.array([one], float),
        lambda one: pd.Series([one], dtype=object),
        lambda one: iter([one]),
    ],
)
def test_an_id_finds_its_text_in_any_form(als, form):
    item = als.recommend("17").item_id.loc[lambda ids: ids.str.len() == 2].iloc[-1]
    found = als.recommend(form(17), among=form(int(item)))
    assert found[["user_id", "item_id", "cold"]].to_numpy().tolist() == [["17", item, False]]


def test_ids_of_mixed_types_and_long_floats_find_their_text():
    frame = pd.DataFrame({"user_id": [1e15, 7.0], "item_id": ["a", "b"], "rating": [1, 5]})
    model = recommender.Baseline().fit(frame)
    assert model.recommend(pd.Series([1e15, "7"])).item_id.tolist() == ["b", "a"]


@pytest.mark.parametrize("n", [0, -1, 2.5])
@pytest.mark.parametrize("call", ["recommend", "similar_items", "similar_users"])
def test_a_list_needs_a_whole_length_from_one_up(als, call, n):
    with pytest.raises(RecommenderError, match="whole number from 1 up"):
        getattr(als, call)(n=n)


@pytest.mark.parametrize("option", [{"seed": -1}, {"seed": None}, {"liked": float("nan")}])
def test_a_bad_option_of_fit_is_named(planted, option):
    with pytest.raises(RecommenderError, match=next(iter(option))):
        recommender.ALS().fit(planted, **option)


@pytest.mark.parametrize("settings", [{"als": {"factors": 2}}, {"penalty": 1e40}])
def test_a_setting_that_would_be_ignored_or_overflow_is_refused(settings):
    with pytest.raises(RecommenderError, match=next(iter(settings))):
        recommender.ALS(**settings)


def test_no_ratings_have_no_rmse(als, planted):
    with pytest.raises(RecommenderError, match="no ratings"):
        als.rmse(planted.select(np.zeros(len(planted), bool)))


def test_a_fold_in_keeps_the_similar_items_and_compares_the_newcomers(als, planted):
    own = planted.to_frame().query("user_id == '17'")
    folded = als.fold_in(pd.concat([own.assign(user_id=name) for name in "ab"]))
    pd.testing.assert_frame_equal(folded.similar_items(), als.similar_items())
    twins = folded.similar_users()
    assert twins[["user_id", "neighbor_id", "n_common"]].to_numpy().tolist() == [
        ["a", "b", len(own)],
        ["b", "a", len(own)],
    ]


def test_a_fold_in_of_nobody_has_no_similar_users(als, planted):
    with pytest.raises(RecommenderError, match="no similarity"):
        als.fold_in(planted.select(np.zeros(len(planted), bool))).similar_users()


def test_saving_over_another_model_keeps_nothing_of_it(planted, tmp_path):
    recommender.Baseline().fit(replace(planted, declared_scale=(1, 5))).save(tmp_path)
    percentages = replace(planted, values=planted.values * 20, item_attributes=None)
    model = recommender.Baseline().fit(percentages)
    model.save(tmp_path)
    assert recommender.load(tmp_path).rmse(percentages) == model.rmse(percentages)
    assert not (tmp_path / "ratings" / "item_attributes.arrow").exists()


def test_a_loaded_model_has_the_same_intervals_and_the_settings_of_its_parts(planted, tmp_path):
    model = recommender.ALS(baseline={"damping": 500}).fit(planted)
    model.save(tmp_path)
    loaded = recommender.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(planted, intervals=True), model.predict(planted, intervals=True))
    assert loaded.fit(planted).rmse(planted) == model.rmse(planted)


def test_adding_a_constant_to_the_ratings_only_moves_the_intervals(planted):
    shifted = replace(planted, values=planted.values + 1e9)
    plain, moved = (recommender.Baseline().fit(one).predict(one, intervals=True) for one in (planted, shifted))
    np.testing.assert_allclose(moved[["low", "high"]] - 1e9, plain[["low", "high"]], atol=1e-3)


def test_pairs_may_be_a_plain_list(planted):
    model = recommender.Baseline().fit(planted)
    asked = planted.to_frame().head(3)
    listed = model.predict([(int(user), item) for user, item in zip(asked.user_id, asked.item_id, strict=True)])
    assert listed.predicted.tolist() == model.predict(planted).predicted[:3].tolist()
