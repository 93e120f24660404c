"""A shop's log of views, carts and purchases, on top of planted tastes, trends and order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recommender.generation.generated import BATCH_RATINGS, Generated, encoded
from recommender.generation.sizes import check_limits
from recommender.generation.tastes import planted
from recommender.generation.timing import DAY, PERIOD, Indices, as_seconds, as_times

_KINDS = pa.array(["view", "cart", "purchase"])
_STEP_SECONDS = 60
_TYPICAL_RETURN = 60 * DAY


def events(users: int, items: int, n: int, seed: int = 0) -> Generated:
    """Exactly `n` events, in which every user and item appears if there are events enough.

    A user views an item, may put it in the cart, may then buy it, and may come back to do so again. The more they
    would have liked it as a planted rating, the further they go.
    """
    check_limits(users=users, items=items, events=n)
    n_pairs = min(n, max(users, items, min(n, users * items) // 2))
    rated = planted(users, items, n_pairs, seed)

    def batches() -> Iterator[pa.RecordBatch]:
        rng = np.random.default_rng([seed, 2])
        pairs_drawn = drawn = 0
        for pairs in rated.batches():
            pairs_drawn += len(pairs)
            further = n * pairs_drawn // n_pairs - drawn - len(pairs)
            keenness = np.exp(0.7 * pairs["rating"].to_numpy()) * rng.gamma(0.6, size=len(pairs))
            drawn += len(pairs) + further
            yield from _visits(pairs, 1 + rng.multinomial(further, keenness / keenness.sum()), rng)

    return replace(rated, batches=batches, n_ratings=n, noun="event")


def _visits(pairs: pa.RecordBatch, counts: Indices, rng: np.random.Generator) -> Iterator[pa.RecordBatch]:
    """That many events of each pair: view, cart and purchase a minute apart, and the same again on each return."""
    latest = PERIOD - len(_KINDS) * _STEP_SECONDS
    start = np.minimum(as_seconds(pairs["rated_at"]), latest)
    n_visits = -(-counts // len(_KINDS))
    wait = np.minimum(_TYPICAL_RETURN * rng.lognormal(0, 0.5, len(pairs)), (latest - start) / n_visits)
    ends = np.cumsum(counts)
    for first in range(0, ends[-1], BATCH_RATINGS):
        row = np.arange(first, min(first + BATCH_RATINGS, ends[-1]))
        pair = np.searchsorted(ends, row, side="right")
        visit, step = np.divmod(row - ends[pair] + counts[pair], len(_KINDS))
        seconds = start[pair] + (visit * wait[pair]).astype(np.int64) + step * _STEP_SECONDS
        ids = {name: pairs[name].take(pair) for name in ("user_id", "item_id")}
        yield pa.record_batch(ids | {"event": encoded(step, _KINDS), "occurred_at": as_times(seconds)})
