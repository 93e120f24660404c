"""Opens a file by what is in it, whatever its name says, and gives the tables that it holds."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path, PurePosixPath
from tarfile import TarError, TarFile
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from recommender.errors import RecommenderError, unknown_name
from recommender.sources import workbooks
from recommender.sources.delimited import delimited_grid
from recommender.sources.grid import SAMPLE_ROWS, Chunk, Grid, chunk_of_columns, grid_of_columns, sample_of_columns
from recommender.sources.json_tables import is_json, json_grid
from recommender.sources.limits import MB, check_unpacked
from recommender.sources.options import ReadOptions
from recommender.sources.scratch import on_disk
from recommender.sources.sources import is_data, split_member
from recommender.sources.text import Text, whole_lines

BLOCK = 16 * MB
_DEEPEST = 3  # archives within archives
_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_NOT_TABLES = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|table|meta|\?xml)": "a web page or XML",
    rb"%PDF": "a PDF document",
    rb"SQLite format 3|.{8}DUCK": "a database",
    rb"(--\s*\n)?-- \w+ (database )?dump|PGDMP|(?i:create table|insert into) ": "an SQL dump",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"7z\xbc\xaf|Rar!": "a 7z or RAR archive",
    rb"\x80[\x02-\x05]|\x93NUMPY|\x89HDF|MATLAB \d|RD[XA]\d\n|X\n\0\0|\$FL[23]@": "a program's own binary file",
    rb"version https://git-lfs": "a Git LFS pointer to a file that was not downloaded",
}
_DAMAGE = (BadZipFile, TarError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowInvalid, NotImplementedError, OSError)


@dataclass
class Table:
    member: str  # its name inside an archive, if it is in one
    sheet: str
    grid: Callable[[], Grid]  # reads no more than the first block, and only once

    def is_named(self, name: str) -> bool:
        return f"/{self.member}".endswith(f"/{name}")


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Puts a file's name in front of whatever is found wrong with it."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except RecommenderError as error:
        raise RecommenderError(f"{prefix}{error}") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise RecommenderError(f"{prefix}it cannot be read ({error.strerror}).") from None
        raise RecommenderError(f"{prefix}it is damaged or incomplete ({error}).") from None


@contextmanager
def open_tables(source: Path, options: ReadOptions) -> Iterator[list[Table]]:
    """The tables in a file. A path that runs on into an archive, as data.zip/ratings.csv does, picks a member."""
    path, member = split_member(source)
    with ExitStack() as stack:
        opener = _Opener(options, stack, path.stat().st_size)
        tables = opener.tables(lambda: path.open("rb"), "", 0, path)
        if member:
            named = [table for table in tables if table.is_named(member)]
            if not named:
                raise unknown_name("file", member, [table.member for table in tables])
            tables = named
        yield tables


@dataclass
class _Opener:
    options: ReadOptions
    stack: ExitStack
    packed_size: int
    unpacked_size: int = 0

    def tables(
        self, open_file: Callable[[], IO[bytes]], member: str, depth: int, path: Path | None = None
    ) -> list[Table]:
        """The tables in a stream. `path` is given when the stream is simply that file."""
        if depth > _DEEPEST:
            raise RecommenderError(f"it has archives nested more than {_DEEPEST} deep. Unpack it first.")
        with open_file() as file:
            start = file.read(512)
        if unpack := next((unpack for magic, unpack in _PACKINGS.items() if start.startswith(magic)), None):
            return self.tables(lambda: unpack(self.stack.enter_context(open_file())), member, depth + 1)
        blocks = self._blocks(open_file, limited=path is None)
        self.stack.callback(blocks.close)
        is_tar = start[257:262] == b"ustar"
        if not is_tar and not start.startswith((b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0", b"PAR1", b"ARROW1")):
            return [Table(member, "", cache(partial(_text_grid, start, blocks, self.options.encoding)))]
        path = path or self.stack.enter_context(on_disk(blocks))
        if start.startswith((b"PAR1", b"ARROW1")):
            return [Table(member, "", cache(partial(_parquet_grid if start[:1] == b"P" else _feather_grid, path)))]
        if is_tar:
            tar = self.stack.enter_context(TarFile(path))
            return self._members(
                {info.name: partial(tar.extractfile, info) for info in tar if info.isfile()}, member, depth
            )
        if start.startswith(b"PK") and not workbooks.is_workbook(archive := self.stack.enter_context(ZipFile(path))):
            files = [info for info in archive.infolist() if not info.is_dir()]
            check_unpacked(sum(info.file_size for info in files), self.packed_size)
            if any(info.flag_bits & 1 for info in files):
                raise RecommenderError("it is locked with a password. Unpack it first.")
            return self._members({info.filename: partial(archive.open, info) for info in files}, member, depth)
        return [Table(member, name, cache(grid)) for name, grid in workbooks.sheets(path, self.options.sheet).items()]

    def _members(self, files: dict[str, Any], parent: str, depth: int) -> list[Table]:
        names = sorted(name for name in files if is_data(PurePosixPath(name)))
        return [
            table for name in names for table in self.tables(files[name], str(PurePosixPath(parent, name)), depth + 1)
        ]

    def _blocks(self, open_file: Callable[[], IO[bytes]], limited: bool) -> Generator[bytes, None, None]:
        with open_file() as file:
            while block := file.read(BLOCK):
                for _ in range(1000):  # end between two characters, in any encoding
                    if block[-1] < 0x80 or not (more := file.read(4)):
                        break
                    block += more
                if limited:
                    self.unpacked_size += len(block)
                    check_unpacked(self.unpacked_size, self.packed_size)
                yield block


def _text_grid(start: bytes, blocks: Iterator[bytes], encoding: str | None) -> Grid:
    for pattern, kind in _NOT_TABLES.items():
        if re.match(pattern, start, re.DOTALL):
            raise RecommenderError(f"it is {kind}, not a table. Export the table as CSV, xlsx, JSON Lines or Parquet.")
    text = Text(blocks, encoding)
    decoded = iter(text)
    first = next(decoded, b"")
    if first[:512].count(b"\0") > len(first[:512]) / 3:
        raise RecommenderError("it is not plain text. If it is UTF-16 without a mark, pass --encoding utf-16-le.")
    if is_json(first):
        return json_grid(chain([first], decoded))
    grid = delimited_grid(whole_lines(chain([first], decoded)))
    if text.encoding == "cp1252" and encoding is None:
        grid.form += ", in Windows-1252 (if letters look wrong, pass --encoding)"
    elif text.encoding not in (None, "utf_8"):
        grid.form += f", in {text.encoding.replace('_', '-')}"
    return grid


def _parquet_grid(path: Path) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    names = file.schema_arrow.names
    # pandas stores its index last, and under a made-up name if it had none.
    index = [name for name in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []) if name in names]
    names = [*index, *(name for name in names if name not in index)]
    head = next(file.iter_batches(SAMPLE_ROWS), None)

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        line = 1
        for batch in file.iter_batches(2**22 // len(wanted), columns=[names[position] for position in wanted]):
            yield chunk_of_columns({position: batch[names[position]] for position in wanted}, line, len(batch))
            line += len(batch)

    header = ["" if name.startswith("__index_level_") else name for name in names]
    return Grid("Parquet", header, [] if head is None else sample_of_columns([head[name] for name in names]), chunks)


def _feather_grid(path: Path) -> Grid:
    table = pa.ipc.open_file(path).read_all()
    return grid_of_columns("Feather", table.column_names, [column.combine_chunks() for column in table.columns])
