from dataclasses import replace

import pytest

from recommender.warehouse.history import Figures
from recommender.warehouse.objections import GateSettings, smaller_data, worse_results


def rankers(ndcg=0.2, popular=0.1, trending=None, n_users=2_000):
    scores = {"ease": ndcg, "popular": popular} | ({"trending": trending} if trending else {})
    return [
        {"model": name, "ndcg": score, "chosen": name == "ease", "yardstick": name != "ease", "n_users": n_users}
        for name, score in scores.items()
    ]


def scale(low, high, usual=None):
    usual_low, usual_high = usual or (low, high)
    return {"lowest_rating": low, "highest_rating": high, "usual_lowest": usual_low, "usual_highest": usual_high}


EVENTS = Figures(
    10_000,
    2_000,
    200,
    "ease",
    rankers=rankers(),
    n_active_users=2_000,
    n_active_items=200,
    n_offered_items=200,
    list_length=10,
    n_items_in_lists=150,
    split="latest",
    top=10,
)
USUAL = replace(
    EVENTS,
    n_rated=10_000,
    predictor="als",
    mean_rating=3.5,
    rating_spread=1.0,
    gain=0.2,
    gain_error=0.003,
    **scale(1, 5),
)


def objections(old, new, **settings):
    return smaller_data(old, new, GateSettings(**settings)) + worse_results(old, new, GateSettings(**settings))


@pytest.mark.parametrize(
    ("changes", "reason", "waiver"),
    [
        ({"n_ratings": 7_999, "n_rated": 7_999}, "ratings fell by 20%, from 10,000 to 7,999", "max_ratings_drop"),
        ({"n_active_users": 1_000}, "users fell by 50%", "max_users_drop"),
        ({"n_users": 1_000}, "users fell by 50%", "max_ratings_drop"),
        ({"n_offered_items": 100}, "may draw on fell by 50%", "max_items_drop"),
        ({"list_length": 7.5}, "hold 7.5 items on average, and held 10.0", "max_length_drop"),
        ({"n_items_in_lists": 30, "rankers": rankers(0.18)}, "distinct items in lists fell by 80%", "max_variety_drop"),
        ({"n_items_in_lists": 30, "split": "time"}, "distinct items in lists fell by 80%", "max_variety_drop"),
        ({"rankers": rankers(0.11)}, "NDCG fell from 0.200 (ease) to 0.110", "max_gain_drop"),
        ({"rankers": rankers(0.11, popular=0.4)}, "went from 0.100 to 0.400", "max_gain_drop"),
        ({"mean_rating": 3.8}, "moved from 3.5 to 3.8", "max_mean_shift"),
        ({"mean_rating": 3.2}, "moved from 3.5 to 3.2", "max_mean_shift"),
        (scale(1, 7), "was 1 to 5 and is now 1 to 7", "max_scale_shift"),
        (scale(0, 5), "is now 0 to 5", "max_scale_shift"),
        (scale(3, 5), "is now 3 to 5", "max_scale_shift"),
        ({"gain": 0.1}, "fell from 20.0% (als) to 10.0%", "max_gain_drop"),
    ],
)
def test_a_sharp_change_is_named_and_its_setting_lets_it_pass(changes, reason, waiver):
    [objection] = objections(USUAL, replace(USUAL, **changes))
    assert reason in objection
    assert objections(USUAL, replace(USUAL, **changes), **{waiver: 1}) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"n_ratings": 8_000},
        {"n_ratings": 1_000_000},
        {"mean_rating": 3.7},
        scale(0.5, 5),
        scale(1, 6, usual=(1, 5)),
        scale(1, 5, usual=(2, 5)),  # the lowest rating has only become rare
        {"gain": 0.4},
        {"gain": 0.17, "gain_error": 0.0},  # beyond noise, but small
        {"gain": 0.1, "gain_error": 0.03},  # large, but within noise
        {"gain": None, "gain_error": None},
        {"top": 3, "list_length": 3, "n_items_in_lists": 40, "rankers": rankers(0.18)},
        {"n_offered_items": 50, "where": "stock > 0"},
        {"n_offered_items": 120, "n_active_items": 120},
        {"rankers": rankers(0.1, popular=0.05)},  # a harder test
        {"rankers": rankers(0.5, popular=0.5), "n_items_in_lists": 20},  # a trend
        {"rankers": rankers(0.14, popular=0.14), "n_items_in_lists": 20},  # a milder one
        {"rankers": rankers(0.04, popular=0.02), "n_items_in_lists": 20},  # one that began in the test's days
        {"rankers": rankers(0.1, n_users=30)},
        {"rankers": rankers(0.1), "gain": 0.1, "split": "time"},
        {"rankers": rankers(0.1), "repeats": True},
    ],
)
def test_ordinary_drift_passes(changes):
    assert objections(USUAL, replace(USUAL, **changes)) == []


def test_the_few_ratings_in_a_log_are_not_judged():
    assert objections(replace(USUAL, n_rated=30), replace(USUAL, n_rated=40, mean_rating=3.9)) == []


def test_the_stray_may_go_again():
    assert objections(replace(USUAL, **scale(1, 6, usual=(1, 5))), USUAL) == []


def test_lists_are_judged_against_the_best_yardstick():
    old = replace(EVENTS, rankers=rankers(0.4, trending=0.3))
    assert objections(old, replace(EVENTS, rankers=rankers(0.2, trending=0.15))) == []
    [objection] = objections(old, replace(EVENTS, rankers=rankers(0.2, popular=0.05, trending=0.3)))
    assert "yardstick's went from 0.300 to 0.300" in objection


def test_events_are_called_events_and_ratings_may_not_turn_into_them():
    assert objections(EVENTS, replace(EVENTS, n_ratings=5_000))[0].startswith("The events fell by 50%")
    assert objections(USUAL, EVENTS) == ["The data had ratings, and now has none or only equal ones."]
    assert objections(replace(USUAL, **scale(1, 1)), EVENTS) == objections(EVENTS, USUAL) == []
