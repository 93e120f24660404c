import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import generation
from recommender.generation import noise, tastes


@pytest.fixture(scope="module")
def rated():
    generated = generation.planted(600, 500, 30_000, seed=1)
    rows = generated.rows.to_pandas().astype({"user_id": str, "item_id": str})
    return rows.merge(generated.item_attributes.to_pandas(), on="item_id")


@st.composite
def sizes(draw):
    users, items = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    return users, items, draw(st.integers(1, users * items))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(sizes(), st.integers(0, 99), st.sampled_from([7, 250_000]))
def test_any_size_gives_exactly_that_many_distinct_pairs(size, seed, batch):
    users, items, ratings = size
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tastes, "BATCH_RATINGS", batch)
        patch.setattr(noise, "BATCH_RATINGS", batch)
        planted, uniform = (make(*size, seed).rows.to_pandas() for make in (generation.planted, generation.uniform))
    for rows in (planted, uniform):
        assert len(rows.drop_duplicates(["user_id", "item_id"])) == len(rows) == ratings
        assert set(rows.rating) <= {1, 2, 3, 4, 5}
    assert (planted.user_id.nunique(), planted.item_id.nunique()) == (min(users, ratings), min(items, ratings))


@pytest.mark.parametrize("make", [generation.planted, generation.uniform])
def test_the_seed_alone_decides_the_rows(make):
    first, again, other = (make(30, 20, 200, seed).rows.to_pylist() for seed in (3, 3, 4))
    assert first == again != other


def test_a_few_users_and_items_have_most_of_the_ratings(rated):
    for column in ("user_id", "item_id"):
        counts = rated[column].value_counts()
        assert counts.head(len(counts) // 5).sum() > 0.45 * len(rated)


def test_users_rate_their_favourite_genre_more_often_and_higher(rated):
    rated = rated.assign(genre=rated.genres.str[0])
    seen, unseen = rated.iloc[::2], rated.iloc[1::2]
    lift = pd.crosstab(seen.user_id, seen.genre, normalize="index") - seen.genre.value_counts(normalize=True)
    is_favourite = unseen.genre == unseen.user_id.map(lift.idxmax(axis=1))
    assert is_favourite.mean() > 2 / 12
    assert unseen.rating[is_favourite].mean() > unseen.rating[~is_favourite].mean() + 0.25


def test_every_rating_has_a_time(rated):
    assert rated.rated_at.between("2020-01-01", "2025-01-01").all()


def test_recent_popularity_foretells_more_than_all_time_popularity(rated):
    cut = rated.rated_at.quantile(0.9)
    past, future = rated[rated.rated_at <= cut], rated[rated.rated_at > cut]
    lately = past[past.rated_at > cut - pd.Timedelta(days=60)]
    recent, ever = (future.item_id.isin(rows.item_id.value_counts().index[:20]).mean() for rows in (lately, past))
    assert recent > 1.5 * ever
    assert future.user_id.nunique() > 0.7 * 600
    assert future.user_id.isin(past.user_id).mean() > 0.99


def test_a_part_of_a_series_mostly_comes_straight_after_the_one_before(rated):
    rated = rated.sort_values(["user_id", "rated_at"])
    parts = rated.title.str.extract(r"(?P<series>.*): Part (?P<part>\d)").astype({"part": float})
    before = parts.groupby(rated.user_id).shift()
    follows = (before.series == parts.series) & (before.part == parts.part - 1)
    assert (parts.part > 1).mean() > 0.2
    assert follows[parts.part > 1].mean() > 0.75


def test_titles_stay_unique_past_the_word_lists():
    titles = generation.planted(1, 9_000, 1).item_attributes["title"].to_pylist()
    assert len(set(titles)) == 9_000


def test_batches_stay_small(monkeypatch):
    monkeypatch.setattr(tastes, "BATCH_RATINGS", 100)
    assert max(len(batch) for batch in generation.planted(2_000, 50, 20_000).batches()) <= 100 + 50


def test_uniform_noise_is_level_on_its_scale():
    rows = generation.uniform(2_000, 20, 21_000, scale=(-3, 3)).rows.to_pandas()
    counts = rows.rating.value_counts().sort_index()
    assert list(counts.index) == [-3, -2, -1, 0, 1, 2, 3]
    np.testing.assert_allclose(counts, 3_000, rtol=0.07)
    assert rows.user_id.nunique() == 2_000
