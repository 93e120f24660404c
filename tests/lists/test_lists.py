import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender.dataset.sparse import Sparse
from recommender.lists import leaders as lists
from recommender.lists import top
from recommender.lists.pruning import PromisingFirst
from recommender.lists.rules import Rules
from recommender.models.terms import Terms


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 150), st.integers(1, 20), st.booleans())
def test_lists_are_a_plain_sort_by_score_popularity_and_index(seed, n_rows, n_columns, n, by_column):
    random = np.random.default_rng(seed)
    scores = random.choice(np.float32([-2.5, -1e-3, -0.0, 0.0, 1, 1.0000001, 3e8]), (n_rows, n_columns))
    popularity, allowed = random.integers(0, 3, n_columns), random.random(n_columns) < 0.8
    rated, rows = random.random(scores.shape) < 0.4, np.arange(n_rows, dtype=np.int32)
    matrix = Sparse(np.append(0, rated.sum(axis=1).cumsum()), np.nonzero(rated)[1].astype(np.int32), np.empty(0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lists, "_BLOCK_CELLS", 500)
        patch.setattr(lists, "_BLOCK_CELLS_BY_ITEM", 500)
        barred = [lists.Barred(matrix, rows)]
        found = lists.Leaders(n_rows, n, popularity, allowed, barred).among_all(
            lambda r, c: scores[r][:, c], rows, by_column
        )
    for row in rows:
        open_columns = np.flatnonzero(allowed & ~rated[row])
        expected = sorted(open_columns, key=lambda c, row=row: (-scores[row, c], -popularity[c], c))[:n]
        assert found.items[row].tolist() == expected + [-1] * (min(n, n_columns) - len(expected))
        assert found.scores[row, : len(expected)].tolist() == scores[row, expected].tolist()


@given(st.integers(0, 999), st.integers(0, 4), st.integers(1, 30))
def test_pruning_gives_the_lists_of_scoring_everything(seed, n_factors, n):
    random, users = np.random.default_rng(seed), np.arange(50, dtype=np.int32)
    # Sixteenths add and multiply exactly, so that the two ways can be compared to the last tie.
    user_factors, item_factors = (
        np.float32(random.standard_t(2, (n, n_factors)).clip(-9, 9) * 16 // 1 / 16) for n in (50, 2000)
    )
    terms = Terms(3.5, random.integers(-9, 9, 50) / 16, random.integers(-30, 30, 2000) / 16, user_factors, item_factors)
    rated = random.random((50, 2000)) < random.random((50, 1))
    matrix = Sparse(np.append(0, rated.sum(axis=1).cumsum()), np.nonzero(rated)[1].astype(np.int32), np.empty(0))
    setting = 50, n, random.integers(0, 9, 2000), random.random(2000) < 0.7, [lists.Barred(matrix, users)]
    everything = lists.Leaders(*setting).among_all(lambda r, c: terms.user_rows(r) @ terms.item_columns(c), users)
    leaders = lists.Leaders(*setting)
    pruned = leaders.among_promising(PromisingFirst(terms, users, leaders.candidates), users)
    assert pruned.items.tolist() == everything.items.tolist()


def test_lists_stay_full_under_filters_for_known_and_unknown_users(planted):
    fitted = recommender.ALS().fit(planted)._recommender
    everything = fitted.recommend(["3", "nobody", "5"], 80).to_pandas()
    allowed = [str(item) for item in range(1, 81, 2)]
    candidates = everything[everything.item_id.isin(allowed)]
    firsts = candidates.groupby("user_id").head(2)
    excluded = pa.Table.from_pandas(firsts[["user_id", "item_id"]])
    found = fitted.recommend(["3", "nobody", "5"], 5, Rules(pa.array(allowed), excluded)).to_pandas()
    assert found.item_id.tolist() == candidates.drop(firsts.index).groupby("user_id").head(5).item_id.tolist()
    assert found["rank"].tolist() == [1, 2, 3, 4, 5] * 3


def test_similar_items_by_factors_are_cosines_with_their_common_raters(planted):
    model = recommender.ALS().fit(planted)
    factors = model.terms("items").set_index("item_id").drop(columns="bias")
    unit = factors.div(np.linalg.norm(factors, axis=1), axis=0)
    cosines, frame = unit @ unit.T, planted.to_frame()
    rated = pd.crosstab(frame.item_id, frame.user_id)
    for item, found in model.similar_items(3).groupby("item_id"):
        assert found.similarity.tolist() == pytest.approx(cosines[item].drop(item).nlargest(3).tolist(), abs=1e-5)
        assert found.n_common.tolist() == (rated.loc[found.neighbor_id] @ rated.loc[item]).tolist()


def test_excluding_an_item_that_nobody_rated_changes_nothing(planted):
    fitted = recommender.ALS().fit(planted)._recommender
    excluded = pa.table({"user_id": ["3", "nobody"], "item_id": ["nothing", "nothing"]})
    assert fitted.recommend(["3", "nobody"], 5, Rules(excluded_pairs=excluded)) == fitted.recommend(["3", "nobody"], 5)


@pytest.mark.parametrize("model", [recommender.ItemKNN(), recommender.LikelyLiked(bayes={"epochs": 20})], ids=repr)
def test_a_huge_catalogue_is_ranked_among_its_most_rated_items_and_lists_stay_full(planted, model, monkeypatch):
    everything = model.fit(planted).recommend(n=80)
    monkeypatch.setattr(top, "SHORTLIST", 25)
    most_rated = planted.items.take(np.argsort(-planted.item_counts, kind="stable")[:25]).to_pylist()
    shortlisted = everything[everything.item_id.isin(most_rated)]
    has_enough = shortlisted.groupby("user_id").size().loc[lambda sizes: sizes >= 10].index
    assert 0 < len(has_enough) < planted.n_users
    expected = everything[everything.item_id.isin(most_rated) | ~everything.user_id.isin(has_enough)]
    assert model.recommend().item_id.tolist() == expected.groupby("user_id").head(10).item_id.tolist()
