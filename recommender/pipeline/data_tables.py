"""The tables that come from the fitted recommender itself: the data, and what the SQL macros compute with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.events import COLUMNS, Events
from recommender.dataset.ids import Ids
from recommender.dataset.paging import release
from recommender.dataset.ratings import Ratings
from recommender.dataset.tidy_rows import NO_TIME
from recommender.evaluation.recipe import Recipe
from recommender.evaluation.trainer import Trainer
from recommender.kernels.arrays import Floats, Floats32, Offsets
from recommender.lists.recommender import Recommender
from recommender.models.registry import BIASES
from recommender.warehouse.listings import item_table, user_table
from recommender.warehouse.tables import GROUP_ROWS, arrow_schema, write_table


def write_data_tables(
    run_folder: Path, events: Events, allowed_items: pa.Array | None = None, excluded_pairs: pa.Table | None = None
) -> None:
    """Write the tables of the data. No model is needed, so this can run beside the refits."""
    write_table(run_folder, "items", item_table(events, allowed_items))
    write_table(run_folder, "users", user_table(events))
    if excluded_pairs is not None:
        distinct = excluded_pairs.group_by(["user_id", "item_id"]).aggregate([])
        write_table(
            run_folder, "excluded_pairs", distinct.sort_by([("user_id", "ascending"), ("item_id", "ascending")])
        )
    if not events.is_all_rated:
        write_table(run_folder, "events", (events.to_table(start, start + GROUP_ROWS) for start in _starts(events)))
    if ratings := events.ratings:
        # Each row group repeats its whole dictionary, which only a small catalogue can afford.
        coded = ["user_id", "item_id"] if ratings.n_items <= GROUP_ROWS // 4 else ["user_id"]
        write_table(run_folder, "ratings", (_coded_group(ratings, start) for start in _starts(ratings)), coded)


def _starts(events: Events) -> Iterator[int]:
    """Of the row groups. What has been written need not stay in memory."""
    for start in range(0, len(events), GROUP_ROWS):
        yield start
        release(*(getattr(events, name) for name in COLUMNS))


def _coded_group(ratings: Ratings, start: int) -> pa.Table:
    """One row group of ratings, with no id spelt out. Sorted by user, it needs only a short run of the users' ids."""
    span = slice(start, start + GROUP_ROWS)
    users, times = ratings.user_index[span], None if ratings.times is None else ratings.times[span]
    return pa.table(
        {
            "user_id": Ids(ratings.users.text[users[0] : users[-1] + 1]).coded(users - users[0]),
            "item_id": ratings.items.coded(ratings.item_index[span]),
            "rating": ratings.values[span],
            "rated_at": pa.nulls(len(users)) if times is None else pa.array(times, mask=times == NO_TIME),
        }
    )


def write_macro_tables(run_folder: Path, recommender: Recommender, allowed_items: pa.Array | None, top: int) -> None:
    """Write `popular_items`, `user_terms`, `item_terms` and `scoring`."""
    popular = recommender.popular_items()
    if allowed_items is not None:
        popular = popular.filter(pc.is_in(popular["item_id"], allowed_items))
    write_table(run_folder, "popular_items", popular.append_column("rank", pa.array(np.arange(1, len(popular) + 1))))
    constants = dict.fromkeys(arrow_schema("scoring").names) | {
        "ranker": recommender.ranker.name,
        "top": top,
        "additive": False,
        "liked": recommender.events.liked,
        "repeats": recommender.events.repeats,
        "correlation": bool(recommender.comparer and recommender.comparer.similarity_is_correlation),
    }
    if recommender.predictor:
        constants |= _write_terms(run_folder, recommender)
    write_table(run_folder, "scoring", pa.Table.from_pylist([constants]))


def _write_terms(run_folder: Path, recommender: Recommender) -> dict[str, Any]:
    """Write the predictor's terms for each user and item, and give its constants."""
    ratings, intervals, own_terms = recommender.ratings, recommender.intervals, recommender.predicting.terms()
    # Biases to explain a predictor that has none of its own: what they leave of its prediction is the taste.
    terms = own_terms or Trainer(ratings, Recipe()).fit(BIASES).terms()
    assert terms is not None
    user_terms = _term_columns(ratings.by_user.counts, terms.user_bias, terms.user_factors, intervals.user_width)
    item_terms = _term_columns(ratings.item_counts, terms.item_bias, terms.item_factors, intervals.item_width)
    write_table(run_folder, "user_terms", pa.table({"user_id": ratings.users.text, **user_terms}))
    write_table(run_folder, "item_terms", pa.table({"item_id": ratings.items.text, **item_terms}))
    return {
        "predictor": recommender.predicting.name,
        "additive": own_terms is not None,
        "average": terms.mean,
        "scale_low": ratings.scale[0],
        "scale_high": ratings.scale[1],
        "below": intervals.below,
        "above": intervals.above,
        "cold_user_width": intervals.user_width[-1],
        "cold_item_width": intervals.item_width[-1],
    }


def _term_columns(counts: Offsets, bias: Floats, factors: Floats32, width: Floats) -> dict[str, pa.Array]:
    n_rows, n_factors = factors.shape
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(factors.ravel()), n_factors) if n_factors else pa.nulls(n_rows)
    return {"n_ratings": pa.array(counts), "bias": pa.array(bias), "factors": vectors, "width": pa.array(width[:-1])}
