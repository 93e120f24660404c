"""CSV and its relatives. Arrow splits every line; those that bend RFC 4180 are first written as it would have them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recommender.kernels.arrays import Mask, Offsets
from recommender.sources.cells import is_number
from recommender.sources.grid import DECORATION, SAMPLE_ROWS, Chunk, Grid, flags, matches, sample_size
from recommender.sources.limits import MB
from recommender.sources.text import Text, lines_of

SEARCHED_ROWS = 60  # a header is among this many
_UNCLOSED_QUOTE, _TOO_MANY_FIELDS = "a quote that is never closed", "more fields than the table has columns"
_LOOKAHEAD = MB  # the room that a quoted field has to run on past the end of its block
_STAND_IN = "\x1f"  # for a separator of several characters


def first_rows(text: Text, separator: str) -> dict[int, list[str]]:
    """The rows at the start of a text, by their lines, but for decoration."""
    lines = text.head.split(b"\n", SAMPLE_ROWS + SEARCHED_ROWS)[:-1]
    widths = [len(line.split(None if separator == " " else separator.encode())) for line in lines[:SEARCHED_ROWS]]
    width = max(widths, default=1)
    size = sum(len(line) + 1 for line in lines[: sample_size(width) + (SEARCHED_ROWS if width < 2000 else 2)])
    if any(line.count(b'"') % 2 for line in lines[:SEARCHED_ROWS]):  # a row may be wider than any one of its lines
        width += min(sum(widths), 500)
    if not size:
        return {}
    chunk = _Records(text.head[:size], text.head[size:], separator).chunk(1, width, range(width), width + 1)
    columns = [column.to_pylist() for column in chunk.columns if column.null_count < len(column)]
    is_row = ~matches(chunk.text(np.arange(len(chunk.lines))), DECORATION)
    rows = compress(zip(chunk.lines.tolist(), *columns, strict=True), is_row)
    return {line: [cell.strip() for cell in cells if cell is not None] for line, *cells in rows}


def text_grid(text: Text, form: str, separator: str, header: list[str], rows: dict[int, list[str]]) -> Grid:
    """`rows` are the `first_rows` from where the data starts."""
    width, first_line = len(header), min(rows, default=1)
    samples = [[row[position] if position < len(row) else "" for row in rows.values()] for position in range(width)]
    n_fields = 1 + max([width, *(len(row) for row in rows.values() if not any(row[width:]))])  # some may be empty

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        line, taken = first_line, 0  # what the last block's last record took from this one
        for block, following in pairwise(chain(_from_line(text.blocks(), line), [b""])):
            block, taken = block[taken:], max(0, taken - len(block))
            if block:
                records = _Records(block, following, separator)
                yield records.chunk(line, width, wanted, n_fields)
                line, taken = line + records.n_lines, records.taken

    return Grid(form, header, samples, chunks)


def _from_line(blocks: Iterator[bytes], line: int) -> Iterator[bytes]:
    for block in blocks:
        *skipped, rest = block.split(b"\n", line - 1) if line > 1 else [block]
        line -= len(skipped)
        yield rest


class _Records:
    """A block of lines as regular CSV."""

    def __init__(self, block: bytes, following: bytes, separator: str) -> None:
        self.block, self.regular, self.separator, self.taken, self.n_lines = block, block, separator, 0, 0
        self.lines = cache(lambda: lines_of(block))
        self.starts: Offsets | None = None  # each record's first line, where some have several
        self.unclosed: list[int] = []
        has_padding = separator == " " and (block[:1] == b" " or any(gap in block for gap in (b"  ", b"\n ", b"\t")))
        is_aligned = has_padding or (separator == " " and b'"' in block)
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
        columns = [table[names[position]].chunk(0) for position in wanted]
        return Chunk(columns, first_line + starts, lambda rows: self.lines().take(starts[rows]), faults, ragged=True)
