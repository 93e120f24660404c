from datetime import UTC, datetime

import pandas as pd
import pytest

from recommender.errors import RecommenderError
from recommender.sources.frames import tidy_frame

WHEN = datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize("time", [1706659200, 1706659200_000, "2024-01-31", pd.Timestamp("2024-01-31 01:00+01:00")])
def test_usual_headers_and_types(time):
    frame = pd.DataFrame({"Stars": [4, None], "movieId": [7.0, 8.0], "User": pd.Categorical([" a", "b"]), "date": time})
    assert tidy_frame(frame).to_pylist() == [{"user_id": "a", "item_id": "7", "rating": 4, "rated_at": WHEN}]


def test_named_columns_and_an_index():
    frame = pd.DataFrame({"p": [1, "x"], "q": [2, 3], "r": [4, 5]}).set_index("p")
    assert tidy_frame(frame, user="p", item="q", need_rating=False).to_pydict() == {
        "user_id": ["1", "x"],
        "item_id": ["2", "3"],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"user": None}, "no user in 1"),
        ({"rating": "good"}, "does not hold numbers"),
        ({"date": "1/2/24"}, "ISO or Unix"),
    ],
)
def test_mistakes(change, message):
    with pytest.raises(RecommenderError, match=message):
        tidy_frame(pd.DataFrame([{"user": 1, "item": 2, "rating": 3} | change]))
