"""The `items` and `users` tables: counts and averages, then the user's own attributes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.events import Events
from recommender.dataset.ids import Ids
from recommender.kernels.arrays import Array, Offsets
from recommender.kernels.sorting import totals_by


def item_table(events: Events, allowed_items: pa.Array | None = None) -> pa.Table:
    """A row for each item, by index. With no `allowed_items`, all are recommendable."""
    items, ratings = events.items.text, events.ratings
    own = {
        "item_id": items,
        "title": pa.nulls(len(items), pa.string()),
        "n_ratings": pa.array(_counted(events).item_counts),
        "mean_rating": _means(totals_by(ratings.item_index, ratings.values, len(items)), ratings.item_counts)
        if ratings
        else pa.nulls(len(items), pa.float64()),
        "recommendable": np.ones(len(items), np.bool_) if allowed_items is None else pc.is_in(items, allowed_items),
    }
    table = _with_attributes(own, events.items, events.item_attributes)
    unlisted = [np.zeros(len(items), np.bool_)]
    return table if events.items_listed else table.set_column(table.column_names.index("listed"), "listed", unlisted)


def user_table(events: Events) -> pa.Table:
    """A row for each user, by index."""
    ratings = events.ratings
    own = {
        "user_id": events.users.text,
        "n_ratings": pa.array(_counted(events).by_user.counts),
        "mean_rating": _means(ratings.by_user.sums(ratings.values), ratings.by_user.counts)
        if ratings
        else pa.nulls(events.n_users, pa.float64()),
    }
    return _with_attributes(own, events.users, events.user_attributes)


def _counted(events: Events) -> Events:
    """The rows of the table `ratings` or, for an event log, of `events`."""
    return events.pairs if events.is_all_rated else events


def _means(totals: Array, counts: Offsets) -> pa.Array:
    return pa.array(totals / np.maximum(counts, 1), mask=counts == 0)


def _with_attributes(own: dict[str, pa.Array], ids: Ids, attributes: pa.Table | None) -> pa.Table:
    if attributes is None:
        return pa.table(own | {"listed": np.zeros(len(ids), np.bool_)})
    positions = pc.index_in(ids.text, value_set=attributes.column(0).cast(pa.string()))
    columns = own | {"listed": positions.is_valid()}
    for name, values in zip(attributes.column_names[1:], attributes.columns[1:], strict=True):
        is_title = name == "title" and "title" in own
        while not is_title and name.lower() in map(str.lower, columns):  # SQL ignores case
            name += "_attribute"
        columns[name] = values.take(positions)
    return pa.table(columns)
