from datetime import UTC, datetime

import pytest

from recommender.sources.options import ReadOptions
from recommender.sources.ratings import read_files

DAY, MOMENT = datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 1, 31, 17, 42, tzinfo=UTC)


def dated(*times):
    return "user,item,rating,date\n" + "".join(f'u,{item},3,"{time}"\n' for item, time in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        *("1706722920", "1706722920000", "1706722920000000000", "1706722920.0", "1.70672292e9", "45322.7375"),
        *("2024-01-31 17:42", "2024-01-31T17:42:00Z", "2024-01-31T18:42:00+01:00", "2024-01-31 17:42:00.000 UTC"),
        *("31/01/2024 17:42", "1/31/2024 5:42:00 PM", "31.01.24 17:42", "2024/01/31 6:42:00 pm GMT+1"),
        *("Wed Jan 31 10:42:00 -0700 2024", "January 31st, 2024 at 5:42pm", "2024/01/31 12:42:00 PM EST"),
        *("20240131174200", "2024-01-31 17:42:00.0000000", "Wed, 31 Jan 2024 17:42:00 GMT"),
    ],
)
def test_moments(collect, text):
    assert collect(dated(text, "")).rows["occurred_at"].to_pylist() == [MOMENT, None]


@pytest.mark.parametrize("text", ["2024-01-31", "20240131", "31-Jan-2024", "31 JAN 24", "01 31, 2024", "2024年1月31日"])
def test_days(collect, text):
    assert collect(dated(text)).rows["occurred_at"].to_pylist() == [DAY]


def test_day_and_month_are_never_guessed(collect, refusal):
    content = dated("01/01/2024", "02/03/2024")
    assert "'02/03/2024'" in refusal(content)
    assert "--time-format '%d/%m/%Y'" in refusal(content)
    assert collect(content, time_format="%m/%d/%Y").rows["occurred_at"][1].as_py().month == 2
    assert collect(content, time_format="%d/%m/%Y").rows["occurred_at"][1].as_py().month == 3


@pytest.mark.parametrize(("evidence", "month"), [("25/03/2024", 3), ("03/25/2024", 2)])
def test_another_row_or_file_settles_the_order(collect, save, monkeypatch, evidence, month):
    files = [save(dated("02/03/2024"), "a.csv"), save(dated(evidence), "b.csv")]
    assert read_files(files, ReadOptions()).rows["occurred_at"][0].as_py().month == month
    monkeypatch.setattr("recommender.sources.formats.BLOCK", 256)
    assert collect(dated(*["02/03/2024"] * 30, evidence)).rows["occurred_at"][0].as_py().month == month


def test_mixed_orders_and_bad_dates_name_their_lines(refusal):
    assert "line 4: the time is unreadable" in refusal(dated("25/03/2024", "26/03/2024", "03/27/2024"))
    assert "--time-format" in refusal(dated("2024-01-31", "2024-02-31"))
    assert "--time-format" in refusal(dated("31/01/2024"), time_format="%Q")


def test_an_abbreviation_with_two_meanings_is_asked_about(collect, refusal):
    assert "--zone BST=" in refusal(dated("2024-01-31 18:42 BST"))
    assert collect(dated("2024-01-31 18:42 BST"), zone="BST=+01:00").rows["occurred_at"].to_pylist() == [MOMENT]


def test_counts_keep_their_order_whatever_their_size(collect):
    times = collect(dated(5, 2024, 45322, 9 * 10**9, 2 * 10**10)).rows["occurred_at"].to_pylist()
    assert times == sorted(times)


def test_a_year(collect):
    assert collect(dated(2024)).rows["occurred_at"].to_pylist() == [DAY.replace(day=1)]


def test_a_date_and_a_time_of_day_are_joined(collect):
    assert collect("user,item,rating,Date,Time\nu,i,3,31/01/2024,17:42\n").rows["occurred_at"].to_pylist() == [MOMENT]
