"""The one path from files to tidy rows: decide how to read them all, and then read each."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.delimited import first_rows, text_grid
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.formats import Source, Table, blaming, is_named, open_tables, reading_from, source_name
from recommender.sources.frames import without_points
from recommender.sources.infer.choosing import survey, without_side_tables
from recommender.sources.infer.timing import settle_times
from recommender.sources.long import read_long
from recommender.sources.options import ReadOptions
from recommender.sources.part import Part, respelled
from recommender.sources.reading import Purpose, Reading, Timing
from recommender.sources.sources import members_taken, printable, split_member
from recommender.sources.text import Text
from recommender.sources.wide import read_wide

_KEPT_OPEN = 4  # files, so that the usual run unpacks its workbook or archive only once


class Piece(NamedTuple):
    path: str
    reading: Reading
    part: Part
    prefix: str = ""  # of its users' numbers

    @property
    def name(self) -> str:
        return str(PurePath(self.path, self.reading.member))

    def timed(self, timing: Timing) -> "Piece":
        return self._replace(reading=self.reading.model_copy(update={"timing": timing}))


def ids_in(pieces: Iterable[Piece], role: str) -> pa.Array:
    """The users, or the items, that have events."""
    columns = (piece.part.rows[f"{role}_id"] for piece in pieces if len(piece.part.rows))
    return pa.chunked_array([column.chunk(0).dictionary for column in columns], pa.string()).unique()


class Memory:
    """What has been worked out from files. This one starts empty; the warehouse's store remembers earlier runs."""

    def __init__(self) -> None:
        self.readings: dict[str, list[Reading]] = {}  # by the key of a file
        self.parts: dict[str, Part] = {}  # by that and the reading

    def key_of(self, path: str) -> str:
        return path

    def recall_parts(self, keys: set[str]) -> None:
        """These are the parts that are about to be wanted."""


def gather(
    groups: Sequence[Sequence[Source]],
    options: ReadOptions,
    *,
    purpose: Purpose = "log",
    dropped: Dropped = NOBODY,
    memory: Memory | None = None,
    others: Iterable[Path] = (),
) -> list[list[Piece]]:
    """The tables of each group of sources. A member of an archive that is among `others` is not one of them."""
    members = [other for other in others if split_member(other)[1]]
    with _Gatherer(options, purpose, dropped, memory or Memory()) as gatherer:
        found = [gatherer.decide(group, members) for group in groups]
        timings = iter(settle_times([(piece.name, piece.reading.timing) for group in found for piece in group]))
        found = [_numbered_apart([piece.timed(next(timings)) for piece in group]) for group in found]
        gatherer.memory.recall_parts({gatherer.key(piece) for group in found for piece in group})
        return [[gatherer.read(piece) for piece in group] for group in found]


def _numbered_apart(pieces: list[Piece]) -> list[Piece]:
    """Respondent 1 of one sheet is not respondent 1 of another."""
    numbered = [Path(piece.name).absolute() for piece in pieces if piece.reading.is_numbered]
    if len(numbered) < 2:
        return pieces
    folder = os.path.commonpath(numbered)
    return [
        piece._replace(prefix=printable(Path(piece.name).absolute().relative_to(folder)))
        if piece.reading.is_numbered
        else piece
        for piece in pieces
    ]


def _prefixed(part: Part, prefix: str) -> Part:
    def spelt(ids: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(prefix, ids, ":")

    place = part.rejected.column_names.index("user_id")
    rejected = part.rejected.set_column(place, "user_id", spelt(part.rejected["user_id"]))
    return replace(part, rows=respelled(part.rows, "user_id", spelt), rejected=rejected)


class _Gatherer(ExitStack):
    def __init__(self, options: ReadOptions, purpose: Purpose, dropped: Dropped, memory: Memory) -> None:
        super().__init__()
        self.options, self.purpose, self.dropped, self.memory = options, purpose, dropped, memory
        self._sources: dict[str, Source] = {}
        self._open: dict[str, list[Table]] = {}

    def decide(self, sources: Sequence[Source], members: list[Path]) -> list[Piece]:
        pieces = []
        for source in sources:
            self._sources[path := source_name(source)] = source
            if (key := self.memory.key_of(path)) not in self.memory.readings:
                with self._tables(path) as tables:
                    self.memory.readings[key] = survey(tables, path, self.options, self.purpose, self.dropped)
            is_numbered = not self.options.user_col and any(one.is_numbered for one in self.memory.readings[key])
            if is_numbered and not isinstance(source, str | Path):
                del self.memory.readings[key], self._open[path]  # a frame has numbers for its rows already
                return self.decide([source.rename_axis("user_id")], members)
            taken = members_taken(Path(path), members) if Path(path) not in members else []
            readings = [
                one for one in self.memory.readings[key] if not any(is_named(one.member, name) for name in taken)
            ]
            pieces += [Piece(path, reading, Part()) for reading in readings or [Reading()]]
        chosen = without_side_tables([(piece.name, piece.reading) for piece in pieces], self.options)
        return [piece._replace(reading=reading) for piece, reading in zip(pieces, chosen, strict=True)]

    def key(self, piece: Piece) -> str:
        return hashlib.sha256(repr([self.memory.key_of(piece.path), piece.reading, piece.prefix]).encode()).hexdigest()

    def read(self, piece: Piece) -> Piece:
        reading, key = piece.reading, self.key(piece)
        if reading.layout and key not in self.memory.parts:
            with self._tables(piece.path) as tables, blaming(reading.member):
                table = next(one for one in tables if (one.member, one.sheet) == (reading.member, reading.sheet))
                part = _read(table, reading, self.options.for_table(piece.name), self.purpose)
            part = part.without(self.dropped) if self.dropped else part
            if piece.prefix:  # a user may have been dropped by their bare number, while this sheet was the only one
                part = _prefixed(part, piece.prefix).without(self.dropped)
            self.memory.parts[key] = part
        return piece._replace(part=self.memory.parts.get(key, piece.part))

    @contextmanager
    def _tables(self, path: str) -> Iterator[list[Table]]:
        source = self._sources[path]
        with reading_from(source), ExitStack() as briefly:
            if path not in self._open and len(self._open) < _KEPT_OPEN:
                self._open[path] = self.enter_context(open_tables(source, self.options))
            yield self._open.get(path) or briefly.enter_context(open_tables(source, self.options))


def _read(table: Table, reading: Reading, options: ReadOptions, purpose: Purpose) -> Part:
    grid = content = table.content()
    if isinstance(grid, Text):
        assert reading.form
        grid = text_grid(grid, reading.form, first_rows(grid, reading.form.separator))
    if reading.layout == "long":
        part = read_long(grid, reading, options, is_exact=purpose == "pairs")
    else:
        part = read_wide(grid, reading, options)
    if isinstance(content, Text) and not content.sheet:
        part.findings.encoding = content.encoding
    for name in () if purpose == "pairs" else ("user_id", "item_id"):  # pairs are answered as they were asked
        part.rows = respelled(part.rows, name, without_points)
        part.seen = part.seen.set_column(
            part.seen.column_names.index(name), name, without_points(part.seen[name].combine_chunks())
        )
    pa.default_memory_pool().release_unused()  # the parser's, which sorting could not reuse
    return part
