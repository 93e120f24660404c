import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recommender
from recommender.dataset.events import Events
from recommender.dataset.saving import load_events, save_events
from recommender.dataset.splitting import Holdout, first_steps, given_split

HOUR = pd.Timedelta(hours=1)


def events_of(rows, columns="user_id item_id event occurred_at"):
    frame = pd.DataFrame(rows, columns=columns.split())
    if "occurred_at" in frame:
        frame["occurred_at"] = pd.Timestamp("2024-01-01", tz="UTC") + frame.occurred_at * HOUR
    return Events.from_rows(pa.Table.from_pandas(frame))


logs = st.lists(
    st.tuples(st.sampled_from("uvw"), st.sampled_from("abcd"), st.sampled_from(["view", "buy"]), st.integers(0, 9)),
    min_size=1,
)


@given(logs, st.randoms())
def test_every_event_is_kept_whatever_the_order_of_the_rows(rows, random):
    events = events_of(rows)
    assert len(events) == len(rows)
    assert len(events.pairs) == len({row[:2] for row in rows})
    assert events_of(random.sample(rows, len(rows))).to_table() == events.to_table()


@given(logs)
def test_histories_are_in_order_and_one_moment_is_one_step(rows):
    events = events_of(rows)
    frame = events.to_frame().iloc[events.histories.order].assign(step=events.histories.steps)
    assert frame.step.tolist() == (frame.groupby("user_id").occurred_at.rank(method="dense") - 1).tolist()
    assert (frame.groupby("user_id").step.diff().dropna() >= 0).all()


def test_a_purchase_is_not_lost_to_a_later_view():
    events = events_of([("u", "a", "buy", 0), ("u", "a", "view", 1), ("u", "b", "view", 2)])
    assert events.weighted({"view": 1, "BUY": 5}).pairs.values.tolist() == [6, 1]
    assert events.kind_weights == pytest.approx({"view": 1, "buy": 2**0.5})


def test_a_weight_of_zero_drops_the_events_and_keeps_their_users():
    events = events_of([("u", "a", "buy", 0), ("v", "b", "view", 1)]).weighted({"view": 0})
    assert (len(events), events.n_users) == (1, 2)


def test_ratings_are_the_latest_rated_event_of_each_pair_and_decide_what_is_liked():
    rows = [("u", "a", 5, 0), ("u", "a", 1, 1), ("u", "a", None, 2), ("u", "b", None, 0), ("v", "a", 4, 0)]
    events = events_of(rows, "user_id item_id rating occurred_at")
    assert events.ratings.to_frame().rating.tolist() == [1, 4]
    assert events.is_liked.tolist() == [False, False, False, True, True]


def test_liked_is_never_the_bottom_of_the_scale():
    rows = [(f"u{n}", "flop", 0) for n in range(100)] + [(f"u{n}", "hit", 1) for n in range(40)]
    model = recommender.Popular().fit(events_of(rows, "user_id item_id rating"))
    assert model.recommend("nobody").item_id.tolist() == ["hit", "flop"]


@pytest.mark.parametrize(("again", "repeats"), [(("buy", 48), True), (("buy", 0), False), (("view", 48), False)])
def test_lists_hold_repeats_only_if_users_come_back_for_the_same(again, repeats):
    assert events_of([*((f"u{n}", "a", "buy", 0) for n in range(10)), ("u0", "a", *again)]).repeats == repeats


def test_to_rate_again_is_no_repeat():
    assert not events_of([("u", "a", 3, 0), ("u", "a", 4, 99)], "user_id item_id rating occurred_at").repeats


def test_saved_events_keep_their_times_kinds_and_weights(shop, tmp_path):
    save_events(weighted := shop.weighted({"purchase": 7}), tmp_path)
    loaded = load_events(tmp_path)
    assert (loaded.to_table(), loaded.kind_weights) == (weighted.to_table(), weighted.kind_weights)


def test_the_default_split_is_one_cut_off_where_enough_users_come_back(shop):
    holdout = Holdout.suited_to(shop)
    train, test, _ = holdout.divide(shop, seed=0)
    assert (holdout.method, len(test) / len(shop)) == ("time", pytest.approx(0.1, abs=0.001))
    assert train.times.max() < test.times.min()
    one_visit_each = events_of([(f"u{n}", item, "buy", 2 * n + k) for n in range(500) for k, item in enumerate("ab")])
    assert Holdout.suited_to(one_visit_each)[:2] == ("latest", None)
    assert "too few users (0)" in Holdout.suited_to(one_visit_each).reason


@given(logs)
def test_each_users_newest_is_a_whole_step_and_never_their_only_one(rows):
    events = events_of(rows)
    train, test = (part.to_frame() for part in recommender.split(events, "latest"))
    assert set(train.user_id) == {row[0] for row in rows}
    for user, held in test.groupby("user_id"):
        assert held.occurred_at.min() > train[train.user_id == user].occurred_at.max()


def test_the_first_steps_are_as_few_as_make_enough_examples(monkeypatch):
    monkeypatch.setattr("recommender.dataset.splitting.ENOUGH_EXAMPLES", 3)
    events = events_of(
        [(user, item, "buy", hour) for user in "uv" for item, hour in zip("abcd", (3, 0, 1, 2), strict=True)]
    )
    assert events.to_frame().item_id[first_steps(events, np.ones(8, bool))].tolist() == ["b", "c", "b", "c"]


def test_a_given_test_leaves_earlier_purchases_of_the_same_item_in_train():
    sources = events_of([("u", "a", "buy", hour) for hour in (0, 48, 96)])
    assert len(given_split(sources, events_of([("u", "a", "buy", 96)])).train) == 2


@pytest.mark.parametrize("size", [1, 31, 33, 64, 65, 700])
def test_a_long_history_is_ordered_by_time_and_then_by_position(size):
    random = np.random.default_rng(size)
    rows = zip(random.choice(["u", "v"], size), map(str, range(size)), *random.integers(0, 4, (2, size)), strict=True)
    events = events_of(rows, "user_id item_id occurred_at position")
    frame = events.to_frame().iloc[events.histories.order].assign(step=events.histories.steps)
    keys = ["user_id", "occurred_at", "position"]
    moment = frame.groupby(keys).ngroup()
    assert moment.is_monotonic_increasing
    assert frame.step.tolist() == (moment - moment.groupby(frame.user_id).transform("min")).tolist()
    assert sorted(events.histories.order) == list(range(size))
    assert events.histories.items.tolist() == events.item_index[events.histories.order].tolist()


def test_one_users_history_is_the_same_whether_or_not_the_others_are_sorted(shop):
    alone, everyone = shop.select(np.ones(len(shop), bool)).chronicle.of(np.array([7], np.int32)), shop.histories
    own = slice(*everyone.indptr[7:9])
    assert len(everyone.order[own]) > 1
    assert all(np.array_equal(one[own], other[own]) for one, other in zip(alone[1:], everyone[1:], strict=True))
