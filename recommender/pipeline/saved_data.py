"""A kept run's own data, less some users: what `forget` makes a run from, whatever has become of the sources."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recommender.dataset.events import Events
from recommender.dataset.ids import Ids
from recommender.dataset.saving import load_events
from recommender.dataset.tidy_rows import NO_TIME
from recommender.lists.recommender import EVENTS_FOLDER
from recommender.sources.dropping import Dropped
from recommender.sources.part import rows_without
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.layout import MODELS_FOLDER, RUN_FILE
from recommender.warehouse.record import read_record
from recommender.warehouse.tables import table_path

_NEEDED = ("ratings", "items", "excluded_pairs", "test_predictions", "sources")


def can_be_rebuilt(folder: Path) -> bool:
    needed = (RUN_FILE, MODELS_FOLDER, *(table_path(folder, name).name for name in _NEEDED))
    return not any(name.startswith(needed) for name in damaged_files(folder))


def fitted_events(folder: Path) -> Events:
    """As the run's models know them."""
    return load_events(folder / MODELS_FOLDER / EVENTS_FOLDER)


def own_events(folder: Path) -> Events:
    events = fitted_events(folder)
    if read_record(folder)["format_version"] == 1:  # its models have no times, but its table has the same rows
        times = pq.ParquetFile(table_path(folder, "ratings")).read(["rated_at"])["rated_at"].cast(pa.int64())
        events = replace(
            events, times=times.fill_null(NO_TIME).to_numpy().copy() if times.null_count < len(times) else None
        )
    return events


def saved_events(folder: Path, users: Dropped) -> Events:
    events = own_events(folder)
    is_gone = users.among(events.users.text).to_numpy(zero_copy_only=False)
    attributes = events.user_attributes and rows_without(events.user_attributes, users)
    stays = ~is_gone[events.user_index]
    # `select` would also drop those who have only events of weight 0, and they too have a list.
    user_index = (np.cumsum(~is_gone, dtype=np.int32) - 1)[events.user_index[stays]]
    others = Ids(events.users.text.filter(~is_gone))
    return replace(
        events.select(stays, keep_idle_items=True), users=others, user_index=user_index, user_attributes=attributes
    )


def saved_test(folder: Path, users: Dropped) -> Events | None:
    """The ratings of --test. A run keeps them only beside each model's predictions."""
    if not read_record(folder)["settings"]["test"]:
        return None
    rows = _read(folder, "test_predictions").group_by(["user_id", "item_id", "rating"]).aggregate([])
    rows = rows_without(rows, users)
    return Events.from_rows(rows) if len(rows) else None


def saved_filters(folder: Path, data: Events, users: Dropped) -> tuple[pa.Array | None, pa.Table | None]:
    """The items that lists may draw on, and the pairs that they may not hold."""
    items = _read(folder, "items")
    allowed = items["item_id"].filter(items["recommendable"]).combine_chunks()
    allowed = allowed.filter(pc.is_in(allowed, data.items.text))
    pairs = rows_without(_read(folder, "excluded_pairs"), users)
    return None if len(allowed) == data.n_items else allowed, pairs or None


def copy_sources_table(folder: Path, target: Path) -> None:
    shutil.copyfile(table_path(folder, "sources"), table_path(target, "sources"))


def _read(folder: Path, name: str) -> pa.Table:
    return pq.ParquetFile(table_path(folder, name)).read()
