"""Tables that describe items or users, with each column typed so that a model can learn from it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.frames import as_ids, as_text, clean_text
from recommender.headers import SURE, Role, named_columns, role_of, words
from recommender.readers.attribute_types import typed
from recommender.readers.formats import blaming, open_tables
from recommender.readers.grid import Grid, Positions, flags
from recommender.readers.heading import is_decoration
from recommender.readers.options import ReadOptions
from recommender.readers.part import NO_REJECTS, check_rejected, is_absent, rejected_rows
from recommender.readers.sources import named_file, unchanged
from recommender.readers.tidy import FRAME, frame_grid
from recommender.readers.times import spelling
from recommender.readers.vocabulary import file_subject, is_row_number
from recommender.wording import counted

if TYPE_CHECKING:
    from recommender.readers.tidy import Source

_TITLES = ("title", "name", "titel", "titre", "titulo", "titolo", "label", "primarytitle")


class Attributes(NamedTuple):
    table: pa.Table
    rejected: pa.Table
    reading: str


def read_items(source: Source, options: ReadOptions | None = None, rated: pa.Array | None = None) -> pa.Table:
    """item_id, title, then the other columns as text, numbers or lists of text."""
    return read_attributes(source, "item", options or ReadOptions(), rated).table


def read_users(source: Source, options: ReadOptions | None = None, rated: pa.Array | None = None) -> pa.Table:
    """user_id, then the other columns as text, numbers or lists of text."""
    return read_attributes(source, "user", options or ReadOptions(), rated).table


@contextmanager
def open_grid(source: Source, options: ReadOptions, subject: str) -> Iterator[Grid]:
    """The one table about `subject` in a file. Of the reading options, only the encoding is meant for it."""
    if not isinstance(source, str | Path):
        with blaming(FRAME):
            yield frame_grid(source)
        return
    path = named_file(source)
    with blaming(path), unchanged(path), open_tables(path, ReadOptions(encoding=options.encoding)) as tables:
        chosen = [table for table in tables if file_subject(table.sheet or PurePath(table.member).name) == subject]
        if not chosen and len({table.member for table in tables}) == 1:
            chosen = [table for table in tables if table.grid().sample][:1] or tables[:1]
        if len(chosen) != 1:
            names = [table.member or table.sheet for table in chosen or tables] or ["(none)"]
            raise RecommenderError(
                f"cannot tell which table to read: {', '.join(names)}. Name one, as in {path / names[0]}."
            )
        yield chosen[0].grid()


def read_attributes(source: Source, role: Role, options: ReadOptions, rated: pa.Array | None = None) -> Attributes:
    """`rated` is the ids that have ratings: the id column is the one that holds them.

    Of a repeated id, the last row is kept.
    """
    with open_grid(source, options, role) as grid:
        if not grid.sample:
            raise RecommenderError(f"it lists no {role}s.")
        columns, lines, rejected = read_columns(grid)
        key = _key(grid, columns, role, rated)
        ids = as_ids(columns[key])
        is_unnamed = is_absent(ids)
        unnamed = np.flatnonzero(is_unnamed)
        texts = [as_text(column.take(unnamed)).fill_null("") for column in columns]
        no_id = rejected_rows(
            lines[unnamed],
            [f"no {role}"] * len(unnamed),
            pc.binary_join_element_wise(*texts, ","),
            pa.nulls(len(unnamed)),
        )
        n_rows = len(ids) + len(rejected)
        rejected = pa.concat_tables([rejected, no_id]).sort_by("line")
        check_rejected(rejected, n_rows)
        codes = ids.indices.fill_null(-1).to_numpy()
        last = len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]
        kept = np.sort(last[~is_unnamed[last]])
        columns = [column.take(kept) for column in columns]
        table = {f"{role}_id": ids.take(kept).cast(pa.string())}
        reading = f"{grid.form}; id {grid.label(key)}"
        title = _title(grid, columns, key) if role == "item" else None
        if role == "item":
            titles = table["item_id"] if title is None else clean_text(as_text(columns[title]))
            table["title"] = pc.if_else(pc.equal(titles, "").fill_null(True), table["item_id"], titles)
            reading += "" if title is None else f", title {grid.label(title)}"
        n_fixed = len(table)
        for position, column in enumerate(columns):
            is_index = position == 0 and grid.has_header and not grid.header[0]
            if (
                position not in (key, title)
                and not is_index
                and (values := typed(column, grid.header[position])) is not None
            ):
                table[_free_name(grid.header[position] or f"column_{position + 1}", table)] = values
        if attributes := list(table)[n_fixed:]:
            reading += f"; attributes {', '.join(attributes[:8])}" + (
                f" and {len(attributes) - 8} more" if len(attributes) > 8 else ""
            )
        if n_repeats := len(ids) - len(unnamed) - len(kept):
            reading += f"; kept the last row of {counted(n_repeats, 'repeated id')}"
        return Attributes(pa.table(table), rejected, reading)


def read_columns(grid: Grid) -> tuple[list[pa.Array], Positions, pa.Table]:
    """Every column of a table, its rows' lines, and its malformed rows. A row may stop short."""
    pieces, lines, rejected = [], [], [NO_REJECTS]
    for chunk in grid.chunks(range(grid.width)):
        is_kept = np.ones(len(chunk.lines), bool)
        first = as_text(chunk.columns[0]).fill_null("")
        doubtful = np.flatnonzero(flags(pc.match_substring_regex(first, r"^\s*([-=─`(+:]|$)")))
        is_kept[doubtful] = [not is_decoration(text) for text in chunk.text(doubtful).to_pylist()]
        for reason, mask in chunk.faults.items():
            bad = np.flatnonzero(mask & is_kept)
            rejected.append(rejected_rows(chunk.lines[bad], [reason] * len(bad), chunk.text(bad), pa.nulls(len(bad))))
            is_kept &= ~mask
        pieces.append([chunk.columns[position].filter(is_kept) for position in range(grid.width)])
        lines.append(chunk.lines[is_kept])
    return (
        [pa.concat_arrays(column) for column in zip(*pieces, strict=True)],
        np.concatenate(lines),
        pa.concat_tables(rejected),
    )


