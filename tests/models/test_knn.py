"""The neighbourhood kernels against their formulas, written out slowly on a dense table."""

import tracemalloc
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender import generation
from recommender.dataset.ratings import Ratings
from recommender.examples.tables import wide
from recommender.models.neighbors.knn import Similarity

SIMILARITIES = get_args(Similarity)
KNNS = {"users": recommender.UserKNN, "items": recommender.ItemKNN}


def random_ratings(seed, n_users=14, n_items=11, density=0.6):
    """Fractional, so that no two neighbours tie, and with negative ones."""
    random = np.random.default_rng(seed)
    users, items = np.nonzero(random.random((n_users, n_items)) < density)
    rows = {"user_id": np.append(users, 99), "item_id": np.append(items, 0)}
    return Ratings.from_frame(pd.DataFrame(rows | {"rating": random.uniform(-2, 10, len(users) + 1)}))


def rows_of(ratings, side):
    """(ratings, baseline), with the side that is compared in rows."""
    table, model = wide(ratings), recommender.Baseline().fit(ratings)
    baseline = ratings.mean + np.add.outer(*(model.terms(one).bias.to_numpy() for one in ("users", "items")))
    return (table.to_numpy(), baseline) if side == "users" else (table.to_numpy().T, baseline.T)


def slow_similarities(table, baseline, name):
    centers = {
        "pearson_baseline": baseline,
        "centered_cosine": np.nanmean(table, axis=1, keepdims=True),
        "adjusted_cosine": np.nanmean(table, axis=0),
    }
    values, found = table - centers.get(name, 0), np.full((len(table), len(table)), np.nan)
    for x, y in product(range(len(table)), repeat=2):
        both = ~np.isnan(values[x] + values[y])
        a, b, n = values[x, both], values[y, both], both.sum()
        if n < 1 + name.startswith("pearson"):
            continue
        if name in ("cosine", "centered_cosine", "adjusted_cosine"):
            a, b = np.nan_to_num(values[x]), np.nan_to_num(values[y])
        if name == "pearson":
            a, b = a - a.mean(), b - b.mean()
        if name == "jaccard":
            found[x, y] = n / (~np.isnan(values[[x, y]])).any(axis=0).sum()
        elif name == "msd":
            found[x, y] = 1 / (1 + np.mean((a - b) ** 2))
        elif a.any() and b.any():
            found[x, y] = a @ b / np.sqrt((a @ a) * (b @ b)) * ((n - 1) / (n + 99) if name == "pearson_baseline" else 1)
    np.fill_diagonal(found, 1)
    return found


def every_prediction(model, ratings):
    pairs = pd.DataFrame(product(ratings.users.text.to_pylist(), ratings.items.text.to_pylist()))
    return model.predict(pairs.set_axis(["user_id", "item_id"], axis=1)).predicted.to_numpy().reshape(ratings.shape[:2])


@pytest.mark.parametrize("name", SIMILARITIES)
@pytest.mark.parametrize("side", KNNS)
@pytest.mark.parametrize("density", [0.08, 0.6])
def test_each_similarity_follows_its_formula(side, name, density):
    ratings = random_ratings(1, 30, 25, density)
    found = recommender.similarity_matrix(ratings, side, name)
    np.testing.assert_allclose(found, slow_similarities(*rows_of(ratings, side), name), atol=2e-4)


@given(
    seed=st.integers(0, 1_000),
    side=st.sampled_from(list(KNNS)),
    centering=st.sampled_from(["none", "mean", "zscore", "baseline"]),
    k=st.integers(1, 12),
    damping=st.sampled_from([0, 0.3]),
)
def test_a_prediction_is_the_weighted_average_of_the_nearest_raters(seed, side, centering, k, damping):
    ratings = random_ratings(seed)
    table, baseline = rows_of(ratings, side)
    weights = np.nan_to_num(slow_similarities(table, baseline, "adjusted_cosine")) * (1 - np.eye(len(table)))
    centers = {"none": ratings.mean, "baseline": baseline}.get(centering, np.nanmean(table, axis=1, keepdims=True))
    centers, spreads = centers + np.zeros(table.shape), np.ones(len(table))
    if centering == "zscore":
        spreads = np.where(np.nanstd(table, axis=1) > 0, np.nanstd(table, axis=1), ratings.spread)
    expected = centers.copy()
    for row, column in np.ndindex(table.shape):
        voters = [y for y in np.argsort(-weights[row]) if weights[row, y] > 0 and not np.isnan(table[y, column])][:k]
        votes, shares = ((table - centers)[:, column] / spreads)[voters], weights[row, voters]
        expected[row, column] += spreads[row] * (shares @ votes) / (shares.sum() + damping) if voters else 0
    expected = expected if side == "users" else expected.T
    model = KNNS[side](similarity="adjusted_cosine", centering=centering, neighbors=k, damping=damping).fit(ratings)
    np.testing.assert_allclose(every_prediction(model, ratings), expected.clip(*ratings.scale), atol=1e-3)
    lists = model.recommend(n=100)
    listed = ratings.users.indices(lists.user_id.tolist()), ratings.items.indices(lists.item_id.tolist())
    np.testing.assert_allclose(lists.score, expected[listed], atol=1e-3)


