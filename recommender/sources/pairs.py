"""Small tables that come with a question: pairs to predict, and a newcomer's ratings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa

from recommender.sources.collection import Collection
from recommender.sources.columns import Columns
from recommender.sources.headers import ROLES
from recommender.sources.layout import Long, Wide, layout_of, wide_layout
from recommender.sources.options import ReadOptions
from recommender.sources.tidy import read_one
from recommender.sources.vocabulary import is_name, is_summary

if TYPE_CHECKING:
    from recommender.sources.tidy import Source


def read_pairs(source: Source, options: ReadOptions | None = None) -> pa.Table:
    """user_id and item_id, in the source's order and with its repeats. A bad row is an error, as none may be lost."""
    parts = read_one(source, options or ReadOptions(), pairs_layout)
    return _plain(pa.concat_tables(part.rows.select(range(2)) for _, part in parts))


def pairs_layout(columns: Columns) -> Long | Wide:
    could_be_wide = columns.grid.width > 3 or columns.options.layout
    return (could_be_wide and wide_layout(columns)) or Long(columns.long_roles(ROLES[:2]))


def read_newcomer(source: Source, options: ReadOptions | None = None) -> pa.Table:
    """Tidy rows. In a one-person export, which has no user column, the user is called "newcomer"."""
    options = options or ReadOptions()
    parts = read_one(source, options, _newcomer_layout)
    for _, part in parts:
        if len(part.rows) and is_summary(part.rows["item_id"][-1].as_py()):
            part.rows = part.rows[:-1]
        # Times only choose between two ratings of one item. With no repeats, unclear dates are not worth a question.
        if part.facts.ambiguous_date and len(part.rows["item_id"].unique()) == len(part.rows):
            part.rows, part.facts.ambiguous_date = part.rows.select(range(3)), ""
    return _plain(Collection.of(parts, options).rows)


def _newcomer_layout(columns: Columns) -> Long | Wide:
    named, grid = columns.named, columns.grid
    has_names = "item" in named and any(map(is_name, grid.header)) and grid.width < 5
    if "user" in named or has_names or columns.options.layout not in (None, "long"):
        return layout_of(columns)
    is_one_answer = grid.has_header and len(grid.sample) == 1 and columns.could_be_ratings(0) and not named
    has_no_room_for_user = grid.width == 2 or (grid.width == 3 and columns.is_time(2))
    is_rated = columns.is_sure("rating") or ("rating" in named and any(map(columns.is_text, columns.free)))
    if is_rated or (has_no_room_for_user and not is_one_answer):
        return Long(columns.long_roles(ROLES[1:3]))
    return layout_of(columns)


def _plain(rows: pa.Table) -> pa.Table:
    for position in range(2):
        rows = rows.set_column(position, rows.column_names[position], rows[position].cast(pa.string()))
    return rows
