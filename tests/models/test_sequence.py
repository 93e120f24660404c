from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import recommender
from recommender import generation
from recommender.dataset.events import Events
from recommender.kernels.windows import NEW_STEP, NEW_WINDOW, SAME_STEP, lay_out, step_starts, untaken
from recommender.models.base import FitContext
from recommender.models.ranking.network import examples, layers, training
from recommender.models.ranking.sequence import Sequence


def log(rows, columns=("user_id", "item_id", "position"), **options):
    table = dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True))
    table |= {name: list(map(str, table[name])) for name in ("user_id", "item_id")}
    return Events.from_rows(pa.table(table), **options)


def fitted(events, previous=None, **settings):
    model = Sequence(Sequence.Settings(**settings), events, {})
    model.fit(FitContext(0, lambda done: None, lambda: None, previous))
    return model


def best(model, newcomer, columns=("item_id", "position"), n=1):
    """A newcomer's best items, among those that they have not taken."""
    events = log([("new", *row) for row in newcomer], ("user_id", *columns)).on_items_of(model.train_events)
    scores = model.for_newcomers(events).score(np.zeros(1, np.int32), slice(None))[0]
    scores[events.item_index] = -np.inf
    return model.train.items.take(np.argsort(-scores)[:n]).to_pylist()


def walks(n_users=400, n_items=40, length=6):
    """Each user walks up a ring of items from a place of their own."""
    return [(user, (user + step) % n_items, step) for user in range(n_users) for step in range(length)]


def plain_loss(weights, vectors, negatives, inputs, draws, target_weights, masks):
    """The model's formula, a target at a time and in double precision."""
    gated, loss = vectors * weights.kind_gates[0 if inputs.kinds is None else inputs.kinds] * masks[0], 0
    step = np.cumsum(inputs.marks != SAME_STEP)
    window = np.cumsum(inputs.marks == NEW_WINDOW)
    for number, row in enumerate(inputs.targets):
        earlier = np.unique(step[(window == window[row]) & (step < step[row])])[::-1]
        steps = np.array([gated[step == one].sum(axis=0) / np.sqrt((step == one).sum()) for one in earlier])
        decay = layers.RATES.astype(float)[:, None] ** np.arange(len(steps))
        averages = decay @ steps / np.sqrt(decay.sum(axis=1, keepdims=True))
        gate, value = np.split(averages.ravel() @ weights.hidden_weights + weights.hidden_bias[0], 2)
        user = (np.maximum(gate, 0) * value * masks[1][number]) @ weights.output_weights + weights.output_bias[0]
        user += (averages * weights.rate_gates).sum(axis=0)
        user *= layers.LENGTH / np.sqrt(user @ user + layers.SOFTENING)
        loss += target_weights[number] * np.log1p(draws[number] @ np.exp(negatives @ user - vectors[row] @ user))
    return loss


@pytest.mark.parametrize("has_kinds", [False, True])
def test_every_gradient_matches_finite_differences(has_kinds):
    rng = np.random.default_rng(0)

    def noise(*shape):
        return 0.3 * rng.standard_normal(shape, np.float32)

    weights = layers.Layers(*(one + noise(*one.shape) for one in layers.Layers.drawn(3, 8, 8, rng)))
    marks = np.array([2, 1, 0, 0, 1, 1, 2, 0, 1, 0, 1, 2, 1], np.int32)
    kinds = rng.integers(3, size=len(marks), dtype=np.int32) if has_kinds else None
    inputs = layers.Inputs(noise(len(marks), 8), kinds, marks, np.array([1, 3, 5, 8, 9, 10, 12]))
    negatives, draws, target_weights = noise(5, 8), rng.integers(3, size=(7, 5)).astype(np.float32), 1 + noise(7)
    dropout = layers.Dropout(((rng.random(200) > 0.2) / 0.8).astype(np.float32), 5)
    masks = [np.ones((rows, 8), np.float32) for rows in (len(marks), 7)]
    for layer, mask in enumerate(masks):
        layers.drop_out(mask, dropout.pool, dropout.seed + layer)
    found = layers.loss_gradients(weights, inputs, negatives, draws, target_weights, dropout)

    exact = [one.astype(float) for one in (*weights, inputs.vectors, negatives)]
    for matrix, gradient in zip(exact, (*found.layers, found.vectors, found.negatives), strict=True):
        expected = np.zeros_like(matrix)
        for cell in np.ndindex(matrix.shape):
            for sign in (1, -1):
                matrix[cell] += sign * 1e-6
                loss = plain_loss(layers.Layers(*exact[:-2]), *exact[-2:], inputs, draws, target_weights, masks)
                expected[cell] += sign * loss / 2e-6
                matrix[cell] -= sign * 1e-6
        assert np.abs(expected).max() > 0.01
        np.testing.assert_allclose(gradient, expected, atol=2e-4 * np.abs(expected).max())


