import numpy as np
import pandas as pd
import pytest

import recommender
from recommender.lists.audience import audience


@pytest.mark.parametrize("source", ["movietweetings/ratings.dat", "online-retail/sales.csv.xz"])
def test_an_audience_finds_more_of_the_next_takers_than_the_most_active_users_do(shared, source):
    train, test = recommender.split(recommender.read_events(shared / "data" / source))
    users, items = test.indices_in(train)
    found = by_activity = 0
    for item in np.argsort(-np.bincount(items[items >= 0]))[:120]:
        has_it = np.isin(np.arange(train.n_users), train.user_index[train.item_index == item]) & (not train.repeats)
        found += np.isin(audience(train, item, 100)[0], users[items == item]).sum()
        by_activity += np.isin(np.argsort(-train.by_user.counts * ~has_it)[:100], users[items == item]).sum()
    assert found > 1.05 * by_activity


def test_an_audience_is_of_the_items_own_readers_however_generous_or_active_the_others():
    rows = [(f"cook {n}", f"cookbook {k}", 5) for n in range(20) for k in range(12) if (n + k) % 4]
    rows += [(f"sleuth {n}", f"thriller {k}", 5) for n in range(20) for k in range(5) if (n + k) % 4]
    ratings = recommender.Ratings.from_frame(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    chosen = audience(ratings, ratings.items.indices(["thriller 0"])[0], 5)[0]
    assert set(ratings.users.take(chosen).to_pylist()) == {f"sleuth {n}" for n in range(0, 20, 4)}


def test_without_repeats_nobody_who_has_the_item_is_in_its_audience(planted):
    item = planted.item_counts.argmax()
    chosen = audience(planted, item, 999)[0]
    assert sorted(chosen) == np.setdiff1d(np.arange(200), planted.user_index[planted.item_index == item]).tolist()
