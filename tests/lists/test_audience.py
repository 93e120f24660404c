import numpy as np

import recommender
from recommender.lists.audience import audience


def test_an_audience_finds_more_of_the_next_takers_than_the_most_active_users_do(shop):
    train, test = recommender.split(shop)
    users, items = test.indices_in(train)
    most_active, found, by_activity, audiences = np.argsort(-train.by_user.counts)[:40], 0, 0, []
    for item in np.argsort(-train.item_counts)[:60]:
        audiences.append(chosen := audience(train, item, 40)[0])
        found += np.isin(chosen, users[items == item]).sum()
        by_activity += np.isin(most_active, users[items == item]).sum()
    assert found > 1.2 * by_activity
    assert len(np.intersect1d(*audiences[:2])) < 30


def test_without_repeats_nobody_who_has_the_item_is_in_its_audience(planted):
    item = planted.item_counts.argmax()
    chosen = audience(planted, item, 999)[0]
    assert sorted(chosen) == np.setdiff1d(np.arange(200), planted.user_index[planted.item_index == item]).tolist()
