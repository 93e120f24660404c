from datetime import UTC, datetime

import pyarrow as pa

from recommender.report import trends
from recommender.report.content import Chart
from recommender.warehouse.tables import arrow_schema

RANKERS = [
    {"model": "ease", "ndcg": 0.3, "chosen": True, "yardstick": False},
    {"model": "trending", "ndcg": 0.2, "chosen": False, "yardstick": True},
]


def past(split):
    run = {"run_id": "a", "started_at": datetime(2025, 3, 1, tzinfo=UTC), "status": "published", "split": split}
    rows = pa.Table.from_pylist([run | row for row in RANKERS], arrow_schema("ranking_history"))
    return trends.Past({"ranking_history": rows}, "time", "a")


def test_a_run_with_no_predictor_has_the_trend_of_its_lists():
    [chart] = [block for block in trends.earlier_runs([], RANKERS, past("time")) if isinstance(block, Chart)]
    assert chart.description == "NDCG in this run and 1 earlier one"
    assert b">trending<" in chart.drawing.svg
    assert "about as well as" in trends.verdict([], RANKERS, past("time"))[0]


def test_a_run_of_another_split_is_no_comparison():
    assert not any(isinstance(block, Chart) for block in trends.earlier_runs([], RANKERS, past("random")))
    assert "cannot be compared" in trends.verdict([], RANKERS, past("random"))[0]
