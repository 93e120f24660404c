"""Whole ratings with no pattern at all, under readable names."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.generation.generated import BATCH_RATINGS, Generated, encoded
from recommender.generation.names import GENRES, people, titles
from recommender.generation.sizes import check_request

_MAX_RATING = 1_000_000


def uniform(users: int, items: int, ratings: int, seed: int = 0, scale: tuple[int, int] = (1, 5)) -> Generated:
    """Exactly `ratings` cells picked at random, each with a whole rating that is equally likely anywhere on `scale`."""
    check_request(users, items, ratings, seed)
    low, high = scale
    if not -_MAX_RATING <= low <= high <= _MAX_RATING:
        raise RecommenderError(f"A scale runs from low to high within ±{_MAX_RATING:,}, not from {low} to {high}.")
    rng = np.random.default_rng([seed, 0])
    user_ids = pa.array(people(users, rng))
    item_ids = pa.array(titles(rng.integers(len(GENRES), size=items), rng))

    def batches() -> Iterator[pa.RecordBatch]:
        rng = np.random.default_rng([seed, 1])
        for first in range(0, ratings, BATCH_RATINGS):
            last = min(first + BATCH_RATINGS, ratings)
            start, end = (users * items * rating // ratings for rating in (first, last))
            cells = start + np.sort(rng.choice(end - start, last - first, replace=False))
            yield pa.record_batch(
                {
                    "user_id": encoded(cells // items, user_ids),
                    "item_id": encoded(cells % items, item_ids),
                    "rating": rng.integers(low, high, len(cells), endpoint=True).astype(np.float64),
                }
            )

    return Generated(batches, ratings, user_ids, pa.table({"item_id": item_ids, "title": item_ids}))
