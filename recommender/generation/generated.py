"""What every generator returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

BATCH_RATINGS = 250_000


@dataclass(frozen=True)
class Generated:
    """A data set that is drawn on demand, the same each time, so that it need never be whole in memory."""

    batches: Callable[[], Iterator[pa.RecordBatch]]
    n_ratings: int
    user_ids: pa.Array
    item_attributes: pa.Table
    noun: str = "rating"  # what a row is, and so what `n_ratings` counts

    @cached_property
    def rows(self) -> pa.Table:
        """user_id, item_id (dictionary-encoded), then rating and, if planted, rated_at; or event and occurred_at."""
        return pa.Table.from_batches(self.batches())


def encoded(indices: NDArray[np.integer], ids: pa.Array) -> pa.DictionaryArray:
    """A column of ids, without copying their text."""
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), ids)
