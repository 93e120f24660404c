"""Small tables that come with a question: pairs to predict, and what a newcomer has rated or done."""

import logging
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.collection import Collection
from recommender.sources.formats import Source
from recommender.sources.gathering import Gatherer, Piece
from recommender.sources.infer.timing import UnclearDatesError
from recommender.sources.names import is_summary
from recommender.sources.options import NONE, ReadOptions
from recommender.sources.part import ID
from recommender.sources.reading import Purpose
from recommender.sources.sources import named_file

log = logging.getLogger("recommender")


class Newcomer(NamedTuple):
    rows: pa.Table  # tidy, with a rating column only if there are ratings
    seen_pairs: pa.Table  # the unrated rows, under --unrated-is-seen


def read_pairs(source: Source, options: ReadOptions | None = None) -> pa.Table:
    """user_id, item_id and, if there are times, occurred_at: in the source's order and with its repeats.

    A bad row is an error, as none may be lost. Times that nobody named, and that cannot be read, are only reported.
    """
    options = options or ReadOptions()
    try:
        pieces = _pieces(source, options, "pairs")
    except RecommenderError as problem:
        if options.time_col or options.time_format or options.time_unit:
            raise
        pieces = _pieces(source, options.model_copy(update={"time_col": NONE}), "pairs")
        log.warning("The times are left out, so each pair is predicted as its user's next rating. %s", problem)
    rows = pa.concat_tables((piece.part.rows for piece in pieces), promote_options="default")
    has_times = "occurred_at" in rows.column_names and rows["occurred_at"].null_count < len(rows)
    return _plain(rows.select(["user_id", "item_id", *["occurred_at"] * has_times]))


def read_newcomer(source: Source, options: ReadOptions | None = None) -> Newcomer:
    """With no user column, the user is "newcomer"."""
    options = options or ReadOptions()
    try:
        found = Collection(_pieces(source, options, "newcomer"), options)
    except UnclearDatesError:  # not worth a question, unless they choose between two ratings of one item
        found = Collection(_pieces(source, options.model_copy(update={"time_col": NONE}), "newcomer"), options)
        if "rating" not in found.rows.column_names or len(found.rows["item_id"].unique()) < len(found.rows):
            raise
    rows = found.rows
    unwanted = [name for name in rows.column_names if name == "title" or rows[name].null_count == len(rows)]
    rows = _plain(rows[:-1] if is_summary(rows["item_id"][-1].as_py()) else rows).drop_columns(unwanted)
    return Newcomer(rows, found.seen)


def _pieces(source: Source, options: ReadOptions, purpose: Purpose) -> list[Piece]:
    return Gatherer(options, purpose).gather([named_file(source) if isinstance(source, str | Path) else source])[0]


def _plain(rows: pa.Table) -> pa.Table:
    return rows.cast(pa.schema(one.with_type(pa.string()) if one.type == ID else one for one in rows.schema))
