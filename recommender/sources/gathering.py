"""The one path from files to tidy rows: decide how to read them all, and then read each."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.formats import Source, Table, blaming, is_named, open_tables, reading_from, source_name
from recommender.sources.frames import without_points
from recommender.sources.infer.choosing import survey, without_side_tables
from recommender.sources.infer.header import grid_of
from recommender.sources.infer.timing import settle_times
from recommender.sources.long import read_long
from recommender.sources.options import ReadOptions
from recommender.sources.part import Part, respelled
from recommender.sources.reading import Purpose, Reading
from recommender.sources.sources import printable, split_member
from recommender.sources.text import Text
from recommender.sources.wide import read_wide

_KEPT_OPEN = 4  # files, so that the usual run unpacks its workbook or archive only once


class Piece(NamedTuple):
    path: str
    reading: Reading
    part: Part = Part()
    prefix: str = ""  # of its users' numbers

    @property
    def name(self) -> str:
        return str(PurePath(self.path, self.reading.member))


class Gatherer(ExitStack):
    """Works everything out from the files. The warehouse's store is one that remembers."""

    def __init__(self, options: ReadOptions, purpose: Purpose = "log", dropped: Dropped = NOBODY) -> None:
        super().__init__()
        self.options, self.purpose, self.dropped = options, purpose, dropped
        self._sources: dict[str, Source] = {}
        self._open: dict[str, list[Table]] = {}

    def gather(self, *groups: Sequence[Source], others: Iterable[Path] = ()) -> list[list[Piece]]:
        """The tables of each group of sources. A member of an archive that is among `others` is not one of them."""
        members = [found for found in map(split_member, others) if found[1]]
        with self:
            found = [self._decide(group, members) for group in groups]
            settle_times([(piece.name, piece.reading.timing) for group in found for piece in group])
            found = [list(map(self._filled, group)) for group in found]
        self._open.clear()
        return found

    def _decide(self, sources: Sequence[Source], members: list[tuple[Path, str]]) -> list[Piece]:
        pieces = []
        for source in sources:
            self._sources[path := source_name(source)] = source
            readings = self.readings(path)
            if not isinstance(source, str | Path) and readings[0].is_numbered and not self.options.user_col:
                del self._open[path]  # a frame has numbers for its rows already
                return self._decide([source.rename_axis("user_id")], members)
            taken = [member for file, member in members if file.resolve() == Path(path).resolve()]
            readings = [one for one in readings if not any(is_named(one.member, name) for name in taken)]
            pieces += [Piece(path, reading) for reading in readings or [Reading()]]
        chosen = without_side_tables([(piece.name, piece.reading) for piece in pieces], self.options)
        return _numbered_apart([piece._replace(reading=one) for piece, one in zip(pieces, chosen, strict=True)])

    def _filled(self, piece: Piece) -> Piece:
        return piece._replace(part=self.part(piece)) if piece.reading.options.layout else piece

    def readings(self, path: str) -> list[Reading]:
        with self._tables(path) as tables:
            return survey(tables, path, self.options, self.purpose, self.dropped)

    def part(self, piece: Piece) -> Part:
        reading, is_exact = piece.reading, self.purpose == "pairs"  # which are answered as they were asked
        with self._tables(piece.path) as tables, blaming(reading.member):
            table = next(one for one in tables if (one.member, one.sheet) == (reading.member, reading.sheet))
            grid = grid_of(table, reading.options)[0]
            part = read_long(grid, reading, is_exact) if reading.options.layout == "long" else read_wide(grid, reading)
        if isinstance(text := table.content(), Text) and not text.sheet:
            part.findings.encoding = text.encoding
        for name in () if is_exact else ("user_id", "item_id"):
            part = part._replace(rows=respelled(part.rows, name, without_points))
        pa.default_memory_pool().release_unused()  # which sorting could not reuse
        part = part.without(self.dropped)  # perhaps by their bare number, while this sheet was the only one
        return _prefixed(part, piece.prefix).without(self.dropped) if piece.prefix else part

    @contextmanager
    def _tables(self, path: str) -> Iterator[list[Table]]:
        source = self._sources[path]
        with reading_from(source), ExitStack() as briefly:
            if path not in self._open and len(self._open) < _KEPT_OPEN:
                self._open[path] = self.enter_context(open_tables(source, self.options))
            yield self._open.get(path) or briefly.enter_context(open_tables(source, self.options))


def _numbered_apart(pieces: list[Piece]) -> list[Piece]:
    """Respondent 1 of one sheet is not respondent 1 of another."""
    numbered = {at: Path(piece.name).absolute() for at, piece in enumerate(pieces) if piece.reading.is_numbered}
    for at, path in numbered.items() if len(numbered) > 1 else ():
        pieces[at] = pieces[at]._replace(prefix=printable(path.relative_to(os.path.commonpath([*numbered.values()]))))
    return pieces


def _prefixed(part: Part, prefix: str) -> Part:
    def spelt(ids: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(prefix, ids, ":")

    rejected = part.rejected.drop_columns("user_id").append_column("user_id", spelt(part.rejected["user_id"]))
    return Part(respelled(part.rows, "user_id", spelt), rejected, part.findings)
