"""From a table of tidy rows to the arrays of `Events`."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.ids import Ids
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Offsets
from recommender.kernels.sorting import by_pairs, gather, joined
from recommender.kernels.threads import in_parallel

MOST_EVENTS = 2**31 - 1  # places in the arrays are 32-bit
MOST_KINDS = 1_000
NO_TIME = np.iinfo(np.int64).min  # sorts before every real time or position
TIME = pa.timestamp("us", "UTC")


def sorted_columns(
    rows: dict[str, pa.ChunkedArray], user_attributes: pa.Table | None, item_attributes: pa.Table | None
) -> dict[str, Any]:
    """Sorted by user, item, time, position and kind, and only then by the rows' own order.

    Each column is taken out of `rows` as it is used, so that the tidy rows and the arrays are never both whole.
    """
    if (n_rows := len(rows["user_id"])) > MOST_EVENTS:
        raise RecommenderError(f"There are {n_rows:,} rows; the limit is {MOST_EVENTS:,}.")
    (users, user_index), (items, item_index) = in_parallel(
        lambda side: Ids.encode(rows.pop(side[0]), None if side[1] is None else side[1][side[0]]),
        [("user_id", user_attributes), ("item_id", item_attributes)],
    )
    columns: dict[str, Any] = {"user_index": user_index, "item_index": item_index}
    del user_index, item_index
    pa.default_memory_pool().release_unused()
    filled = {name for name in rows if rows[name].null_count < n_rows}
    if timed := [name for name in ("occurred_at", "rated_at") if name in filled]:
        columns["times"] = _whole_numbers(rows.pop(timed[0]).cast(TIME))
    if "position" in filled:
        columns["positions"] = _whole_numbers(rows.pop("position"))
    kind_names: list[str] = []
    if "event" in filled:
        named = rows.pop("event")
        kinds, columns["kinds"] = Ids.encode(pc.fill_null(named.cast(pa.string()), "") if named.null_count else named)
        if len(kinds) > MOST_KINDS:
            raise RecommenderError(
                f"There are {len(kinds):,} kinds of event; the limit is {MOST_KINDS:,}. Check --event-col."
            )
        kind_names = kinds.text.to_pylist()
    pa.default_memory_pool().release_unused()
    ties = [columns[name] for name in ("times", "positions", "kinds") if name in columns]
    order = by_pairs(columns["user_index"], columns["item_index"], ties, len(users))
    del ties
    for name in columns:  # one at a time, so that each frees its unsorted self
        columns[name] = gather(columns[name], order)
    if "rating" in filled or ("rating" in rows and not n_rows):
        n_unrated = rows["rating"].null_count
        values = joined(rows.pop("rating").chunks, lambda chunk: chunk.to_numpy(zero_copy_only=False), np.float64)
        pa.default_memory_pool().release_unused()
        if np.count_nonzero(np.isnan(values)) > n_unrated:
            raise RecommenderError("Every rating must be a finite number.")
        columns["values"] = gather(values, order)
    return columns | {"users": users, "items": items, "kind_names": tuple(kind_names)}


def _whole_numbers(column: pa.ChunkedArray) -> Offsets:
    return joined(column.cast(pa.int64()).chunks, lambda chunk: chunk.fill_null(NO_TIME).to_numpy(), np.int64)
