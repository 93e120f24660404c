"""Sheets of users by items, either way round."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader
from recommender.sources.frames import as_ids, as_text
from recommender.sources.grid import Chunk, Grid, flags
from recommender.sources.long import Tidier
from recommender.sources.part import Part, check_rejected, sound_rows
from recommender.sources.reading import Reading
from recommender.wording import counted

# How forms head the rows of a grid: "Rate these [Up]", or "How did you like these? - Up"
_GRID_QUESTION = re.compile(
    r"(?is)(.*?)\s*\[(.+)\]|((?:(?! - ).)*?(?:\?|\b(?:rate|rating|score|how|please)\b).*?) - (.+)"
)


class Melted:
    """The cells in some columns of a sheet that are not unrated; each row's name and line, and one more column."""

    def __init__(self, grid: Grid, across: list[int], key: int | None, reader: RatingReader, beside: int = 0) -> None:
        self.names: list[str | None] = []
        pieces = []
        for chunk in grid.chunks([key or 0, beside, *across]):
            is_real = chunk.are_real(np.arange(len(chunk.lines))) if chunk.ragged else np.ones(len(chunk.lines), bool)
            if key is not None:  # files that were joined repeat their header
                is_real &= ~flags(pc.equal(as_ids(chunk.columns[0]), grid.header[key]))
            rows, rejected = sound_rows(chunk, is_real)
            is_alike = len({column.type for column in rows.columns[2:]}) == 1
            cells = pa.concat_arrays([column if is_alike else as_text(column) for column in rows.columns[2:]])
            values = reader.read(cells)
            filled = np.flatnonzero(~np.isnan(values))
            column, row = np.divmod(filled, max(len(rows.lines), 1))
            numbers = row + len(self.names), np.array(across)[column], values[filled], rows.lines
            pieces.append((*numbers, as_text(cells.take(filled)), as_text(rows.columns[1]), rejected))
            self.names += [None] * len(rows.lines) if key is None else as_ids(rows.columns[0]).to_pylist()
        *arrays, texts, extras, rejects = zip(*pieces, strict=True)
        self.rows, self.columns, self.values, self.lines = map(np.concatenate, arrays)  # a value is infinite if unread
        self.text, self.beside = pa.concat_arrays(texts), pa.concat_arrays(extras)
        self.rejected = pa.concat_tables(rejects)


def read_wide(grid: Grid, reading: Reading) -> Part:
    options = reading.options
    down, across = ("user", "item") if options.layout == "users-in-rows" else ("item", "user")
    roles = dict[str, int](reading.roles.items())
    reader = RatingReader(options.missing, reading.two_way)
    sheet = Melted(grid, reading.across, roles.get(down), reader, roles.get("time", 0))
    check_rejected(sheet.rejected, len(sheet.names) + len(sheet.rejected))
    is_row = ~np.isin(sheet.lines, reading.stray_lines) & [name not in options.ignore_row for name in sheet.names]
    labels = (f"{'unnamed ' * (down in roles)}{number}" for number in np.cumsum(is_row).tolist())
    names = [(name or label) if kept else None for name, label, kept in zip(sheet.names, labels, is_row, strict=True)]
    ids, notes = {}, []
    for role, found in ((down, names), (across, _column_names(grid.header, reading.across))):
        ids[role] = pa.array(apart := _told_apart(found), pa.string())
        if n_repeats := len(set(apart) - set(found)):
            notes.append(f"kept {counted(n_repeats, 'repeated name')} apart, by adding (2), (3) and so on")
    if options.unrated_is_seen:  # or no item would be left for anyone
        notes.append("--unrated-is-seen does not apply to a sheet, which has a cell for every item")

    cells = np.argsort(sheet.rows, kind="stable")
    cells = cells[is_row[sheet.rows[cells]]]
    rows, columns = sheet.rows[cells], np.searchsorted(reading.across, sheet.columns[cells])
    long = {down: ids[down].take(rows), across: ids[across].take(columns), "rating": sheet.text.take(cells)}
    long |= {"time": sheet.beside.take(rows)} if "time" in roles else {}
    part = Tidier(reading, dict.fromkeys(long, "")).read([Chunk(list(long.values()), sheet.lines[rows])], "cells")
    part.findings.notes += notes
    return part._replace(rejected=pa.concat_tables([sheet.rejected, part.rejected]).sort_by("line"))


def grid_question(name: str) -> tuple[str, str] | None:
    """The question and the item in a form's header."""
    match = _GRID_QUESTION.fullmatch(name)
    return (match[1] or match[3] or "", (match[2] or match[4]).strip()) if match else None


def _column_names(header: list[str], kept: list[int]) -> list[str | None]:
    names = [header[position] or str(number) for number, position in enumerate(kept, start=1)]
    items = [found[1] for name in names if (found := grid_question(name))]
    if len(items) == len(set(names)) == len(names) > len(set(items)):
        raise RecommenderError(
            f"several questions ask about the same items, such as {Counter(items).most_common(1)[0][0]!r}. "
            "Leave all but one question's columns out with --ignore-col."
        )
    return list(as_ids(pa.array(items if len(items) == len(names) else names, pa.string())).to_pylist())


def _told_apart(names: Sequence[str | None]) -> list[str | None]:
    """Two people called Sam become "Sam" and "Sam (2)"."""
    taken, seen, result = set(names), Counter[str | None](), []
    for name in names:
        seen[name] += name is not None
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        result.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return result
