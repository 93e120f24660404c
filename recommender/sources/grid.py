"""The one form that every file format is turned into: a header, a sample, and the rows in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.kernels.arrays import Mask, Offsets
from recommender.sources.frames import as_text
from recommender.sources.limits import check_columns

SAMPLE_ROWS = 500
# An empty row, a rule, a code fence, a database client's row count, or Excel's hint at the separator.
DECORATION = (
    r"""^(?:[\s,;|:"\x00\x1a]*|```\w*|[\s|+:,]*[-=─]{3}[-=─\s|+:,;]*|\(\d+,? ?rows?(,? ?affected)?\)|sep=.)\s*$"""
)


@dataclass
class Chunk:
    """Consecutive rows of the columns that were asked for, in that order."""

    columns: list[pa.Array]
    lines: Offsets
    source: Callable[[Offsets], pa.Array] | None = None  # some rows as they stand in a text
    faults: dict[str, Mask] = field(default_factory=dict)  # rows that are malformed, by reason
    ragged: bool = False  # a null is a field that the line lacks, and not an empty one

    def text(self, rows: Offsets) -> pa.Array:
        if self.source:
            return pc.utf8_rtrim(self.source(rows), "\n")
        return pc.binary_join_element_wise(*(as_text(one.take(rows)).fill_null("") for one in self.columns), ", ")

    def is_malformed(self) -> Mask:
        return reduce(np.logical_or, self.faults.values(), np.zeros(len(self.lines), bool))

    def are_real(self, rows: Offsets) -> Mask:
        """Whether each of these rows is more than decoration or a comment."""
        return ~matches(self.text(rows), f"{DECORATION}|^(#|//) ")


@dataclass
class Grid:
    form: str  # how the table was saved, in words
    header: list[str]  # all empty if there is none
    samples: list[list[str]]  # each column's first cells, as text
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]

    def __post_init__(self) -> None:
        self.width, self.has_header = len(self.header), any(self.header)
        self.n_sampled = len(self.samples[0]) if self.samples else 0
        self.is_all_sampled = self.n_sampled < sample_size(self.width)

    def label(self, position: int) -> str:
        return repr(self.header[position]) if self.header[position] else f"column {position + 1}"


def sample_size(width: int) -> int:
    check_columns(width)
    return max(10, min(SAMPLE_ROWS, 100_000 // max(width, 1)))


def typed_grid(form: str, header: list[str], batches: Callable[[Sequence[int]], Iterator[list[pa.Array]]]) -> Grid:
    """`batches` gives the rows of some columns, piece by piece."""

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        line = 1
        for batch in batches(wanted):
            columns = [as_text(one) if pa.types.is_string_view(one.type) else one for one in batch]
            yield Chunk(columns, line + np.arange(len(batch[0])))
            line += len(batch[0])

    size = sample_size(len(header))
    heads = [as_text(column[:size]).to_pylist() for column in next(batches(range(len(header))), [])]
    return Grid(form, header, [[(cell or "").strip() for cell in head] for head in heads], chunks)


def some_of(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def flags(mask: pa.Array) -> Mask:
    """An Arrow mask for NumPy, with null as false."""
    result: Mask = mask.fill_null(False).to_numpy(zero_copy_only=False)
    return result


def is_absent(column: pa.Array) -> Mask:
    return flags(column.is_null()) if column.null_count else np.zeros(len(column), bool)


def matches(text: pa.Array, pattern: str, sign: str = "") -> Mask:
    """Where a column, which may be dictionary-encoded, holds the pattern. Any match holds `sign`, a quicker test."""
    if not pa.types.is_dictionary(text.type):
        return flags(pc.match_substring_regex(text, pattern))
    if sign.encode() not in bytes(text.dictionary.buffers()[2] or b""):
        return np.zeros(len(text), bool)
    return flags(pc.match_substring_regex(text.dictionary, pattern).take(text.indices))
