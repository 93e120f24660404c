"""One-off lists, for a known user or for newcomers. The run's own filters hold for both."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from recommender.answers.open_run import Answer, OpenRun, check_length
from recommender.answers.pairs import find_user
from recommender.answers.titles import with_item_ids
from recommender.errors import RecommenderError
from recommender.sources.options import ReadOptions
from recommender.sql import statement
from recommender.warehouse.connection import Cursor

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from recommender.lists.recommender import Recommender

log = logging.getLogger("recommender")

_SCALE_SLACK = 0.05  # an inferred scale may stop just short of the real one's ends


class ListRequest(NamedTuple):
    n: int = 10
    where: str | None = None
    exclusion_files: Sequence[Path] = ()
    excluded_pairs: "pa.Table | None" = None  # items by id or by title
    excluded_items: Sequence[str] = ()

    @property
    def has_filters(self) -> bool:
        return bool(self.where or self.exclusion_files or self.excluded_items)


def list_for(
    run: OpenRun,
    user: str | float | None,
    ratings: "Path | pd.DataFrame | None",
    reading: ReadOptions,
    request: ListRequest,
) -> Answer:
    """The list of `user`, or of each person in `ratings`, with a reason beside each item."""
    check_length(request.n)
    if user is not None and ratings is None:
        return _for_user(run, user, request)
    if user is not None or ratings is None:
        raise RecommenderError("Give either a user or a newcomer's ratings (--ratings FILE).")
    from recommender.sources.pairs import read_newcomer

    rows, seen = read_newcomer(ratings, reading)
    return _for_newcomers(run, rows, reading.scale, request._replace(excluded_pairs=seen))


def _for_user(run: OpenRun, user: str | float, request: ListRequest) -> Answer:
    """No model is loaded where SQL has the whole answer."""
    cursor = run.cursor()
    user_id, is_known = find_user(cursor, user, "this is the popular list")
    if request.has_filters or not _list_from_sql(cursor, user_id, is_known, request.n):
        _list_from_model(cursor, run.recommender, [user_id], request)
    raters = "select $1 as user_id, ratings_of($1) as own_ratings, bias_of($1) as own_bias"
    cursor.execute(f"create temp table raters as {raters}", [user_id])
    return _with_reasons(cursor)


def _for_newcomers(run: OpenRun, rows: "pa.Table", scale: tuple[float, float] | None, request: ListRequest) -> Answer:
    """A list for each user in `rows`, from those ratings alone. `scale` is theirs, if it is not the run's."""
    import pyarrow as pa

    from recommender.dataset.events import Events

    cursor = run.cursor()
    rows = with_item_ids(cursor, rows, "Left out", skip_unclear=True)
    if not len(rows):
        raise RecommenderError("None of these items is one that the run knows, by id or by title.")
    if run.recommender.predictor and "rating" in rows.column_names and rows["rating"].null_count < len(rows):
        rows = _on_scale(rows, scale, run.recommender.ratings.scale)
    folded = run.recommender.fold_in(Events.from_rows(rows))
    users, terms = folded.events.users.text, folded.predictor and folded.predictor.terms()
    _list_from_model(cursor, folded, users.to_pylist(), request)
    biases = terms.user_bias if terms else pa.nulls(len(users), pa.float64())
    cursor.register("folded", (folded.ratings if folded.predictor else folded.events.pairs.emptied()).to_table())
    cursor.register("biases", pa.table({"user_id": users, "bias": biases}))
    cursor.execute(statement("questions/newcomer_raters"))
    return _with_reasons(cursor)


def _list_from_sql(cursor: Cursor, user_id: str, is_known: bool, n: int) -> bool:
    cursor.execute("create temp table listed as from recommend($1, n := $2)", [user_id, n])
    lacking = "select 1 from listed where (predicted is null and has_predictor()) or ($1 and note is not null)"
    if cursor.execute(lacking, [is_known]).fetchall():
        cursor.execute("drop table listed")
        return False
    return True


def _list_from_model(cursor: Cursor, recommender: "Recommender", user_ids: list[str], request: ListRequest) -> None:
    import pyarrow as pa

    from recommender.answers.filters import excluded_pairs, narrowed
    from recommender.lists.recommender import Rules

    items = cursor.table("items").to_arrow_table()
    pairs = cursor.sql("from excluded_pairs where user_id in (select unnest($1))", params=[user_ids]).to_arrow_table()
    named = pa.array(request.excluded_items, pa.string())
    if request.excluded_pairs:
        seen = with_item_ids(cursor, request.excluded_pairs, "Nothing to exclude", skip_unclear=True)
        pairs = pa.concat_tables([pairs, seen.cast(pairs.schema)])
    if request.exclusion_files:
        from recommender.sources.exclusions import read_exclusions

        exclusions = read_exclusions(list(request.exclusion_files))
        if len(exclusions.users):
            raise RecommenderError("A file of users is dropped at ingest: give it to `recommender run --exclude`.")
        named = pa.concat_arrays([named, exclusions.items.cast(pa.string())])
        added = excluded_pairs(recommender.events, exclusions.pairs)
        pairs = pa.concat_tables([pairs, added.cast(pairs.schema)])
    recommendable = items["item_id"].filter(items["recommendable"]).combine_chunks()
    allowed = narrowed(recommendable, items, request.where, named)
    cursor.register("listed", recommender.recommend(user_ids, request.n, Rules(allowed, pairs)))


def _with_reasons(cursor: Cursor) -> Answer:
    cursor.execute(f"create temp table answer as {statement('questions/list_with_reasons')}")
    if not len(rows := cursor.table("answer")):
        log.warning("No item is left to recommend: the user has each one already, or filtered out.")
    return Answer(rows, cursor)


def _on_scale(rows: "pa.Table", theirs: tuple[float, float] | None, ours: tuple[float, float]) -> "pa.Table":
    import numpy as np
    import pyarrow as pa

    values = rows["rating"].to_numpy()
    low, high = theirs or ours
    lowest, highest = np.nanmin(values), np.nanmax(values)
    slack = _SCALE_SLACK * (high - low)
    if not low - slack <= lowest <= highest <= high + slack:
        raise RecommenderError(
            f"These ratings run from {lowest:g} to {highest:g}, off the scale {low:g} to {high:g}. "
            "Give their own scale with --scale LOW HIGH and they are mapped onto the run's, "
            "or name a value that means 'not rated' with --missing."
        )
    if theirs is None:
        return rows
    mapped = ours[0] + (values - low) * (ours[1] - ours[0]) / (high - low)
    return rows.set_column(rows.column_names.index("rating"), "rating", pa.array(mapped, from_pandas=True))
