import numpy as np
import pyarrow as pa
import pytest

from recommender.errors import RecommenderError
from recommender.sources.infer.whole import check_marks

BELL = {1: 60, 2: 110, 3: 270, 4: 340, 5: 210}


def check(counts):
    check_marks(pa.chunked_array([np.repeat(list(counts), list(counts.values())).astype(float)]))


@pytest.mark.parametrize(("mark", "count"), [(0, 900), (0, 300 + 45), (-1, 1), (99, 1), (9, 30), (-999, 5), (45, 1)])
def test_a_mark_is_questioned_with_both_answers(mark, count):
    with pytest.raises(RecommenderError, match=f"--missing {mark}.*--scale {min(mark, 1)} {max(mark, 5)}"):
        check(BELL | {mark: count})


@pytest.mark.parametrize(
    "counts",
    [
        BELL | {0: 40},
        {0: 900, 1: 100},
        {5: 10, 99: 900},
        {-1: 500, 0: 100, 1: 300},
        {-2: 5, -1: 9, 0: 30, 1: 9, 2: 5},
        {85: 3, 86: 4, 87: 5, 90: 1, 99: 1},
        {0: 1, 3: 1, 5: 1},
        dict.fromkeys(range(101), 7),
    ],
)
def test_ordinary_scales_are_not(counts):
    assert check(counts) is None


def test_a_mark_among_continuous_ratings():
    values = np.random.default_rng(0).uniform(-10, 10, 5000)
    check_marks(pa.chunked_array([values]))
    with pytest.raises(RecommenderError, match="--missing 99"):
        check_marks(pa.chunked_array([values, [99.0]]))


def test_an_answer_after_the_best_that_says_not_seen_is_questioned(refusal):
    assert "--missing 6" in refusal("user,item,rating\na,x,1 - bad\na,y,5 - good\nb,x,6 - have not seen it\n")
