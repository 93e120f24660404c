"""CSV and its relatives. Arrow splits every line; those that bend RFC 4180 are first written as it would have them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recommender.sources.cells import is_number
from recommender.sources.grid import DECORATION, SAMPLE_ROWS, Chunk, Grid, Mask, Positions, flags, matches, sample_size
from recommender.sources.limits import MB, check_columns
from recommender.sources.reading import Form
from recommender.sources.text import Text, lines_of, some_lines

SEARCHED_ROWS = 60  # a header is among this many
_UNCLOSED_QUOTE, _TOO_MANY_FIELDS = "a quote that is never closed", "more fields than the table has columns"
_LOOKAHEAD = MB  # the room that a quoted field has to run on past the end of its block
_STAND_IN = "\x1f"  # for a separator of several characters
_is_decoration = re.compile(DECORATION).match


class Row(NamedTuple):
    line: int
    cells: list[str]


def first_rows(text: Text, separator: str) -> list[Row]:
    """The rows at the start of a text, but for decoration."""
    lines = text.head.split(b"\n", SAMPLE_ROWS + SEARCHED_ROWS)[:-1]
    widths = [len(line.split() if separator == " " else line.split(separator.encode())) for line in lines]
    check_columns(width := max(widths[:SEARCHED_ROWS], default=1))
    size = sum(len(line) + 1 for line in lines[: sample_size(width) + (SEARCHED_ROWS if width < 2000 else 2)])
    if any(line.count(b'"') % 2 for line in lines[:SEARCHED_ROWS]):  # a row may be wider than any one of its lines
        width += min(sum(widths[:SEARCHED_ROWS]), 500)
    chunk = next(_chunks([text.head[:size], text.head[size:]], 1, separator, width, range(width)), None)
    if chunk is None:
        return []
    columns = [column.to_pylist() for column in chunk.columns.values() if column.null_count < len(column)]
    rows = zip(chunk.lines.tolist(), chunk.text(np.arange(len(chunk.lines))).to_pylist(), *columns, strict=True)
    return [
        Row(line, [cell.strip() for cell in cells if cell is not None])
        for line, whole, *cells in rows
        if not _is_decoration(whole)
    ]


def text_grid(text: Text, form: Form, rows: list[Row]) -> Grid:
    """`rows` are the text's `first_rows`."""
    header = [""] * form.width
    for row in rows:  # of several header rows, the lowest that names a column
        if row.line in form.header_lines:
            names = [""] * form.shift + row.cells[max(0, -form.shift) :]
            header = [new or old for old, new in zip(header, [*names, *header], strict=False)]
    header[:1] = [name.removeprefix("# ") for name in header[:1]]
    data = [row.cells for row in rows if row.line >= form.first_line]
    samples = [[row[position] if position < len(row) else "" for row in data] for position in range(form.width)]
    padded = max([form.width, *(len(row) for row in data if not any(row[form.width :]))])

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        return _chunks(
            _from_line(text.blocks(), form.first_line), form.first_line, form.separator, form.width, wanted, padded
        )

    return Grid(form.account, header, samples, chunks)


def _from_line(blocks: Iterator[bytes], line: int) -> Iterator[bytes]:
    for block in blocks:
        *skipped, rest = block.split(b"\n", line - 1) if line > 1 else [block]
        line -= len(skipped)
        yield rest


def _chunks(
    blocks: Iterable[bytes], line: int, separator: str, width: int, wanted: Sequence[int], padded: int = 0
) -> Iterator[Chunk]:
    """Rows may end in empty fields, up to `padded` of them in all and one more."""
    taken = 0  # what the last block's last record took from this one
    for block, following in pairwise(chain(blocks, [b""])):
        block, taken = block[taken:], max(0, taken - len(block))
        if block:
            records = _Records(block, following, separator)
            yield records.chunk(line, width, wanted, max(padded, width) + 1)
            line, taken = line + records.n_lines, records.taken


