import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import generation
from recommender.dataset.events import Events
from recommender.models.base import FitContext
from recommender.models.factorization.implicit_als import ImplicitALS


def fitted(events, previous=None, progress=lambda done: None, **settings):
    model = ImplicitALS(ImplicitALS.Settings(**settings), events, {})
    model.fit(FitContext(0, progress, lambda: None, previous))
    return model


@pytest.fixture(scope="module")
def shop():
    return Events.from_rows(generation.events(90, 50, 2_500, seed=2).rows).weighted(
        {"view": 1, "cart": 2, "purchase": 5}
    )


def dense(events, confidence):
    """p and c for every user and item."""
    frame = events.to_frame()
    totals = np.zeros((events.n_users, events.n_items))
    np.add.at(totals, (events.user_index, events.item_index), frame.event.map({"view": 1, "cart": 2, "purchase": 5}))
    return totals > 0, 1 + confidence * np.log2(1 + totals)


def solved(liked, confidence, other, penalty):
    """Equation 4 of the paper, a row at a time."""
    ridge = penalty * np.eye(other.shape[1])
    pairs = zip(liked, confidence, strict=True)
    return np.array([np.linalg.solve(other.T @ (c[:, None] * other) + ridge, other.T @ (c * p)) for p, c in pairs])


def loss(liked, confidence, users, items, penalty):
    return (confidence * (liked - users @ items.T) ** 2).sum() + penalty * ((users**2).sum() + (items**2).sum())


@pytest.mark.parametrize("factors", [1, 5, 16])
def test_it_reaches_the_loss_of_a_plain_solver(shop, factors):
    model = fitted(shop, factors=factors, confidence=3, penalty=4, epochs=40)
    liked, confidence = dense(shop, 3)
    np.testing.assert_allclose(model.user_factors, solved(liked, confidence, model.item_factors, 4), atol=2e-3)
    np.testing.assert_allclose(model.item_factors, solved(liked.T, confidence.T, model.user_factors, 4), atol=0.02)
    items = np.random.default_rng(0).normal(0, 0.1, (shop.n_items, factors))
    for _ in range(40):
        users = solved(liked, confidence, items, 4)
        items = solved(liked.T, confidence.T, users, 4)
    found = loss(liked, confidence, model.user_factors, model.item_factors, 4)
    assert found == pytest.approx(loss(liked, confidence, users, items, 4), rel=0.005)


def test_a_refit_is_short_and_as_good_though_every_index_has_moved(shop):
    earlier = fitted(shop.select((shop.user_index >= 3) & (shop.item_index >= 2)), factors=8, confidence=3, penalty=4)
    sweeps = []
    resumed = fitted(shop, earlier, sweeps.append, factors=8, confidence=3, penalty=4)
    afresh, short = (fitted(shop, factors=8, confidence=3, penalty=4, epochs=epochs) for epochs in (10, len(sweeps)))
    losses = [loss(*dense(shop, 3), one.user_factors, one.item_factors, 4) for one in (resumed, afresh, short)]
    assert len(sweeps) == 3
    assert losses[0] < min(1.003 * losses[1], 0.98 * losses[2])


def test_a_newcomer_gets_the_vector_of_a_user_with_the_same_events(shop):
    model = fitted(shop)
    folded = model.for_newcomers(shop.select(shop.user_index == 7).on_items_of(shop))
    np.testing.assert_allclose(folded.user_factors[0], model.user_factors[7], atol=1e-4)


def test_a_disliked_item_does_not_pull():
    rows = [
        (f"u{user}", f"{'ab'[user % 2]}{item}", 5.0) for user in range(40) for item in range(9) if (user + item) % 3
    ]
    columns = ["user_id", "item_id", "rating"]
    model = recommender.ImplicitALS().fit(pd.DataFrame([*rows, ("u0", "b0", 1.0)], columns=columns))
    newcomer = [("new", "a0", 5.0), *(("new", f"b{item}", 1.0) for item in range(4))]
    assert model.fold_in(pd.DataFrame(newcomer, columns=columns)).recommend(n=5).item_id.str.startswith("a").all()


def test_its_defaults_find_planted_tastes():
    rows = generation.planted(600, 300, 20_000, seed=5).rows.select(["user_id", "item_id"])
    train, test = recommender.split(Events.from_rows(rows), "random")
    assert recommender.ImplicitALS().fit(train).ndcg(test) > 1.3 * recommender.Popular().fit(train).ndcg(test)
