"""CSV and its relatives.

A small file is split by `Dialect`. A large one goes to DuckDB's parallel reader a block at a time, all but the few
lines on which two CSV parsers could disagree: those go to `Dialect` too. So size never changes how a line is read,
and every row keeps its line number.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.dialect import SEPARATORS, Dialect, sniff
from recommender.sources.engine import query
from recommender.sources.grid import TOO_MANY_FIELDS, Chunk, Grid, Mask, Positions, Record, chunk_of_records, flags
from recommender.sources.heading import grid_of_records
from recommender.sources.limits import MB, check_columns, check_line
from recommender.sources.scratch import on_disk

SMALL = 128 * 1024  # below this many bytes, starting DuckDB costs more than it saves
_WIDEST_FOR_DUCKDB = 500
_LONGEST_FOR_DUCKDB = MB // 2
_LOOKAHEAD = MB  # the room that a quoted field has to run on past the end of its block
_LINE_FEED, _QUOTE = b'\n"'


def delimited_grid(blocks: Iterator[bytes]) -> Grid:
    """The table in blocks of whole lines."""
    first = next(blocks, b"\n")
    head_end = first.find(b"\n", SMALL) + 1 or len(first)
    for _ in range(10):  # a very wide table still needs some rows in its sample
        head_end = first.find(b"\n", head_end) + 1 or len(first)
    check_line(first.index(b"\n"))
    check_columns(max(first.count(mark.encode(), 0, first.index(b"\n")) for mark in ",;\t|") + 1)
    dialect = sniff(first[:head_end])
    head = dialect.records(first, head_end)

    def body(first_line: int, width: int, wanted: Sequence[int]) -> Iterator[Chunk]:
        second = next(blocks, None)
        if second is None and head_end == len(first):
            records = [record for record in head if record.line >= first_line]
            return iter([chunk_of_records(records, width, wanted)])
        start = 0
        for _ in range(first_line - 1):
            start = first.index(b"\n", start) + 1
        return _chunks(chain([first[start:]], [second] if second else [], blocks), first_line, dialect, width, wanted)

    separator = SEPARATORS.get(dialect.separator)
    return grid_of_records(f"text with {separator}" if separator else "text in one column", head, body)


def _chunks(blocks: Iterator[bytes], line: int, dialect: Dialect, width: int, wanted: Sequence[int]) -> Iterator[Chunk]:
    block: bytes | None = next(blocks)
    while block is not None:
        following = next(blocks, None)
        lines = Lines(
            block + (following or b"")[:_LOOKAHEAD].rpartition(b"\n")[0] + b"\n" if _QUOTE in block else block,
            len(block),
            line,
        )
        chunk, end = _read(lines, dialect, width, wanted)
        yield chunk
        line += len(lines) + lines.block.count(b"\n", len(block), end)
        block = following and following[max(0, end - len(block)) :]


class Lines:
    """Where each line starts and ends in the first `size` bytes of a block."""

    def __init__(self, block: bytes, size: int, first_line: int) -> None:
        self.block, self.size, self.first_line = block, size, first_line
        self.bytes = np.frombuffer(block, np.uint8, size)
        self.bounds = np.concatenate([[0], np.flatnonzero(self.bytes == _LINE_FEED) + 1])
        self.lengths = np.diff(self.bounds) - 1
        check_line(int(self.lengths.max(initial=0)))

    def __len__(self) -> int:
        return len(self.lengths)

    def text(self, numbers: Positions) -> pa.Array:
        lines = pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.bounds), pa.py_buffer(self.block))
        return pc.utf8_rtrim(lines.take(numbers - self.first_line), "\n").cast(pa.string())


def _read(lines: Lines, dialect: Dialect, width: int, wanted: Sequence[int]) -> tuple[Chunk, int]:
    """The rows of a block, and the offset at which its last record ends."""
    is_plain = lines.lengths > 0
    records: list[Record] = []
    pieces: list[memoryview] = []
    end = 0
    for index in np.flatnonzero(is_plain & _irregular(lines, dialect.separator, width)).tolist():
        if (start := int(lines.bounds[index])) >= end:
            pieces.append(memoryview(lines.block)[end:start])
            record, end = dialect.record_at(lines.block, start, lines.first_line + index)
            records.append(record)
            is_plain[index : index + lines.block.count(b"\n", start, end)] = False
    pieces.append(memoryview(lines.block)[end : lines.size])
    chunk = chunk_of_records(records, width, wanted)
    if is_plain.any():
        with on_disk(pieces) as path:
            plain = _read_plain(path, np.flatnonzero(is_plain) + lines.first_line, lines, dialect, width, wanted)
        chunk = _interleaved(plain, chunk) if records else plain
    return chunk, end


def _irregular(lines: Lines, separator: str, width: int) -> Mask:
    """The lines that are not simply fields between separators, each either wholly quoted or free of quotes."""
    is_aligned = separator == " " and (
        lines.block[:1] == b" " or any(gap in lines.block for gap in (b"  ", b"\n ", b"\t"))
    )
    if width > _WIDEST_FOR_DUCKDB or is_aligned:
        return np.ones(len(lines), bool)
    irregular: Mask = lines.lengths > _LONGEST_FOR_DUCKDB
    if _QUOTE in lines.block:
        quotes = np.flatnonzero(lines.bytes == _QUOTE)
        n_quotes = np.diff(np.searchsorted(quotes, lines.bounds))
        is_odd = n_quotes % 2 == 1
        if is_odd.any():
            quotes = quotes[np.repeat(~is_odd, n_quotes)]
        may_adjoin = np.zeros(256, bool)
        may_adjoin[[_LINE_FEED, _QUOTE, *(separator.encode() if len(separator) == 1 else b"")]] = True
        opening, closing = quotes[0::2], quotes[1::2]
        stray = opening[~(may_adjoin[lines.bytes[opening - 1]] & may_adjoin[lines.bytes[closing + 1]])]
        irregular |= is_odd
        irregular[np.searchsorted(lines.bounds, stray, side="right") - 1] = True
    return irregular


def _read_plain(
    path: Path, numbers: Positions, lines: Lines, dialect: Dialect, width: int, wanted: Sequence[int]
) -> Chunk:
    names = [f"c{position}" for position in range(width + 1)]  # one more, to catch a field too many
    parameters = {
        "path": str(path),
        "separator": dialect.separator,
        "columns": dict.fromkeys(names, "varchar"),
        "wanted": [names[position] for position in (*wanted, width)],
    }
    table = query("read_delimited", parameters)
    assert len(table) == len(numbers), "DuckDB gives one row for each plain line"
    extra = table[names[width]]
    faults = (
        {}
        if extra.null_count == len(extra)
        else {TOO_MANY_FIELDS: flags(pc.not_equal(pc.utf8_trim_whitespace(extra), ""))}
    )
    columns = {position: table[names[position]].combine_chunks() for position in wanted}
    return Chunk(columns, numbers, lambda chosen: lines.text(numbers[chosen]), faults, ragged=True)


def _interleaved(first: Chunk, second: Chunk) -> Chunk:
    """The rows of both, in the order of their lines."""
    lines = np.concatenate([first.lines, second.lines])
    order = np.argsort(lines, kind="stable")

    def text(chosen: Positions) -> pa.Array:
        rows = order[chosen]
        in_second = rows >= len(first.lines)
        both = pa.concat_arrays([first.text(rows[~in_second]), second.text(rows[in_second] - len(first.lines))])
        return both.take(np.argsort(np.argsort(in_second, kind="stable")))

    def fault(reason: str) -> Mask:
        return np.concatenate([part.faults.get(reason, np.zeros(len(part.lines), bool)) for part in (first, second)])[
            order
        ]

    columns = {
        key: pa.concat_arrays([column, second.columns[key]]).take(order) for key, column in first.columns.items()
    }
    return Chunk(columns, lines[order], text, {reason: fault(reason) for reason in second.faults | first.faults}, True)