def _key(grid: Grid, columns: list[pa.Array], role: Role, rated: pa.Array | None) -> int:
    header = grid.header
    named = sorted(
        (found[1], position) for position, name in enumerate(header) if (found := role_of(name)) and found[0] == role
    )
    plain_ids = [position for position, name in enumerate(header) if name and is_row_number(name)]
    surest = [position for doubt, position in named if doubt < SURE]
    ranked = [*surest, *plain_ids, *(position for _, position in named), *range(grid.width)]
    if rated is None or not len(rated):
        return ranked[0]
    # Ratings may name their items by id, by ISBN or by title. A column of years or counts matches only by chance.
    likely = list(dict.fromkeys(ranked))[:50]
    matches = [np.count_nonzero(flags(pc.is_in(as_ids(columns[position]).dictionary, rated))) for position in likely]
    if not max(matches):
        raise RecommenderError(
            f"it lists none of the rated {role}s. Its ids are like {as_text(columns[ranked[0]])[0].as_py()!r}, "
            f"and the ratings' like {rated[0].as_py()!r}."
        )
    return next(position for position, n_matches in zip(likely, matches, strict=True) if 2 * n_matches > max(matches))


def _title(grid: Grid, columns: list[pa.Array], key: int) -> int | None:
    for wanted in _TITLES:
        for is_exact in (True, False):
            for position, name in enumerate(grid.header):
                parts = words(name)
                is_of_item = parts[-1:] == [wanted] and ((role_of(name) or [""])[0] == "item" or wanted == "title")
                if "".join(parts) == wanted if is_exact else is_of_item:
                    return position
    named = named_columns(["" if position == key else name for position, name in enumerate(grid.header)])
    for position in named.get("item", []) if grid.has_header else range(key + 1, grid.width):
        cells = [cell for cell in grid.samples[position] if cell]
        are_words = 2 * sum(
            any(map(str.isalpha, cell)) and "://" not in cell and not spelling(cell) for cell in cells
        ) > len(cells)
        if are_words and 2 * len(set(cells)) > len(cells):
            return position
    return None


def _free_name(name: str, taken: Collection[str]) -> str:
    """SQL does not tell names apart by case."""
    used = {other.lower() for other in taken}
    return next(option for option in chain([name], (f"{name}_{n}" for n in count(2))) if option.lower() not in used)
