import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Ratings, RecommenderError
from recommender.dataset.saving import load_events, save_events

ids = st.sampled_from(["1", "01", "10", "2", "é", "z", "Z", "a b"])
rows = st.lists(st.tuples(ids, ids, st.integers(-3, 9), st.none() | st.integers(-2, 3)), min_size=1, max_size=60)


def table(rows):
    users, items, values, times = zip(*rows, strict=True)
    times = pa.array(times, pa.timestamp("us", "UTC"))
    return pa.table({"user_id": users, "item_id": items, "rating": values, "rated_at": times})


@given(rows)
def test_a_repeated_pair_keeps_its_latest_rating(rows):
    by_time = sorted(rows, key=lambda row: -9 if row[3] is None else row[3])  # stable, so position breaks ties
    expected = {(user, item): value for user, item, value, _ in by_time}
    found = Ratings.from_rows(table(rows)).to_frame()
    assert list(zip(found.user_id, found.item_id, found.rating, strict=True)) == [
        (*pair, expected[pair]) for pair in sorted(expected)
    ]


@given(rows)
def test_the_median_and_spread_are_numpys(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("recommender.dataset.ratings._PIECE", 4)
        ratings = Ratings.from_rows(table(rows))
        assert (ratings.median, ratings.spread) == pytest.approx((np.median(ratings.values), ratings.values.std() or 1))


def test_many_rows_in_pieces_match_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({key: random.integers(0, 900, 450_000).astype(str) for key in ("user_id", "item_id")})
    frame["rating"] = random.random(len(frame))
    pieces = [pa.Table.from_pandas(frame[start : start + 100_000]) for start in range(0, len(frame), 100_000)]
    coded = [piece.set_column(0, "user_id", piece["user_id"].dictionary_encode()) for piece in pieces]
    ratings = Ratings.from_rows(pa.concat_tables(coded))
    expected = frame.drop_duplicates(["user_id", "item_id"], keep="last")
    assert ratings.values.tolist() == expected.sort_values(["user_id", "item_id"]).rating.tolist()
    assert ratings.by_item.values.tolist() == expected.sort_values(["item_id", "user_id"]).rating.tolist()


def test_a_selection_forgets_ids_and_scale_but_keeps_listed_items():
    listed = pa.table({"item_id": ["new", "b"], "title": ["New", "B"]})
    ratings = Ratings.from_rows(
        table([("u", "a", 1, None), ("v", "b", 9, None), ("v", "c", 5, None)]), item_attributes=listed
    )
    first = ratings.select(np.array([True, False, False]))
    assert first.users.text.to_pylist() == ["u"]
    assert first.items.text.to_pylist() == ["a", "b", "new"]
    assert (first.scale, first.item_counts.tolist()) == ((1, 1), [1, 0, 0])


def test_saving_over_a_loaded_copy_is_safe(planted, tmp_path):
    save_events(planted, tmp_path)
    loaded = load_events(tmp_path)
    save_events(loaded, tmp_path)
    assert load_events(tmp_path).to_table() == loaded.to_table()
    assert loaded.ratings.to_table() == planted.to_table()
    assert loaded.item_attributes == planted.item_attributes


@pytest.mark.parametrize(("value", "message"), [(float("nan"), "finite"), (1e39, "within"), (6.0, "off the scale")])
def test_impossible_ratings_are_refused(value, message):
    with pytest.raises(RecommenderError, match=message):
        Ratings.from_rows(table([("u", "a", value, None)]), scale=(1, 5))
