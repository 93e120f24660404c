"""Sheets of users by items, either way round."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader
from recommender.sources.frames import as_ids, as_text, clean_text
from recommender.sources.grid import Cells, Chunk, Grid
from recommender.sources.options import ReadOptions
from recommender.sources.part import (
    NOT_A_TIME,
    Findings,
    Part,
    check_rejected,
    compacted,
    first_reasons,
    id_faults,
    rating_faults,
    rejected_rows,
    sound_rows,
)
from recommender.sources.reading import Reading
from recommender.sources.times import read_times
from recommender.wording import counted

# How forms head the rows of a grid: "Rate these [Up]", or "How did you like these? - Up"
_GRID_QUESTION = re.compile(
    r"(?is)(.*?)\s*\[(.+)\]|((?:(?! - ).)*?(?:\?|\b(?:rate|rating|score|how|please)\b).*?) - (.+)"
)


def read_wide(grid: Grid, reading: Reading, options: ReadOptions) -> Part:
    are_users = reading.layout == "users-in-rows"
    key, time = reading.roles.get("user" if are_users else "item"), reading.roles.get("time")
    reader = RatingReader(options.missing, reading.two_way)
    sheet = Filled(grid, reading.across, key, reader, time or 0)
    is_row = sheet.is_row & ~np.isin(sheet.lines, reading.stray_lines)
    is_row &= [name not in options.ignore_row for name in sheet.keys]
    cells = sheet.cells.only(is_row[sheet.cells.rows])
    cells = cells.only(np.argsort(cells.rows, kind="stable"))

    findings = Findings(out_of=reader.out_of, disowned=reader.disowned)
    if options.unrated_is_seen:  # or no item would be left for anyone
        findings.notes.append("--unrated-is-seen does not apply to a sheet, which has a cell for every item")
    numbered = (f"{'' if key is None else 'unnamed '}{number}" for number in np.cumsum(is_row).tolist())
    row_names = [
        (name or number) if real else None for name, number, real in zip(sheet.keys, numbered, is_row, strict=True)
    ]
    names = dict(zip(reading.across, _column_names(grid.header, reading.across), strict=True))
    row_ids = _told_apart(row_names, findings)
    column_ids = _told_apart([names.get(position) for position in range(grid.width)], findings)
    ids = [
        as_ids(pa.array(row_ids, pa.string())).take(cells.rows),
        as_ids(pa.array(column_ids, pa.string())).take(cells.columns),
    ]
    rows = pa.table([*ids[:: 1 if are_users else -1], cells.values], names=["user_id", "item_id", "rating"])
    faults = id_faults(*ids) | rating_faults(cells.values, options)
    if time is not None:
        times, is_unreadable = read_times(sheet.beside, reading.timing, options)
        rows, faults[NOT_A_TIME] = rows.append_column("occurred_at", times.take(cells.rows)), is_unreadable[cells.rows]

    is_bad = np.any(list(faults.values()), axis=0)
    bad = np.flatnonzero(is_bad)
    text = [
        f"{row_ids[row]}, {column_ids[column]}: {sheet.unreadable.get((row, column), f'{value:g}')}"
        for row, column, value in zip(*(part[bad].tolist() for part in cells), strict=True)
    ]
    lines = sheet.lines[cells.rows[bad]]
    bad_cells = rejected_rows(lines, first_reasons(faults, bad), pa.array(text, pa.string()), rows[0].take(bad))
    check_rejected(sheet.rejected, len(sheet.keys))
    check_rejected(bad_cells, len(rows), "cells")
    return Part(
        compacted(rows.filter(~is_bad)), pa.concat_tables([sheet.rejected, bad_cells]).sort_by("line"), findings
    )


class Filled:
    """The filled cells of some columns of a sheet, with each row's name and line, and one more column `beside` them."""

    def __init__(self, grid: Grid, across: list[int], key: int | None, reader: RatingReader, beside: int = 0) -> None:
        self.keys: list[str | None] = []
        self.unreadable: dict[tuple[int, int], str] = {}
        cells, pieces = [], []
        for chunk in grid.chunks(list(dict.fromkeys([*across, key or 0, beside]))):
            cells += self._cells(chunk, across, reader)
            keys = [None] * len(chunk.lines) if key is None else as_ids(chunk.columns[key]).to_pylist()
            self.keys += keys
            is_real = chunk.are_real(np.arange(len(keys))) if chunk.ragged else np.ones(len(keys), bool)
            is_real &= [name != grid.header[key or 0] for name in keys]  # the header once more
            is_sound, malformed = sound_rows(chunk, is_real)
            pieces.append((chunk.lines, is_sound, chunk.columns[beside], malformed))
        lines, is_row, extras, rejected = zip(*pieces, strict=True)
        self.lines, self.is_row = np.concatenate(lines), np.concatenate(is_row)
        self.beside, self.rejected = pa.concat_arrays(extras), pa.concat_tables(rejected)
        found = Cells(*map(np.concatenate, zip(*cells, strict=True)))
        self.cells = found.only(self.is_row[found.rows])

    def _cells(self, chunk: Chunk, across: list[int], reader: RatingReader) -> list[Cells]:
        n_rows, found = len(chunk.lines), []
        for kind in {chunk.columns[position].type for position in across}:
            alike = np.array([position for position in across if chunk.columns[position].type == kind])
            cells = pa.concat_arrays([chunk.columns[position] for position in alike])
            values = reader.read(cells)
            filled = np.flatnonzero(~np.isnan(values))
            found.append(Cells(filled % n_rows + len(self.keys), alike[filled // n_rows], values[filled]))
            bad = np.isinf(found[-1].values)
            places = zip(found[-1].rows[bad].tolist(), found[-1].columns[bad].tolist(), strict=True)
            texts = pc.utf8_slice_codeunits(as_text(cells.take(filled[bad])), 0, 100)
            self.unreadable.update(zip(places, texts.to_pylist(), strict=True))
        return found


def grid_question(name: str) -> tuple[str, str] | None:
    """The question and the item in a form's header."""
    match = _GRID_QUESTION.fullmatch(name)
    return (match[1] or match[3] or "", (match[2] or match[4]).strip()) if match else None


def _column_names(header: list[str], kept: list[int]) -> list[str]:
    names = [header[position] or str(number) for number, position in enumerate(kept, start=1)]
    if all(questions := [grid_question(name) for name in names]):
        items = [question[1] for question in questions if question]
        if len(set(items)) < len(items) and len(set(names)) == len(names):
            raise RecommenderError(
                f"several questions ask about the same items, such as {Counter(items).most_common(1)[0][0]!r}. "
                "Leave all but one question's columns out with --ignore-col."
            )
        names = items
    cleaned: list[str] = clean_text(pa.array(names, pa.string())).to_pylist()
    return cleaned


def _told_apart(names: Sequence[str | None], findings: Findings) -> list[str | None]:
    """Two people called Sam become "Sam" and "Sam (2)"."""
    taken, seen = set(names), Counter[str]()
    result: list[str | None] = []
    for name in names:
        if name is not None:
            seen[name] += 1
            if seen[name] > 1:
                while f"{name} ({seen[name]})" in taken:
                    seen[name] += 1
                name = f"{name} ({seen[name]})"
        result.append(name)
    if n_repeats := len(set(result) - taken):
        findings.notes.append(f"kept {counted(n_repeats, 'repeated name')} apart, by adding (2), (3) and so on")
    return result
