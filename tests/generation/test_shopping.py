import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import generation
from recommender.generation import shopping, tastes


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 600), st.integers(0, 99), st.sampled_from([7, 250_000]))
def test_any_size_gives_exactly_that_many_events_in_small_batches(users, items, n, seed, batch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tastes, "BATCH_RATINGS", batch)
        patch.setattr(shopping, "BATCH_RATINGS", batch)
        made = generation.events(users, items, n, seed)
        rows = made.rows.to_pandas()
        assert max(map(len, made.batches())) <= batch
    assert list(rows) == ["user_id", "item_id", "event", "occurred_at"]
    assert (len(rows), rows.user_id.nunique(), rows.item_id.nunique()) == (n, min(users, n), min(items, n))
    assert rows.occurred_at.between("2020-01-01", "2025-01-01").all()


def test_a_purchase_follows_a_view_and_a_cart_and_buyers_come_back():
    rows = generation.events(300, 200, 20_000, seed=1).rows.to_pandas().astype({"event": str})
    counts = rows.event.value_counts()
    assert counts["view"] > 2 * counts["cart"] > 2 * counts["purchase"] > 2_000
    before = rows.sort_values("occurred_at").groupby(["user_id", "item_id"], observed=True).event.shift()
    assert (before[rows.event == "purchase"] == "cart").mean() > 0.99
    assert (before[rows.event == "cart"] == "view").mean() > 0.99
    assert rows[rows.event == "purchase"].duplicated(["user_id", "item_id"]).mean() > 0.1
