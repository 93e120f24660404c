"""Opens and reads whole the tables that list things: items, users, exclusions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.formats import Source, Table, open_tables, reading_from, source_name
from recommender.sources.frames import as_text
from recommender.sources.grid import Grid, Positions, matches
from recommender.sources.infer.choosing import subject_of
from recommender.sources.infer.header import grid_of
from recommender.sources.names import meaning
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
        if not chosen and len({table.member for table in tables}) == 1:
            chosen = _unlike_logs(tables, own)[:1] if len(tables) > 1 else tables
        if len(chosen) != 1:
            names = [table.member or table.sheet for table in chosen or tables] or ["(none)"]
            raise RecommenderError(
                f"cannot tell which table to read: {', '.join(names)}. Name one, as in {source}/{names[0]}."
            )
        yield grid_of(chosen[0], own)[0]


def _unlike_logs(sheets: list[Table], options: ReadOptions) -> list[Table]:
    """Of a workbook's sheets, those that are filled, with those that name both users and items last."""
    grids = [(sheet, grid) for sheet in sheets if (grid := grid_of(sheet, options)[0]).n_sampled]
    grids.sort(
        key=lambda pair: (pair[1].width < 2, {"user", "item"} <= {meaning(name).kind for name in pair[1].header})
    )
    return [sheet for sheet, _ in grids] or sheets


def read_columns(grid: Grid) -> tuple[list[pa.Array], Positions, pa.Table]:
    """Every column of a table, its rows' lines, and its malformed rows. A row may stop short."""
    pieces, lines, rejected = [], [], []
    for chunk in grid.chunks(range(grid.width)):
        is_row = np.ones(len(chunk.lines), bool)
        first = as_text(chunk.columns[0]).fill_null("")
        doubtful = np.flatnonzero(matches(first, r"^\s*([-=─`(+:{]|$)"))
        is_row[doubtful] = chunk.are_real(doubtful)
        is_row, malformed = sound_rows(chunk, is_row)
        rejected.append(malformed)
        pieces.append([chunk.columns[position].filter(is_row) for position in range(grid.width)])
        lines.append(chunk.lines[is_row])
    columns = [pa.concat_arrays(column) for column in zip(*pieces, strict=True)]
    return columns, np.concatenate(lines), pa.concat_tables(rejected)
