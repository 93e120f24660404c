import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from recommender.dataset.events import Events
from recommender.evaluation import live

ROWS = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("vwxyz")), min_size=1, max_size=15)


def events(rows, **columns):
    return Events.from_rows(pa.table({"user_id": [r[0] for r in rows], "item_id": [r[1] for r in rows], **columns}))


def pairs(sequel):
    users, items = sequel.users.take(sequel.keys >> 32), sequel.items.take(sequel.keys & 0xFFFFFFFF)
    return set(zip(users.to_pylist(), items.to_pylist(), strict=True))


@given(ROWS, ROWS, st.integers(0, 15))
def test_the_sequel_is_what_known_users_did_next(past, future, n_expired):
    expected = {pair for pair in future if pair[0] in dict(past)}
    assert pairs(live.Sequel.of(events(past), events(past + future), None)) == expected
    places, start = list(range(len(past + future))), min(n_expired, len(past))
    window = events((past + future)[start:], position=places[start:])
    assert pairs(live.Sequel.of(events(past, position=places[: len(past)]), window, None)) == expected


def test_without_times_a_rating_is_news_if_it_changed_and_is_liked():
    old = events(["ax", "ay", "az"], rating=[2.0, 5.0, 5.0])
    new = events(["ax", "ay", "ay", "az", "av", "aw"], rating=[4.0, 5.0, 5.0, 1.0, 4.0, 3.0])
    assert pairs(live.Sequel.of(old, new, 4.0)) == {("a", "x"), ("a", "v")}


def test_many_users_are_sampled_whole(monkeypatch):
    monkeypatch.setattr(live, "MOST_LIVE_USERS", 2)
    past = ["ax", "bx", "cx", "dx"]
    sequel = live.Sequel.of(events(past), events(past + [u + i for u in "abcd" for i in "yz"]), None)
    assert len(sequel.users) == 2
    assert pairs(sequel) == {(user, item) for user in sequel.users.text.to_pylist() for item in "yz"}
