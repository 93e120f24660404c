import pandas as pd
import pytest

from recommender.errors import RecommenderError
from recommender.sources.options import ReadOptions
from recommender.sources.pairs import read_newcomer, read_pairs


@pytest.mark.parametrize(
    "content",
    [
        "2,07\n1,5\n2,07\n",
        "2 07\n1 5\n2 07\n",
        "2\t07\t4\t881250949\n1\t5\t0\t881250949\n2\t07\t4\t881250949\n",
        "Id,movie,user,rating,date\n1,07,2,,1/2/24\n2,5,1,?,1/2/24\n3,07,2,,1/2/24\n",
        "user,b\n2,07\n\n1,5\n2,07\n",
    ],
)
def test_pairs_keep_their_order_and_repeats(save, content):
    pairs = read_pairs(save(content)).select(["user_id", "item_id"])
    assert pairs.to_pydict() == {"user_id": ["2", "1", "2"], "item_id": ["07", "5", "07"]}


@pytest.mark.parametrize(
    "content",
    [
        "user,item,timestamp\n1,5,881280000\n2,5,\n",
        "date,user,item,rating\n1997-12-05,1,5,4\n,2,5,3\n",
        "1\t5\t4\t881280000\n2\t5\t3\t\n",
    ],
)
def test_pairs_come_with_their_times(save, content):
    assert read_pairs(save(content))["occurred_at"].to_pylist() == [pd.Timestamp("1997-12-05", tz="UTC"), None]


@pytest.mark.parametrize(
    ("times", "cause"), [(["1/2/24", "3/4/24"], "--time-format"), (["2024-01-02", "soon"], "soon")]
)
def test_times_that_cannot_be_read_are_reported_unless_they_were_asked_for(save, caplog, times, cause):
    file = save("user,item,date\n" + "".join(f"1,2,{time}\n" for time in times))
    assert read_pairs(file).to_pydict() == {"user_id": ["1", "1"], "item_id": ["2", "2"]}
    assert cause in caplog.text
    with pytest.raises(RecommenderError, match=cause):
        read_pairs(file, ReadOptions(time_col="date"))


def test_no_pair_is_dropped(save):
    with pytest.raises(RecommenderError, match="line 202: no item"):
        read_pairs(save("user,item\n" + "1,2\n" * 200 + "3,\n"))
    assert len(read_pairs(save("user,item\n"))) == 0
    assert read_pairs(pd.DataFrame([(1, 2.0)])).to_pylist() == [{"user_id": "1", "item_id": "2"}]


@pytest.mark.parametrize(
    "content",
    [
        "title,rating\nUp,4\nHeat,2\n",
        "Up,4\nHeat,2\n",
        "title,rating\nUp,4\nHeat,2\nAverage,3\n",
        "Film,Me\nUp,4\nHeat,2\n",
        "Up,Heat\n4,2\n",
        "Up,Stars,Jaws,Heat\n4,,,2\n",
        "user,item,rating\nme,Up,4\nme,Heat,2\n",
        "Date,Name,Year,Site URI,Rating\n2024-01-02,Up,2009,http://a,4\n2024-01-03,Heat,1995,http://b,2\n",
        "Your Rating,Date Rated,Title,Title Type,Site Rating\n4,1/2/24,Up,movie,8.3\n2,1/3/24,Heat,movie,8.3\n",
    ],
)
def test_a_newcomer(save, content):
    rows = read_newcomer(save(content)).rows
    assert rows.select(["item_id", "rating"]).to_pydict() == {"item_id": ["Up", "Heat"], "rating": [4, 2]}
    assert len(rows["user_id"].unique()) == 1