def test_a_window_deep_in_a_huge_step_keeps_the_steps_before_it():
    firsts = step_starts(np.isin(np.arange(50), [0, 1, 2, 3, 41]))
    events, marks, targets = lay_out(*np.array([[0], [40], [42]]), firsts, np.ones(50, bool), 2)
    assert events.tolist() == [1, 2, 38, 39, 40, 41]
    assert marks.tolist() == [NEW_WINDOW, NEW_STEP, NEW_STEP, SAME_STEP, SAME_STEP, NEW_STEP]
    assert events[targets].tolist() == [40, 41]


def test_a_users_own_earlier_items_are_not_negatives():
    items, negatives = np.array([5, 9, 2, 7, 2, 5], np.int32), np.array([2, 5, 7], np.int32)
    draws = untaken(np.array([0, 4]), np.array([4, 6]), np.array([1, 3, 5]), items, negatives, np.float32([1, 2, 3]))
    assert draws.tolist() == [[1, 0, 3], [0, 0, 3], [0, 2, 3]]


def test_the_same_items_in_another_order_lead_elsewhere():
    model = fitted(log(walks()))
    assert best(model, [(7, 0), (20, 1)]) == ["21"]
    assert best(model, [(20, 0), (7, 1)]) == ["8"]


def test_it_looks_further_back_than_the_last_item():
    rows = [
        (user, item, step) for user in range(1_000) for step, item in enumerate([user % 8, "hub", f"to {user % 8}"])
    ]
    model = fitted(log(rows))
    assert [best(model, [(start, 0), ("hub", 1)]) for start in range(8)] == [[f"to {start}"] for start in range(8)]


def test_the_next_part_of_a_planted_series_is_found():
    made = generation.planted(500, 200, 15_000, seed=3)
    model = fitted(Events.from_rows(made.rows))
    titles, counts = made.item_attributes["title"].to_pylist(), made.rows.to_pandas().item_id.value_counts()
    firsts = [item for item, title in enumerate(titles, 1) if title.endswith("Part 1") and counts[str(item)] > 50]
    assert len(firsts) > 10
    assert np.mean([best(model, [(item, 0)]) == [str(item + 1)] for item in firsts]) > 0.9


def test_a_basket_has_no_order_to_learn():
    events = log(
        [(user, item, step) for user in range(600) for step, basket in enumerate(["abc", "xy"]) for item in basket]
    )
    history = examples.Log.of(events, [])
    ones = np.ones(len(events), np.float32)
    epoch = next(examples.shards(history, ones, ones, 100, np.random.default_rng(0))).epoch
    baskets, starts = epoch.items.reshape(600, 5), epoch.step_starts.reshape(600, 5)
    assert np.bincount(baskets[:, 0]).tolist() == pytest.approx([200] * 3, abs=40)
    assert (starts[:, 3] == starts[:, 4]).all()
    assert (starts[:, 0] != starts[:, 2]).all()


def test_users_with_one_basket_each_still_teach_what_goes_together():
    model = fitted(log([(user, f"{user % 10}{part}", 0) for user in range(500) for part in "abc"]))
    assert all(set(best(model, [(f"3{part}", 0)], n=2)) == {"3a", "3b", "3c"} - {f"3{part}"} for part in "abc")


