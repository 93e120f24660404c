"""The `items` and `users` tables: counts and averages, then the user's own attributes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.ids import Ids
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Array, Offsets


def item_table(ratings: Ratings, allowed_items: pa.Array | None = None) -> pa.Table:
    """A row for each item, by index. With no `allowed_items`, all are recommendable."""
    items = ratings.items.text
    totals = np.bincount(ratings.item_index, ratings.values, ratings.n_items)
    own = {
        "item_id": items,
        "title": pa.nulls(len(items), pa.string()),
        **_figures(ratings.item_counts, totals),
        "recommendable": np.ones(len(items), np.bool_) if allowed_items is None else pc.is_in(items, allowed_items),
    }
    return _with_attributes(own, ratings.items, ratings.item_attributes)


def user_table(ratings: Ratings) -> pa.Table:
    """A row for each user, by index."""
    own = {"user_id": ratings.users.text, **_figures(ratings.by_user.counts, ratings.by_user.sums(ratings.values))}
    return _with_attributes(own, ratings.users, ratings.user_attributes)


def _figures(counts: Offsets, totals: Array) -> dict[str, pa.Array]:
    return {"n_ratings": pa.array(counts), "mean_rating": pa.array(totals / np.maximum(counts, 1), mask=counts == 0)}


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
