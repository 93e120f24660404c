"""Opens and reads whole the tables that list things: items, users, exclusions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.formats import blaming, open_tables
from recommender.sources.frames import as_text
from recommender.sources.grid import Grid, Positions, flags
from recommender.sources.heading import is_decoration
from recommender.sources.options import ReadOptions
from recommender.sources.part import malformed_rows
from recommender.sources.sources import named_file, unchanged
from recommender.sources.tidy import FRAME, frame_grid
from recommender.sources.vocabulary import file_subject

if TYPE_CHECKING:
    from recommender.sources.tidy import Source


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


def read_columns(grid: Grid) -> tuple[list[pa.Array], Positions, pa.Table]:
    """Every column of a table, its rows' lines, and its malformed rows. A row may stop short."""
    pieces, lines, rejected = [], [], []
    for chunk in grid.chunks(range(grid.width)):
        is_row = np.ones(len(chunk.lines), bool)
        first = as_text(chunk.columns[0]).fill_null("")
        doubtful = np.flatnonzero(flags(pc.match_substring_regex(first, r"^\s*([-=─`(+:]|$)")))
        is_row[doubtful] = [not is_decoration(text) for text in chunk.text(doubtful).to_pylist()]
        rejected.append(malformed_rows(chunk, np.flatnonzero(is_row & chunk.is_malformed())))
        is_row &= ~chunk.is_malformed()
        pieces.append([chunk.columns[position].filter(is_row) for position in range(grid.width)])
        lines.append(chunk.lines[is_row])
    columns = [pa.concat_arrays(column) for column in zip(*pieces, strict=True)]
    return columns, np.concatenate(lines), pa.concat_tables(rejected)
