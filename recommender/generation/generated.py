"""What every generator returns, and the sizes it accepts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recommender.errors import RecommenderError

BATCH_RATINGS = 250_000
MAX_USERS = 20_000_000
MAX_ITEMS = 5_000_000
MAX_RATINGS = 2_000_000_000


@dataclass(frozen=True)
class Generated:
    """A data set that is drawn on demand, the same each time, so that it need never be whole in memory."""

    batches: Callable[[], Iterator[pa.RecordBatch]]
    n_ratings: int
    user_ids: pa.Array
    item_attributes: pa.Table

    @cached_property
    def rows(self) -> pa.Table:
        """All the ratings: user_id, item_id (both dictionary-encoded), rating and, if planted, rated_at."""
        return pa.Table.from_batches(self.batches())


def check_request(users: int, items: int, ratings: int, seed: int) -> None:
    """Refuse sizes that are impossible or past the limits."""
    for name, count, limit in (
        ("users", users, MAX_USERS),
        ("items", items, MAX_ITEMS),
        ("ratings", ratings, MAX_RATINGS),
    ):
        if not 1 <= count <= limit:
            raise RecommenderError(f"The number of {name} must be from 1 to {limit:,}, not {count:,}.")
    if ratings > users * items:
        raise RecommenderError(
            f"{users:,} users and {items:,} items have room for {users * items:,} ratings, not {ratings:,}: "
            "a user rates an item only once."
        )
    if seed < 0:
        raise RecommenderError(f"The seed must be 0 or more, not {seed}.")


def encoded(indices: NDArray[np.integer], ids: pa.Array) -> pa.DictionaryArray:
    """A column of ids, without copying their text."""
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), ids)
