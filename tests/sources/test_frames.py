from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pytest

import recommender
from recommender import Ratings, RecommenderError

WHEN = datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize("read", [Ratings.from_frame, recommender.read_ratings])
@pytest.mark.parametrize(
    "time", [1706659200, 1706659200_000, 20240131, "2024-01-31", "31/1/24", pd.Timestamp("2024-01-31 01:00+01:00")]
)
def test_usual_headers_and_types(read, time):
    frame = pd.DataFrame({"Stars": [4, None], "movieId": [7.0, 8.0], "User": pd.Categorical([" a", "b"]), "date": time})
    assert read(frame).to_table().to_pylist() == [{"user_id": "a", "item_id": "7", "rating": 4, "rated_at": WHEN}]


def test_named_columns_and_an_index():
    frame = pd.DataFrame({"p": [1, "x"], "q": [Decimal("20.00"), Decimal("3.50")], "r": [4, 5]}).set_index("p")
    table = Ratings.from_frame(frame, user="p", item="q", rating="r").to_table()
    assert table.select([0, 1]).to_pydict() == {"user_id": ["1", "x"], "item_id": ["20", "3.5"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"user": None}, "no user"), ({"rating": "good"}, "not a number"), ({"date": "1/2/24"}, "--time-format")],
)
def test_mistakes(change, message):
    with pytest.raises(RecommenderError, match=message):
        Ratings.from_frame(pd.DataFrame([{"user": 1, "item": 2, "rating": 3} | change]))


def test_a_model_takes_a_frame_of_events():
    frame = pd.DataFrame({"customer": list("aabbc"), "sku": list("xyxxx")})
    assert recommender.Popular().fit(frame).recommend(["new"], n=1)["item_id"].tolist() == ["x"]
    with pytest.raises(RecommenderError, match="read_events"):
        recommender.read_ratings(frame)


@pytest.mark.parametrize("values", [[0] * 36 + [3, 4, 5, 5], [1, 2, 3, 4] * 9 + [99] * 4, list(range(1000, 1040))])
def test_only_the_readers_ask_what_a_value_means(values):
    frame = pd.DataFrame({"user": [n // 5 for n in range(40)], "item": [n % 5 for n in range(40)], "rating": values})
    assert Ratings.from_frame(frame).values.tolist() == values
    assert sum(map(len, recommender.split(frame, "random", seed=0))) == 40
    model = recommender.Baseline().fit(frame)
    assert len(model.fold_in(frame.assign(user=frame.user + 100)).predict(frame)) == 40
    with pytest.raises(RecommenderError, match="--scale"):
        recommender.read_ratings(frame)
