"""One-off lists, for a known user or for newcomers. The run's own filters hold for both."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from recommender.answers.open_run import Answer, OpenRun, check_length
from recommender.answers.pairs import find_user
from recommender.answers.titles import find_item, with_item_ids
from recommender.errors import RecommenderError
from recommender.settings import checked
from recommender.sources.options import ReadOptions
from recommender.sql import statement
from recommender.warehouse.connection import Cursor

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from recommender.lists.recommender import Recommender

log = logging.getLogger("recommender")

_BASKET = "basket"
_SCALE_SLACK = 0.05  # an inferred scale may stop just short of the real one's ends


class ListRequest(NamedTuple):
    n: int = 10
    where: str | None = None
    exclusion_files: Sequence[Path] = ()
    excluded_pairs: "pa.Table | None" = None  # items by id or by title
    excluded_items: Sequence[str] = ()
    variety: Mapping[str, object] | None = None  # settings of `Variety`

    @property
    def has_rules(self) -> bool:
        return any(self[1:])


def asked_variety(max_per: object, same_item: object, new_slots: int) -> dict[str, object]:
    given = {"max_per": max_per, "same_item": same_item, "new_slots": new_slots}
    return {name: value for name, value in given.items() if value}


def list_for(
    run: OpenRun,
    user: str | float | None,
    ratings: "Path | pd.DataFrame | None",
    reading: ReadOptions,
    request: ListRequest,
    basket: Sequence[str | float] = (),
) -> Answer:
    """The list of `user`, of each person in `ratings`, or for a `basket` of items, with a reason beside each item."""
    check_length(request.n)
    if [user is not None, ratings is not None, bool(basket)].count(True) != 1:
        raise RecommenderError(
            "Give either a user, a newcomer's ratings (--ratings FILE) or some items (--basket ITEM)."
        )
    if user is not None:
        return _for_user(run, user, request)
    if ratings is None:
        return _for_basket(run, basket, request)
    from recommender.sources.pairs import read_newcomer

    rows, seen = read_newcomer(ratings, reading)
    return _for_newcomers(run, rows, reading.scale, request._replace(excluded_pairs=seen))


def _for_user(run: OpenRun, user: str | float, request: ListRequest) -> Answer:
    """No model is loaded where SQL has the whole answer."""
    cursor = run.cursor()
    user_id, is_known = find_user(cursor, user, "this is the popular list")
    if (
        request.has_rules
        or (not is_known and run.has_variety_rules)
        or not _list_from_sql(cursor, user_id, is_known, request.n)
    ):
        _list_from_model(run, cursor, run.recommender, [user_id], request)
    return _with_reasons(cursor)


def _for_basket(run: OpenRun, basket: Sequence[str | float], request: ListRequest) -> Answer:
    """The list of someone who has just taken these items, and liked them. It never holds one of them."""
    import pyarrow as pa

    ids = list(dict.fromkeys(find_item(run.cursor(), item) for item in basket))
    rows = pa.table({"user_id": [_BASKET] * len(ids), "item_id": ids})
    if run.recommender.predictor:
        rows = rows.append_column("rating", pa.repeat(run.recommender.ratings.scale[1], len(ids)))
    return _for_newcomers(run, rows, None, request._replace(excluded_pairs=rows.select(["user_id", "item_id"])))


def _for_newcomers(run: OpenRun, rows: "pa.Table", scale: tuple[float, float] | None, request: ListRequest) -> Answer:
    """A list for each user in `rows`, from those alone. `scale` is their ratings', if it is not the run's."""
    from recommender.dataset.events import Events

    cursor = run.cursor()
    rows = with_item_ids(cursor, rows, "Left out", skip_unclear=True)
    if not len(rows):
        raise RecommenderError("None of these items is one that the run knows, by id or by title.")
    if run.recommender.predictor and "rating" in rows.column_names and rows["rating"].null_count < len(rows):
        rows = _on_scale(rows, scale, run.recommender.ratings.scale)
    newcomers = Events.from_rows(rows)
    if newcomers.ratings and not run.recommender.predictor:
        if scale is None and newcomers.ratings.extremes != (1, 1):
            raise RecommenderError(
                "This run has no ratings, so it cannot tell which of these are good. Give --scale LOW HIGH."
            )
        low, high = scale or (0, 1)
        newcomers = replace(newcomers, declared_liked=(low + high) / 2, declared_indifference=(high - low) / 4)
    folded = run.recommender.fold_in(newcomers)
    _list_from_model(run, cursor, folded, folded.events.users.text.to_pylist(), request)
    return _with_reasons(cursor)


def _list_from_sql(cursor: Cursor, user_id: str, is_known: bool, n: int) -> bool:
    cursor.execute("create temp table listed as from recommend($1, n := $2)", [user_id, n])
    is_partial = "note is not null or format_version() = 1"  # too short, or with no reasons
    lacking = f"select 1 from listed where (predicted is null and has_predictor()) or ($1 and ({is_partial}))"
    if cursor.execute(lacking, [is_known]).fetchall():
        cursor.execute("drop table listed")
        return False
    return True


def _list_from_model(
    run: OpenRun, cursor: Cursor, recommender: "Recommender", user_ids: list[str], request: ListRequest
) -> None:
    import pyarrow as pa

    from recommender.answers.filters import excluded_pairs, narrowed
    from recommender.lists.rules import Rules, Variety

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
    rules = Rules.of(allowed, pairs, run.settings)
    rules = rules._replace(variety=rules.variety.tightened(checked(Variety, request.variety or {})))
    cursor.register("listed", recommender.recommend(user_ids, request.n, rules))


def _with_reasons(cursor: Cursor) -> Answer:
    cursor.execute(f"create temp table answer as {statement('questions/list_with_reasons')}")
    if not len(rows := cursor.table("answer")):
        log.warning("No item is left to recommend: the user has each one already, or the rules keep it out.")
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
