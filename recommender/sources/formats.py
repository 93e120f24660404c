"""Opens a file by what is in it, whatever its name says, and gives the tables that it holds."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path, PurePosixPath
from tarfile import BLOCKSIZE, TarError, TarFile
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Union
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from recommender.errors import RecommenderError, unknown_name
from recommender.sources import workbooks
from recommender.sources.frames import cell_text, series_column
from recommender.sources.grid import Grid, typed_grid
from recommender.sources.json_tables import json_grid
from recommender.sources.limits import MB, check_unpacked
from recommender.sources.options import ReadOptions
from recommender.sources.sources import is_data, split_member, unchanged
from recommender.sources.text import Text

if TYPE_CHECKING:
    import pandas as pd

Source = Union[str, Path, "pd.DataFrame"]
BLOCK = 16 * MB
_DEEPEST = 3  # archives within archives
_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda file: pa.CompressedInputStream(file, "zstd"),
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


class Table(NamedTuple):
    member: str  # its name inside an archive, if it is in one
    sheet: str
    content: Callable[[], Grid | Text]  # a text has yet to be told its separator and header


def is_named(member: str, name: str) -> bool:
    return f"/{member}".endswith(f"/{name}")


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
def open_tables(source: Source, options: ReadOptions) -> Iterator[list[Table]]:
    """The tables in a file. A path that runs on into an archive, as data.zip/ratings.csv does, picks a member."""
    if not isinstance(source, str | Path):
        yield [Table("", "", cache(partial(_frame_grid, source)))]
        return
    path, member = split_member(Path(source))
    with _Opener(path, options) as opener:
        tables = opener.tables(lambda: path.open("rb"), "", 0)
        named = [table for table in tables if not member or is_named(table.member, member)]
        if member and not named:
            raise unknown_name("file", member, [table.member for table in tables])
        yield named


@contextmanager
def reading_from(source: Source) -> Iterator[None]:
    """Blames the source for what is found wrong, and refuses all that was read if its file changed meanwhile."""
    is_file = isinstance(source, str | Path)
    with blaming(source_name(source)), unchanged(Path(source_name(source))) if is_file else nullcontext():
        yield


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | Path) else "the DataFrame"


class _Opener(ExitStack):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__()
        self.path, self.options = path, options
        self._unpacked: dict[str, int] = {}  # by stream, as one may be read more than once

    def tables(self, open_file: Callable[[], IO[bytes]], member: str, depth: int) -> list[Table]:
        if depth > _DEEPEST:
            raise RecommenderError(f"it has archives nested more than {_DEEPEST} deep. Unpack it first.")
        with open_file() as file:
            start = file.read(BLOCKSIZE)
        if unpack := next((unpack for magic, unpack in _PACKINGS.items() if re.match(magic, start)), None):
            return self.tables(lambda: unpack(self.enter_context(open_file())), member, depth + 1)
        options = self.options.for_table(str(self.path / member))
        blocks = partial(self._blocks, open_file, f"{depth}/{member}" if depth else "")
        is_tar = start[257:262] == b"ustar"
        if not is_tar and not start.startswith((b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0", b"PAR1", b"ARROW1")):
            return [Table(member, "", cache(partial(_text, start, Text(blocks, options.encoding))))]
        # The temporary file has no name, so not even a killed process leaves it behind.
        file = self.enter_context(TemporaryFile() if depth else open_file())  # noqa: SIM115
        if depth:
            file.writelines(blocks())
            file.seek(0)
        if start.startswith((b"PAR1", b"ARROW1")):
            return [Table(member, "", cache(partial(_arrow_grid, "Parquet" if start[:1] == b"P" else "Feather", file)))]
        if is_tar:
            return self._members(_tar_members(file), member, depth)
        if start.startswith(b"PK") and not workbooks.is_workbook(archive := ZipFile(file)):
            files = [info for info in archive.infolist() if not info.is_dir()]
            check_unpacked(sum(info.file_size for info in files), self.path.stat().st_size)
            if any(info.flag_bits & 1 for info in files):
                raise RecommenderError("it is locked with a password. Unpack it first.")
            return self._members({info.filename: partial(archive.open, info) for info in files}, member, depth)
        return [Table(member, name, cache(sheet)) for name, sheet in workbooks.sheets(file, options.sheet).items()]

    def _members(self, files: dict[str, Any], parent: str, depth: int) -> list[Table]:
        names = sorted(name for name in files if is_data(PurePosixPath(name)))
        inner = (self.tables(files[name], str(PurePosixPath(parent, name)), depth + 1) for name in names)
        return [table for tables in inner for table in tables]

    def _blocks(self, open_file: Callable[[], IO[bytes]], stream: str) -> Iterator[bytes]:
        """Small ones first, so that a look at the start costs little."""
        size = 0
        with open_file() as file:
            while block := file.read(min(BLOCK, max(MB, size))):
                size += len(block)
                if stream:
                    self._unpacked[stream] = size
                    check_unpacked(sum(self._unpacked.values()), self.path.stat().st_size)
                yield block


def _tar_members(file: IO[bytes]) -> dict[str, Any]:
    tar = TarFile(fileobj=file)
    members = {info.name: partial(tar.extractfile, info) for info in tar if info.isfile()}
    file.seek(tar.offset)
    if file.read(BLOCKSIZE) != bytes(BLOCKSIZE):  # tarfile takes a cut or broken header for the end
        raise TarError("it does not end as an archive does")
    return members


def _text(start: bytes, text: Text) -> Grid | Text:
    for pattern, kind in _NOT_TABLES.items():
        if re.match(pattern, start, re.DOTALL):
            raise RecommenderError(f"it is {kind}, not a table. Export the table as CSV, xlsx, JSON Lines or Parquet.")
    return json_grid(text) or text


def _arrow_grid(form: str, source: IO[bytes]) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(source) if form == "Parquet" else pa.ipc.open_file(source)
    schema = file.schema_arrow if form == "Parquet" else file.schema
    names = schema.names
    # pandas stores its index last, and under a made-up name if it had none.
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in names]
    names = [*index, *(name for name in names if name not in index)]

    def batches(wanted: Sequence[int]) -> Iterator[list[pa.Array]]:
        taken = [names[position] for position in wanted]
        size = 2**21 // max(len(taken), 1)
        for batch in file.iter_batches(size, columns=taken) if form == "Parquet" else file.read_all().to_batches(size):
            yield [batch[name] for name in taken]

    return typed_grid(form, ["" if name.startswith("__index_level_") else name for name in names], batches)


def _frame_grid(frame: "pd.DataFrame") -> Grid:
    """Its index comes first, if it is named or holds text."""
    if any(frame.index.names) or frame.index.inferred_type == "string":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    header = [cell_text(name[-1] if isinstance(name, tuple) else name) for name in frame.columns]
    if header == [str(position) for position in range(len(header))] and len(header) < 5:  # as from header=None
        header = [""] * len(header)
    columns = [series_column(series) for _, series in frame.items()]
    return typed_grid("a table", header, lambda wanted: iter([[columns[position] for position in wanted]]))
