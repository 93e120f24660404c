import math

import pyarrow as pa
import pytest

from recommender.sources.cells import UNRATED, RatingReader, read_rating

RATINGS = {"4": 4, " 4,5 ": 4.5, "−2": -2, "４": 4, "4e0": 4, "4/5": 4, "4.0 out of 5 stars": 4, "3 - fine": 3}
RATINGS |= {"5 Excellent": 5, "Good (4)": 4, "★★★½": 3.5, "★★☆☆☆": 2, "3½": 3.5, "80%": 80, "1.234,5": 1234.5}
RATINGS |= {"1 - would not watch again": 1, "3 - not sure": 3, "1 = Not at all": 1, "2 - didn't like it": 2}


@pytest.mark.parametrize("cell", RATINGS)
def test_ratings(cell):
    assert read_rating(cell) == RATINGS[cell]


@pytest.mark.parametrize("cell", ["", " ", "NA", "#N/A", "\\N", "?", "—", "I haven’t seen it", "0 - not seen", "<NA>"])
def test_marks_for_unrated(cell):
    assert read_rating(cell) is UNRATED


@pytest.mark.parametrize("cell", ["Heat (1995)", "2001: A Space Odyssey", "4 or 5", "3-4", "inf", "#DIV/0!", "4.5.1"])
def test_other_text(cell):
    assert read_rating(cell) is None


def test_a_comma_before_three_digits_needs_evidence():
    reader = RatingReader([])
    assert reader.read(pa.array(["3,667", "4"])).tolist() == [math.inf, 4]
    assert reader.read(pa.array(["3,667", "4,5"])).tolist() == [3.667, 4.5]


def test_single_precision_keeps_its_decimals():
    assert RatingReader([]).read(pa.array([4.1], pa.float32())).tolist() == [4.1]