class _Records:
    """A block of lines as regular CSV."""

    def __init__(self, block: bytes, following: bytes, separator: str) -> None:
        self.block, self.regular, self.separator, self.taken, self.n_lines = block, block, separator, 0, 0
        self.lines = cache(lambda: lines_of(block))
        self.starts: Positions | None = None  # each record's first line, where some have several
        self.unclosed: list[int] = []
        is_aligned = separator == " " and (
            block[:1] == b" " or any(gap in block for gap in (b"  ", b"\n ", b"\t", b'"'))
        )
        is_replaced = is_aligned or len(separator.encode()) > 1
        self.delimiter = _STAND_IN if is_replaced else separator
        if is_aligned:
            self.regular = re.sub(rb"[ \t]+", _STAND_IN.encode(), re.sub(rb"(?m)^[ \t]+", b"", block))
        elif is_replaced:
            self.regular = block.replace(separator.encode(), _STAND_IN.encode())
        if b'"' in block:
            gap = re.escape(self.delimiter)
            field = rf'[^"{gap}\n]*' if is_replaced else rf'(?:"(?:[^"]|"")*"|[^"{gap}\n]*)'
            self._mend(~matches(self.lines(), rf"^{field}(?:{gap}{field})*\n$"), following)

    def _mend(self, is_irregular: Mask, following: bytes) -> None:
        """A stray quote is an ordinary character, and a quoted field may be padded, or escape with backslashes."""
        if not is_irregular.any():
            return
        gap, pad = (r"[ \t]+", "") if self.separator == " " else (re.escape(self.separator), " *+")
        end = rf"{pad}(?={gap}|\n)"
        field = rf'(?>{pad}"((?:[^"]++|"")*+)"{end}|{pad}"((?:[^"\\\n]++|\\.)*+)"{end}|(.*?)(?={gap}|\n))'
        record, fields = re.compile(rf"(?:{field}{gap})*+{field}\n".encode()), re.compile(rf"{field}(?:{gap}|\n)")
        room = self.block + following[: following.rfind(b"\n", 0, _LOOKAHEAD) + 1]
        bounds = np.frombuffer(self.lines().buffers()[1], np.int32)
        mended, is_start = [], np.ones(len(is_irregular), bool)
        for index in np.flatnonzero(is_irregular).tolist():
            if not is_start[index]:
                mended.append("")
                continue
            whole = (found := record.match(room, bounds[index])) and found[0].decode()
            if not whole or self._are_rows(whole):
                whole = self.lines()[index].as_py()
            is_start[index + 1 : index + whole.count("\n")] = False
            self.taken = max(0, bounds[index] + len(whole.encode()) - len(self.block))
            cells = fields.findall(whole.lstrip() if self.separator == " " else whole)
            # Files with other separators are seldom quoted, so there a title may simply start with a quote.
            if self.separator in ",;" and any(bare[:1] == '"' and bare.count('"') == 1 for *_, bare in cells):
                self.unclosed.append(index)
            quoted = (one or (escaped.replace('\\"', '"') or bare).replace('"', '""') for one, escaped, bare in cells)
            mended.append(self.delimiter.join(f'"{cell}"' for cell in quoted) + "\n")
        lines = pc.replace_with_mask(lines_of(self.regular), is_irregular, pa.array(mended, pa.string()))
        records = pa.ListArray.from_arrays([0, is_start.sum()], lines.filter(is_start))
        self.regular = pc.binary_join(records, "")[0].as_buffer()
        self.starts = np.flatnonzero(is_start)
        self.n_lines = len(is_start) + following.count(b"\n", 0, self.taken)

    def _are_rows(self, text: str) -> bool:
        """Whether what seems to be one quoted field of several lines is whole rows between two stray quotes."""
        rows = [line.split(self.separator) for line in text.split("\n") if line]
        columns = zip(*rows, strict=False)
        return min(map(len, rows)) > 1 and any(all(map(is_number, column)) for column in columns)

    def chunk(self, first_line: int, width: int, wanted: Sequence[int], n_fields: int) -> Chunk:
        too_long: list[int] = []

        def set_aside(row: csv.InvalidRow) -> str:
            too_long.append(row.number - 1)
            return "skip"

        names = [str(position) for position in range(n_fields)]
        taken = [names[position] for position in dict.fromkeys([*wanted, *range(width, n_fields)])]
        table = csv.read_csv(
            pa.py_buffer(self.regular),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(self.regular) + 1),
            csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                pad_short_rows=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(taken, pa.string()), include_columns=taken, check_utf8=False),
        )
        is_long = np.zeros(len(table) + len(too_long), bool)
        if too_long:
            is_long[too_long] = True
            table = table.take(pa.array(np.cumsum(~is_long) - 1, mask=is_long.copy()))
        for name in names[width:]:
            if table[name].null_count < len(table):
                is_long |= flags(pc.not_equal(pc.utf8_trim_whitespace(table[name].combine_chunks()), ""))
        starts = np.arange(len(table)) if self.starts is None else self.starts
        self.n_lines = self.n_lines or len(table)
        faults = {_UNCLOSED_QUOTE: np.isin(starts, self.unclosed), _TOO_MANY_FIELDS: is_long}
        table = table.combine_chunks()  # which, unlike a column's own, copies nothing that is whole already
        columns = {position: table[names[position]].chunk(0) for position in wanted}
        return Chunk(columns, first_line + starts, lambda rows: some_lines(self.lines(), starts[rows]), faults, True)
