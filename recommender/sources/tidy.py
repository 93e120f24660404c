"""The one path from a file to tidy rows: open it, pick its tables of ratings, and read each by its layout."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.sources.columns import Columns
from recommender.sources.formats import Table, blaming, open_tables
from recommender.sources.frames import frame_columns, without_points
from recommender.sources.grid import Grid, grid_of_columns
from recommender.sources.headers import ROLES, role_of
from recommender.sources.layout import Long, Wide, layout_of
from recommender.sources.long import read_long
from recommender.sources.options import ReadOptions
from recommender.sources.part import Facts, Named, Part, respelled
from recommender.sources.sources import named_file, unchanged
from recommender.sources.vocabulary import file_subject
from recommender.sources.wide import read_wide

if TYPE_CHECKING:
    import pandas as pd

    Source = str | Path | pd.DataFrame

Chooser = Callable[[Columns], Long | Wide]
FRAME = "the DataFrame"
LEFT_OUT = "left out, as it is not a table of ratings"


def read_grid(grid: Grid, options: ReadOptions, choose: Chooser = layout_of) -> Part:
    if not grid.sample:
        return Part(Facts())
    columns = Columns(grid, options)
    layout = choose(columns)
    part = read_long(columns, layout.roles) if isinstance(layout, Long) else read_wide(columns, layout)
    if isinstance(layout, Wide) or "rating" in layout.roles:  # pairs are answered as they were asked
        for name in ("user_id", "item_id"):
            part.rows = respelled(part.rows, name, without_points)
    return part


def read_one(source: Source, options: ReadOptions, choose: Chooser = layout_of) -> list[Named]:
    """The parts of one file or DataFrame."""
    if isinstance(source, str | Path):
        return [(str(source), part) for part in read_file(named_file(source), options, choose=choose)]
    with blaming(FRAME):
        part = read_grid(frame_grid(source), options, choose)
        if part.facts.is_numbered:  # a frame has numbers for its rows already
            part = read_grid(frame_grid(source.rename_axis("user_id")), options, choose)
        return [(FRAME, part)]


def frame_grid(frame: pd.DataFrame) -> Grid:
    header, columns = frame_columns(frame)
    is_unnamed = header == [str(position) for position in range(len(header))] and len(header) < 5  # as from header=None
    return grid_of_columns("a table", [""] * len(header) if is_unnamed else header, columns)


def read_file(
    source: Path,
    options: ReadOptions,
    *,
    choose: Chooser = layout_of,
    may_be_other: bool = False,
    without: Collection[str] = (),
) -> list[Part]:
    """One part for each table of ratings in a file.

    With `may_be_other`, a file that is not plainly ratings is left out. `without` names members of an archive.
    """
    parts = []
    with blaming(source), unchanged(source), open_tables(source, options) as tables:
        members: dict[str, list[Table]] = {}
        while tables:  # each table is let go once it is read, and with it the first block of its text
            table = tables.pop(0)
            if not any(table.is_named(name) for name in without):
                members.setdefault(table.member, []).append(table)
        doubtful = side_tables([PurePath(member) for member in members])
        for member in list(members):
            with blaming(member):
                sheets = members.pop(member)
                is_doubtful = PurePath(member) in doubtful or (may_be_other and not member)
                if is_doubtful and not any(map(plain_layout, sheets)):
                    parts.append(Part(Facts(reading=LEFT_OUT, is_left_out=True)))
                else:
                    parts.append(read_grid(_ratings_sheet(sheets, options, choose).grid(), options, choose))
                parts[-1].facts.member = member
    return parts or [Part(Facts())]


def side_tables(paths: Sequence[PurePath]) -> set[PurePath]:
    """Those named like the other tables of a data set, such as movies.csv or tags.csv beside ratings.csv."""
    subjects = {path: file_subject(path.name) for path in paths}
    if "rating" not in subjects.values():
        return set()
    return {path for path, subject in subjects.items() if subject not in ("rating", None)}


def plain_layout(table: Table) -> Long | Wide | None:
    """The layout of a table whose header and values leave no doubt that it holds ratings."""
    try:
        grid = table.grid()
        if not grid.has_header or not grid.sample:
            return None
        columns = Columns(grid, ReadOptions())
        layout = layout_of(columns)
    except RecommenderError:
        return None
    if isinstance(layout, Wide):
        return layout if _is_mostly_ratings(columns) else None
    names = [grid.header[layout.roles[role]] for role in ROLES[:3]]
    return layout if all(map(role_of, names)) and not names[0].endswith("s") else None  # "members" is a count


def _is_mostly_ratings(columns: Columns) -> bool:
    rated = [position for position in columns.free[1:] if columns.could_be_ratings(position)]
    values = {value for position in rated for value in columns.numbers(position)}
    return 2 * len(rated) >= len(columns.free) and len(values) > 2


def _ratings_sheet(sheets: list[Table], options: ReadOptions, choose: Chooser) -> Table:
    """The one sheet of a workbook that reads as ratings."""
    if len(sheets) == 1:
        return sheets[0]
    filled = [sheet for sheet in sheets if sheet.grid().sample] or sheets
    readable = [sheet for sheet in filled if _has_layout(sheet.grid(), options, choose)]
    if len(readable) > 1:
        readable = [sheet for sheet in readable if file_subject(sheet.sheet) == "rating"] or readable
    if len(readable) > 1:
        names = ", ".join(repr(sheet.sheet) for sheet in readable)
        raise RecommenderError(f"several sheets could hold the ratings: {names}. Choose one with --sheet.")
    return (readable or filled)[0]


def _has_layout(grid: Grid, options: ReadOptions, choose: Chooser) -> bool:
    try:
        return bool(grid.sample and choose(Columns(grid, options)))
    except RecommenderError:
        return False