def test_a_disliked_item_does_not_pull():
    columns = ("item_id", "position", "rating")
    model = fitted(log([(*row, 1.0 if row[0] % 7 == 0 else 5.0) for row in walks()], ("user_id", *columns)))
    assert best(model, [(7, 0, 5.0), (20, 1, 5.0)], columns) == ["21"]
    assert best(model, [(7, 0, 5.0), (20, 1, 1.0)], columns, n=4) == best(model, [(7, 0, 5.0)], columns, n=4)


def test_the_kind_of_an_event_changes_what_follows():
    columns = ("item_id", "position", "event")
    rows = []
    for user in range(1_200):
        item, kind = user % 5, ("view", "purchase")[user % 2]
        rows += [(user, item, 0, kind), (user, f"after {kind} {item}", 1, "view")]
    model = fitted(log(rows, ("user_id", *columns)))
    for kind in ("view", "purchase"):
        assert best(model, [(3, 0, kind)], columns) == [f"after {kind} 3"]
    assert best(model, [(3, 0, "unheard of")], columns)[0].endswith(" 3")


def test_attributes_reach_an_item_that_nobody_took():
    ids = [f"{shelf}{n}" for shelf in "abcd" for n in range(12)]
    attributes = pa.table({"item_id": ids, "shelf": [one[0] for one in ids]})
    rng = np.random.default_rng(0)
    rows = [(u, f"{'abcd'[u % 4]}{n}", step) for u in range(200) for step, n in enumerate(rng.permutation(11)[:4])]
    listed = best(fitted(log(rows, item_attributes=attributes)), [("c1", 0), ("c2", 1)], n=48)
    assert next(one for one in listed if one.endswith("11")) == "c11"


@pytest.fixture
def lessons(monkeypatch):
    """The number of predictions in each shard that is learned from."""
    sizes, original = [], training.loss_gradients

    def counting(weights, inputs, *rest):
        sizes.append(len(inputs.targets))
        return original(weights, inputs, *rest)

    monkeypatch.setattr(training, "loss_gradients", counting)
    return sizes


def test_a_refit_is_short_keeps_what_was_learned_and_takes_in_new_items(lessons):
    earlier = fitted(log(walks()))
    full, before = sum(lessons), {name: np.copy(value) for name, value in earlier.learned().items()}
    lessons.clear()
    # Its id sorts first, so every index moves.
    later = fitted(log(walks() + [(user, "!new", 6) for user in range(400) if user % 40 == 0]), earlier)
    assert sum(lessons) < 0.3 * full
    assert np.mean([best(later, [(item, 0)]) == [str(item + 1)] for item in range(10, 39)]) == 1
    assert "!new" in best(later, [(item, item) for item in range(6)], n=2)
    assert all(np.array_equal(value, earlier.learned()[name]) for name, value in before.items())


def test_a_fit_goes_on_from_the_one_on_validation(lessons):
    events = log(walks(length=12))
    fitted(events)
    alone = sum(lessons)
    lessons.clear()
    assert recommender.Sequence().fit(events).recommend(["0"], n=1).item_id.tolist() == ["12"]
    assert alone < sum(lessons) * 1.3 < 2 * alone


@pytest.mark.parametrize("step", [1, 10**6], ids=["in order", "at one moment"])
def test_one_huge_history_is_learned_in_small_shards(lessons, step):
    events = log([("u", event % 5_000, event // step) for event in range(100_000)])
    model = fitted(replace(events, declared_repeats=True), epochs=0.2)
    assert max(lessons) < 1_000 < sum(lessons) < 25_000
    assert np.isfinite(model.user_factors).all()


def test_kinds_and_repeats_give_the_same_bits_on_any_number_of_threads(monkeypatch):
    made = generation.events(300, 200, 12_000, seed=1)
    events, fits = Events.from_rows(made.rows, item_attributes=made.item_attributes), []
    for threads in "123":
        monkeypatch.setenv("RECOMMENDER_THREADS", threads)
        fits.append(fitted(events, epochs=2).learned())
    assert all(np.array_equal(value, other[name]) for other in fits[1:] for name, value in fits[0].items())
