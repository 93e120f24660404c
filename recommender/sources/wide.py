"""Sheets of users by items, either way round."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.columns import Columns
from recommender.sources.frames import as_ids, as_text, clean_text
from recommender.sources.grid import Chunk, Mask, Positions, flags
from recommender.sources.heading import is_decoration
from recommender.sources.layout import Wide, grid_question
from recommender.sources.part import (
    NO_REJECTS,
    NOT_A_TIME,
    Facts,
    Part,
    check_rejected,
    compacted,
    first_reasons,
    malformed_rows,
    rating_faults,
    rejected_rows,
)
from recommender.sources.times import TimeReader
from recommender.sources.vocabulary import is_statistic, is_summary
from recommender.sources.wide_columns import Cells, candidate_columns, rating_columns
from recommender.wording import counted

_ASKS = r"(?i)\?|\b(rate|rating|score|how|please)\b"


def read_wide(columns: Columns, layout: Wide) -> Part:
    grid, time = columns.grid, columns.given.get("time")
    candidates = candidate_columns(columns, layout.key)
    two_way = is_two_way(cell for position in candidates for cell in columns.cells(position))
    sheet = _Sheet(candidates, layout.key, time, RatingReader(columns.options.missing, two_way))
    for chunk in grid.chunks([*candidates, *(position for position in (layout.key, time) if position is not None)]):
        sheet.add(chunk)
    cells = Cells(*map(np.concatenate, zip(*sheet.cells, strict=True)))
    is_total = _are_totals(sheet.keys)
    is_header = np.array([bool(key) and key == grid.header[layout.key or 0] for key in sheet.keys], bool)
    is_skipped = is_total | is_header
    is_skipped[list(sheet.skipped)] = True
    cells = cells.only(~is_skipped[cells.rows])
    kept = rating_columns(cells, candidates, int(np.count_nonzero(~is_skipped)))
    cells = cells.only(np.isin(cells.columns, kept))
    cells = cells.only(np.argsort(cells.rows, kind="stable"))

    facts = _facts(columns, layout, kept)
    if is_total.any():
        facts.notes.append(f"left out {counted(int(is_total.sum()), 'row')} of totals")
    row_ids = _told_apart(_row_names(sheet.keys, ~is_skipped, layout), facts)
    names = dict(zip(kept, _column_names(grid.header, kept), strict=True))
    column_ids = _told_apart([names.get(position) for position in range(grid.width)], facts)
    ids = [_coded(row_ids, cells.rows), _coded(column_ids, cells.columns)][:: 1 if layout.rows_are == "user" else -1]
    rows = pa.table([*ids, cells.values], names=["user_id", "item_id", "rating"])
    faults = rating_faults(cells.values, columns.options)
    if time is not None:
        reader = TimeReader(columns.options.time_format)
        times = reader.read(pa.concat_arrays(sheet.times))
        rows = rows.append_column("rated_at", times.values.take(cells.rows))
        if times.month_first is not None:
            rows = rows.append_column("month_first_at", times.month_first.take(cells.rows))
        facts.date_order, facts.ambiguous_date = reader.order, reader.ambiguous
        faults[NOT_A_TIME] = flags(times.unreadable)[cells.rows]

    is_bad = np.any(list(faults.values()), axis=0)
    bad = np.flatnonzero(is_bad)
    text = [
        f"{row_ids[row]}, {column_ids[column]}: {sheet.unreadable.get((row, column), f'{value:g}')}"
        for row, column, value in zip(*(part[bad].tolist() for part in cells), strict=True)
    ]
    lines = np.concatenate(sheet.lines)[cells.rows[bad]]
    bad_cells = rejected_rows(lines, first_reasons(faults, bad), pa.array(text, pa.string()), ids[0].take(bad))
    check_rejected(sheet.rejected, len(sheet.keys))
    check_rejected(bad_cells, len(rows), "cells")
    return Part(facts, compacted(rows.filter(~is_bad)), pa.concat_tables([sheet.rejected, bad_cells]).sort_by("line"))


class _Sheet:
    """Gathers the filled cells of a sheet, chunk by chunk."""

    def __init__(self, candidates: list[int], key: int | None, time: int | None, reader: RatingReader) -> None:
        self._candidates, self._key, self._time, self._reader = np.array(candidates), key, time, reader
        self.cells = [Cells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        self.keys: list[str | None] = []
        self.lines: list[Positions] = [np.empty(0, np.int64)]
        self.times: list[pa.Array] = []
        self.unreadable: dict[tuple[int, int], str] = {}
        self.skipped: set[int] = set()
        self.rejected = NO_REJECTS

    def add(self, chunk: Chunk) -> None:
        n_rows, first_row = len(chunk.lines), len(self.keys)
        self.keys += [None] * n_rows if self._key is None else as_ids(chunk.columns[self._key]).to_pylist()
        self.lines.append(chunk.lines)
        if self._time is not None:
            self.times.append(chunk.columns[self._time])
        has_numbers = np.zeros(n_rows, bool)
        for kind in {chunk.columns[position].type for position in self._candidates}:
            alike = np.array([position for position in self._candidates if chunk.columns[position].type == kind])
            cells = pa.concat_arrays([chunk.columns[position] for position in alike])
            values = self._reader.read(cells)
            filled = np.flatnonzero(~np.isnan(values))
            found = Cells(filled % n_rows + first_row, alike[filled // n_rows], values[filled])
            self.cells.append(found)
            bad = np.isinf(found.values)
            has_numbers[found.rows[~bad] - first_row] = True
            places = zip(found.rows[bad].tolist(), found.columns[bad].tolist(), strict=True)
            texts = pc.utf8_slice_codeunits(as_text(cells.take(filled[bad])), 0, 100)
            self.unreadable.update(zip(places, texts.to_pylist(), strict=True))
        if chunk.ragged:
            rows = np.flatnonzero(~has_numbers)
            lines = zip((rows + first_row).tolist(), chunk.text(rows).to_pylist(), strict=True)
            self.skipped.update(row for row, text in lines if is_decoration(text))
        malformed = np.flatnonzero(chunk.is_malformed())
        self.skipped.update((malformed + first_row).tolist())
        self.rejected = pa.concat_tables([self.rejected, malformed_rows(chunk, malformed)])


def _are_totals(keys: list[str | None]) -> Mask:
    """Rows such as "Average", and "Max" too if it stands beside one."""
    is_total = np.zeros(len(keys), bool)
    for edge in (range(len(keys)), range(len(keys) - 1, -1, -1)):
        run = list(takewhile(lambda row: not keys[row] or is_statistic(keys[row] or ""), edge))
        sure = [place for place, row in enumerate(run) if is_summary(keys[row] or "")]
        is_total[[row for row in run[: max(sure, default=-1) + 1] if keys[row]]] = True
    return is_total


def _coded(ids: list[str | None], positions: Positions) -> pa.DictionaryArray:
    return as_ids(pa.array(ids, pa.string())).take(positions)


def _row_names(keys: list[str | None], is_row: Mask, layout: Wide) -> list[str | None]:
    prefix = "" if layout.key is None else "unnamed "
    numbers = np.cumsum(is_row).tolist()
    return [
        key or f"{prefix}{number}" if real else None for key, number, real in zip(keys, numbers, is_row, strict=True)
    ]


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
    elif len(asked := {name.partition(" - ")[0] for name in names}) == 1 and re.search(_ASKS, asked.pop()):
        names = [name.partition(" - ")[2] or name for name in names]  # "How did you like these? - Up"
    cleaned: list[str] = clean_text(pa.array(names, pa.string())).to_pylist()
    return cleaned


def _told_apart(names: Sequence[str | None], facts: Facts) -> list[str | None]:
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
        facts.notes.append(f"kept {counted(n_repeats, 'repeated name')} apart, by adding (2), (3) and so on")
    return result


def _facts(columns: Columns, layout: Wide, kept: list[int]) -> Facts:
    grid = columns.grid
    across = "item" if layout.rows_are == "user" else "user"
    named_by = "numbered from 1" if layout.key is None else f"named by {grid.label(layout.key)}"
    key_option = "" if layout.key is None else f" --{across}-col {layout.key + 1}"
    return Facts(
        reading=f"{grid.form}; one {layout.rows_are} a row, {named_by}, and {counted(len(kept), across)} across",
        swap=f"--layout {across}s-in-rows{key_option}",
        notes=columns.notes([*kept, layout.key, columns.given.get("time")]),
        is_numbered=layout.key is None and layout.rows_are == "user",
    )
