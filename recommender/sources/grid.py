"""The one form that every file format is turned into: a header, a sample, and the rows in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.frames import as_text, cell_text
from recommender.sources.limits import check_columns

Mask = npt.NDArray[np.bool_]
Positions = npt.NDArray[np.int64]
SAMPLE_ROWS = 500
TOO_MANY_FIELDS = "more fields than the table has columns"


class Record(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""
    text: str = ""  # as it stands in a text file


@dataclass
class Chunk:
    """Consecutive rows of the columns that were asked for."""

    columns: dict[int, pa.Array]
    lines: Positions
    text: Callable[[Positions], pa.Array]  # some rows as they stand in the file
    faults: dict[str, Mask] = field(default_factory=dict)  # rows that are malformed, by reason
    ragged: bool = False  # a null is a field that the line lacks, and not an empty one

    def is_malformed(self) -> Mask:
        return reduce(np.logical_or, self.faults.values(), np.zeros(len(self.lines), bool))


@dataclass
class Grid:
    form: str  # how the table was saved, in words
    header: list[str]  # all empty if there is none
    sample: list[list[str]]  # the first rows, as text
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]  # may be called once
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_columns(self.width)

    @property
    def width(self) -> int:
        return len(self.header)

    @property
    def has_header(self) -> bool:
        return any(self.header)

    @cached_property
    def samples(self) -> list[list[str]]:
        """The sample, column by column."""
        columns = [[cell.strip() for cell in column] for column in zip_longest(*self.sample, fillvalue="")]
        return (columns + [[""] * len(self.sample)] * self.width)[: self.width]

    def label(self, position: int) -> str:
        return repr(self.header[position]) if self.header[position] else f"column {position + 1}"


def chunk_of_records(records: Sequence[Record], width: int, wanted: Sequence[int]) -> Chunk:
    rows = [record.cells for record in records]
    faults = [record.fault or (TOO_MANY_FIELDS if "".join(record.cells[width:]).strip() else "") for record in records]
    cells = pa.array(rows, pa.list_(pa.string()))
    starts, lengths = cells.offsets.to_numpy()[:-1], np.diff(cells.offsets.to_numpy())
    return Chunk(
        {column: cells.values.take(pa.array(starts + column, mask=lengths <= column)) for column in wanted},
        np.array([record.line for record in records], np.int64),
        lambda chosen: pa.array([records[row].text or ",".join(rows[row]) for row in chosen], pa.string()),
        {reason: np.array([fault == reason for fault in faults]) for reason in sorted(set(faults) - {""})},
        ragged=True,
    )


def chunk_of_columns(columns: dict[int, pa.Array], first_line: int, n_rows: int) -> Chunk:
    def text(chosen: Positions) -> pa.Array:
        cells = [as_text(column.take(chosen)).fill_null("") for column in columns.values()]
        return pc.binary_join_element_wise(*cells, ",")

    return Chunk(columns, np.arange(first_line, first_line + n_rows), text)


def sample_size(width: int) -> int:
    return max(10, min(SAMPLE_ROWS, 100_000 // max(width, 1)))


def sample_of_columns(columns: Sequence[pa.Array]) -> list[list[str]]:
    heads = [column.slice(0, sample_size(len(columns))) for column in columns]
    texts = [(head if pa.types.is_floating(head.type) else as_text(head)).to_pylist() for head in heads]
    return [[cell_text(cell) for cell in row] for row in zip(*texts, strict=True)]


def grid_of_columns(form: str, header: list[str], columns: Sequence[pa.Array]) -> Grid:
    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        yield chunk_of_columns({position: columns[position] for position in wanted}, 1, len(columns[0]))

    return Grid(form, header, sample_of_columns(columns), chunks)


def some_of(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def flags(mask: pa.Array) -> Mask:
    """An Arrow mask for NumPy, with null as false."""
    result: Mask = mask.fill_null(False).to_numpy(zero_copy_only=False)
    return result
