import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import RecommenderError
from recommender.answers.filters import allowed_items, excluded_pairs
from recommender.dataset.ratings import Ratings
from recommender.warehouse import tables
from recommender.warehouse.listings import item_table

RATINGS = Ratings.from_rows(
    pa.table({"user_id": ["a", "a", "b", "b"], "item_id": ["1", "2", "1", "9"], "rating": [5.0, 3.0, 2.0, 4.0]}),
    item_attributes=pa.table(
        {
            "item_id": ["3", "2", "1"],
            "title": ["C", "B", "A"],
            "genres": [["x"], ["x", "y"], None],
            "N_Ratings": [1.0] * 3,
        }
    ),
)


@given(st.lists(st.integers(0, 25), max_size=8))
def test_parts_of_any_size_become_full_row_groups_with_the_same_rows(tmp_path_factory, sizes):
    folder, ids = tmp_path_factory.mktemp("parts"), [f"{number:03}" for number in range(sum(sizes))]
    whole = pa.table({"item_id": pa.array(ids, pa.string()), "user_id": pa.array(ids, pa.string()).dictionary_encode()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "GROUP_ROWS", 10)
        parts = (whole.slice(end - size, size) for size, end in zip(sizes, np.cumsum(sizes), strict=True))
        tables.write_table(folder, "excluded_pairs", parts)
    file = pq.ParquetFile(folder / "excluded_pairs.parquet")
    assert file.schema_arrow == tables.arrow_schema("excluded_pairs")
    assert duckdb.read_parquet(str(folder / "excluded_pairs.parquet")).fetchall() == [(one, one) for one in ids]
    assert [file.metadata.row_group(group).column(0).statistics.min for group in range(file.num_row_groups)] == ids[
        ::10
    ]


def test_rows_that_differ_from_the_schema_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"item_id.*other"):
        tables.write_table(tmp_path, "excluded_pairs", pa.table({"user_id": ["a"], "other": [1]}))


def test_items_have_their_counts_and_keep_an_attribute_whose_name_is_taken():
    found = item_table(RATINGS, pa.array(["2"])).to_pydict()
    assert (found["item_id"], found["title"]) == (["1", "2", "3", "9"], ["A", "B", "C", None])
    assert (found["n_ratings"], found["mean_rating"]) == ([2, 1, 0, 1], [3.5, 3.0, None, 4.0])
    assert (found["listed"], found["recommendable"]) == ([True, True, True, False], [False, True, False, False])
    assert found["N_Ratings_attribute"] == [1.0, 1.0, 1.0, None]


@pytest.mark.parametrize(
    ("where", "excluded", "ids"),
    [
        (None, [], "123"),
        ("'x' in genres", [], "23"),
        ("n_ratings > 0", ["2", "absent"], "1"),
        (None, ["b", "3.0"], "1"),
    ],
)
def test_allowed_items_are_listed_meet_the_condition_and_are_not_excluded(where, excluded, ids):
    allowed = allowed_items(RATINGS, where, pa.array(excluded, pa.string()))
    assert (allowed.ids.to_pylist(), allowed.n_unlisted) == (list(ids), 1)


def test_excluded_pairs_may_name_items_by_title():
    pairs = excluded_pairs(RATINGS, pa.table({"user_id": ["b", "visitor"], "item_id": ["B", "3.0"]}))
    assert pairs.to_pydict() == {"user_id": ["b", "visitor"], "item_id": ["2", "3"]}


def test_filters_that_leave_nothing_are_refused():
    with pytest.raises(RecommenderError, match="leaves no item"):
        allowed_items(RATINGS, "title = 'A'", pa.array(["1"]))