@pytest.mark.parametrize("side", KNNS)
def test_lists_match_predictions_where_columns_walk_in_tiers_and_neighbours_tie(side):
    ratings = Ratings.from_rows(generation.planted(1_100, 600, 30_000, seed=3).rows)
    lists = KNNS[side](similarity="jaccard", neighbors=3).fit(ratings).recommend(n=20)
    np.testing.assert_allclose(lists.score.clip(1, 5), lists.predicted, atol=1e-4)


def test_pearson_agrees_with_pandas(planted):
    expected = wide(planted).corr(min_periods=3)
    expected = expected.mask(np.eye(len(expected), dtype=bool), 1)
    found = recommender.similarity_matrix(planted, "items", "pearson", min_overlap=3)
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-9)


@pytest.mark.parametrize("name", ["cosine", "jaccard", "pearson_baseline", "pearson"])
@pytest.mark.parametrize("side", KNNS)
def test_the_similar_table_holds_the_strongest_with_their_overlap(planted, side, name):
    matrix = recommender.similarity_matrix(planted, side, name, min_overlap=4).astype(np.float32)
    model = KNNS[side](similarity=name, min_overlap=4).fit(planted)
    found = getattr(model, f"similar_{side}")(5).set_axis(["own", "rank", "other", "similarity", "n_common"], axis=1)
    rated = (wide(planted) if side == "users" else wide(planted).T).notna().astype(int)
    common = rated @ rated.T
    strongest = {own: row[row > 0].drop(own).nlargest(5) for own, row in matrix.iterrows()}
    assert list(zip(found.own, found.other, strict=True)) == [(x, y) for x, row in strongest.items() for y in row.index]
    np.testing.assert_allclose(found.similarity, np.concatenate(list(strongest.values())), atol=1e-6)
    assert found.n_common.tolist() == [common[x][y] for x, y in zip(found.own, found.other, strict=True)]


@pytest.mark.parametrize("name", SIMILARITIES)
def test_a_newcomer_with_a_known_users_ratings_gets_that_users_predictions(name):
    ratings = random_ratings(2)
    own = ratings.to_frame().query("user_id == '3'")
    for kind in KNNS.values():
        model = kind(similarity=name, centering="zscore").fit(ratings)
        folded = model.fold_in(own.assign(user_id="new")).recommend(n=100)
        np.testing.assert_allclose(folded.score, model.recommend("3", n=100).score, atol=1e-4)


@pytest.mark.parametrize("side", KNNS)
def test_memory_follows_the_ratings_not_the_pairs_of_users(side):
    users = np.arange(20_000)
    frame = pd.DataFrame({"user_id": np.tile(users, 2), "item_id": np.append(users % 400, 400 + users % 397)})
    ratings = Ratings.from_frame(frame.assign(rating=np.random.default_rng(0).integers(1, 6, len(frame))))
    model = KNNS[side](similarity="cosine").fit(ratings)
    model.rmse(ratings)  # compiling takes memory of its own
    tracemalloc.start()
    model.rmse(ratings)
    assert len(getattr(model, f"similar_{side}")(10)) == 10 * len(getattr(ratings, side))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 < len(users) ** 2


def test_a_whole_table_of_too_many_users_is_refused():
    frame = pd.DataFrame({"user_id": range(10_001), "item_id": "a", "rating": 1})
    with pytest.raises(recommender.RecommenderError, match="similar_users"):
        recommender.similarity_matrix(frame, "users")
