"""Keeps forgotten users from coming back as items, through an export whose columns are swapped.

An item may share a user's id by chance, as where both are numbered from 1, so the id alone is no evidence.
"""

from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.pipeline.forgetting import forgotten_users
from recommender.sources.dropping import Dropped
from recommender.warehouse import traces
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.measuring import can_be_measured
from recommender.warehouse.tables import table_path

_CHANCE = 0.01


def refuse_swapped_rows(warehouse: Warehouse, events: Events, forgotten: Dropped) -> None:
    """A new item with a forgotten id, whose users were the current run's items. One file of many is enough."""
    if not (forgotten and (current := warehouse.current_or_none()) and can_be_measured(current)):
        return
    items, old_items = events.items.text.cast(pa.string()), _ids(current, "item")
    new = items.filter(pc.invert(pc.is_in(items, old_items)))
    if len(suspects := new.filter(forgotten.among(new))):
        rows = np.isin(events.item_index, events.items.indices(suspects))
        users = events.users.take(np.unique(events.user_index[rows])).cast(pa.string())
        old_users = _ids(current, "user")
        # Where ids of both kinds overlap, any new user may have an item's id. The gate then judges all the pairs.
        are_apart = pc.is_in(old_users, old_items).true_count <= _CHANCE * min(len(old_users), len(old_items))
        if are_apart and pc.is_in(users, old_items).true_count > 2 * pc.is_in(users, old_users).true_count:
            _refuse(warehouse)


def refuse_swapped_run(warehouse: Warehouse, folder: Path) -> None:
    """For a run that the gate finds swapped. It must not be kept, as one that is held back would be."""
    if (forgotten := forgotten_users(warehouse)) and forgotten.among(_ids(folder, "item")).true_count:
        _refuse(warehouse)


def _ids(folder: Path, side: str) -> pa.Array:
    column = f"{side}_id"
    return pq.ParquetFile(table_path(folder, f"{side}s")).read([column])[column].combine_chunks().cast(pa.string())


def _refuse(warehouse: Warehouse) -> NoReturn:
    traces.erase_store(warehouse)
    raise RecommenderError(
        "The user and item columns seem swapped, which would bring a forgotten user back as an item. Nothing of this "
        "run was kept. Fix the sources or, if they are meant so, publish them in a new warehouse."
    )
