from dataclasses import replace
from datetime import UTC, datetime

import pytest

from recommender.warehouse.gate import GateSettings, objections
from recommender.warehouse.history import Attempt, Figures

USUAL = Figures(10_000, 500, 200, 3.5, 1.0, 1.0, 5.0, "als", "als", 0.8, gain=0.2, gain_error=0.003)


def attempt(figures=USUAL, sources=("/data/a", "/data/b"), **changes):
    return Attempt("id", datetime.now(UTC), source_arguments=list(sources), figures=replace(figures, **changes))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"n_ratings": 7_999}, "fell by 20%, from 10,000 to 7,999"),
        ({"mean_rating": 3.8}, "moved from 3.5 to 3.8"),
        ({"mean_rating": 3.2}, "moved from 3.5 to 3.2"),
        ({"highest_rating": 10.0}, "was 1 to 5 and is now 1 to 10"),
        ({"lowest_rating": 0.0}, "is now 0 to 5"),
        ({"gain": 0.1}, "fell from 20.0% (als) to 10.0%"),
    ],
)
def test_a_sharp_change_is_named(changes, reason):
    [objection] = objections(attempt(**changes), attempt(), GateSettings())
    assert reason in objection


@pytest.mark.parametrize(
    "changes",
    [
        {"n_ratings": 8_000},
        {"n_ratings": 1_000_000},
        {"mean_rating": 3.7},
        {"lowest_rating": 0.5},
        {"gain": 0.4},
        {"gain": 0.17, "gain_error": 0.0},  # beyond noise, but small
        {"gain": 0.1, "gain_error": 0.03},  # large, but within noise
        {"gain": None, "gain_error": None},
    ],
)
def test_ordinary_drift_passes(changes):
    assert objections(attempt(**changes), attempt(), GateSettings()) == []


def test_only_like_is_compared_with_like():
    shrunk = attempt(n_ratings=10)
    assert not objections(shrunk, None, GateSettings())
    assert not objections(shrunk, attempt(sources=["/data/a"]), GateSettings())
    assert not objections(shrunk, attempt(n_ratings=999), GateSettings())
    assert objections(shrunk, attempt(n_ratings=1_000, sources=["/data/b", "/data/a"]), GateSettings())


def test_thresholds_are_settings():
    assert not objections(attempt(n_ratings=5_000), attempt(), GateSettings(max_ratings_drop=0.5))
    assert objections(attempt(n_ratings=9_800), attempt(), GateSettings(max_ratings_drop=0.01))
