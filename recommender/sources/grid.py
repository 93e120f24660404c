"""The one form that every file format is turned into: a header, a sample, and the rows in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.frames import as_text
from recommender.sources.limits import check_columns

Mask = npt.NDArray[np.bool_]
Positions = npt.NDArray[np.int64]
SAMPLE_ROWS = 500
# An empty row, a rule, a code fence, a database client's row count, or Excel's hint at the separator.
DECORATION = (
    r"""^(?:[\s,;|:"\x00\x1a]*|```\w*|[\s|+:,]*[-=─]{3}[-=─\s|+:,;]*|\(\d+,? ?rows?(,? ?affected)?\)|sep=.)\s*$"""
)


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

    def are_real(self, rows: Positions) -> Mask:
        """Whether each of these rows is more than decoration or a comment."""
        return ~matches(self.text(rows), f"{DECORATION}|^(#|//) ")


@dataclass
class Grid:
    form: str  # how the table was saved, in words
    header: list[str]  # all empty if there is none
    samples: list[list[str]]  # each column's first cells, as text
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]

    def __post_init__(self) -> None:
        check_columns(self.width)

    @property
    def width(self) -> int:
        return len(self.header)

    @property
    def n_sampled(self) -> int:
        return len(self.samples[0]) if self.samples else 0

    @property
    def is_all_sampled(self) -> bool:
        return self.n_sampled < sample_size(self.width)

    @cached_property
    def has_header(self) -> bool:
        return any(self.header)

    def label(self, position: int) -> str:
        return repr(self.header[position]) if self.header[position] else f"column {position + 1}"


class Cells(NamedTuple):
    """The cells of a sheet that are not unrated."""

    rows: Positions
    columns: Positions
    values: npt.NDArray[np.float64]  # infinite where the cell is not a number

    def only(self, chosen: Mask | Positions) -> "Cells":
        return Cells(self.rows[chosen], self.columns[chosen], self.values[chosen])


def sample_size(width: int) -> int:
    return max(10, min(SAMPLE_ROWS, 100_000 // max(width, 1)))


def grid_of_batches(form: str, header: list[str], batches: Callable[[Sequence[int]], Iterator[list[pa.Array]]]) -> Grid:
    """`batches` gives the rows of some typed columns, piece by piece."""

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        line = 1
        for columns in batches(wanted):
            yield chunk_of_columns(dict(zip(wanted, columns, strict=True)), line)
            line += len(columns[0])

    check_columns(len(header))
    heads = [column[: sample_size(len(header))] for column in next(batches(range(len(header))), [])]
    return Grid(form, header, [[(cell or "").strip() for cell in as_text(head).to_pylist()] for head in heads], chunks)


def grid_of_columns(form: str, header: list[str], columns: Sequence[pa.Array]) -> Grid:
    return grid_of_batches(form, header, lambda wanted: iter([[columns[position] for position in wanted]]))


def chunk_of_columns(columns: dict[int, pa.Array], first_line: int) -> Chunk:
    def text(chosen: Positions) -> pa.Array:
        return pc.binary_join_element_wise(*(as_text(one.take(chosen)).fill_null("") for one in columns.values()), ",")

    columns = {key: as_text(one) if pa.types.is_string_view(one.type) else one for key, one in columns.items()}
    return Chunk(columns, first_line + np.arange(len(next(iter(columns.values())))), text)


def some_of(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def flags(mask: pa.Array) -> Mask:
    """An Arrow mask for NumPy, with null as false."""
    result: Mask = mask.fill_null(False).to_numpy(zero_copy_only=False)
    return result


def matches(text: pa.Array, pattern: str, sign: str = "") -> Mask:
    """Where a column, which may be dictionary-encoded, holds the pattern. Any match holds `sign`, a quicker test."""
    if not pa.types.is_dictionary(text.type):
        return flags(pc.match_substring_regex(text, pattern))
    if sign.encode() not in bytes(text.dictionary.buffers()[2] or b""):
        return np.zeros(len(text), bool)
    found = pc.match_substring_regex(text.dictionary, pattern)
    return flags(found.take(text.indices)) if found.true_count else np.zeros(len(text), bool)
