"""Opens and reads whole the tables that list things: items, users, exclusions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.formats import Source, open_tables, reading_from, source_name
from recommender.sources.frames import as_text
from recommender.sources.grid import Chunk, Grid, matches
from recommender.sources.infer.header import grid_of
from recommender.sources.names import meaning, subject_of
from recommender.sources.options import ReadOptions
from recommender.sources.part import sound_rows
from recommender.sources.sources import named_file


@contextmanager
def open_grid(source: Source, options: ReadOptions, subject: str) -> Iterator[Grid]:
    """The one table about `subject` in a file. Of the reading options, only the encoding is meant for it."""
    source = named_file(source) if isinstance(source, str | Path) else source
    own = ReadOptions(encoding=options.for_table(source_name(source)).encoding)
    with reading_from(source), open_tables(source, own) as tables:
        chosen = [table for table in tables if subject_of(table.sheet or table.member) == subject]
        if len(chosen) > 1 or (not chosen and len({table.member for table in tables}) != 1):
            names = [table.member or table.sheet for table in chosen or tables] or ["(none)"]
            raise RecommenderError(
                f"cannot tell which table to read: {', '.join(names)}. Name one, as in {source}/{names[0]}."
            )
        yield min((grid_of(table, own)[0] for table in chosen or tables), key=_unlikeness)


def _unlikeness(sheet: Grid) -> tuple[bool, ...]:
    """A workbook's empty sheets come last, and before them its cover and those that name both users and items."""
    return not sheet.n_sampled, sheet.width < 2, {"user", "item"} <= {meaning(name).kind for name in sheet.header}


def read_columns(grid: Grid) -> tuple[Chunk, pa.Table]:
    """A table's rows, and those that are malformed. A row may stop short."""
    found = []
    for chunk in grid.chunks(range(grid.width)):
        is_real = np.ones(len(chunk.lines), bool)
        doubtful = np.flatnonzero(matches(as_text(chunk.columns[0]).fill_null(""), r"^\s*([-=─`(+:{]|$)"))
        is_real[doubtful] = chunk.are_real(doubtful)
        found.append(sound_rows(chunk, is_real))
    chunks, rejected = zip(*found, strict=True)
    columns = [pa.concat_arrays(pieces) for pieces in zip(*(chunk.columns for chunk in chunks), strict=True)]
    return Chunk(columns, np.concatenate([chunk.lines for chunk in chunks])), pa.concat_tables(rejected)
