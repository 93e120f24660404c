"""Tells whether a run's files are still as it wrote them."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recommender.warehouse.layout import CATALOG_FILE, RUN_FILE
from recommender.warehouse.record import DamagedError, read_record

_PIECE_BYTES = 1 << 20
_LARGE_BYTES = 16 << 20
_MOST_NAMED = 3


def checksums(folder: Path) -> dict[str, list[int]]:
    """Each file's size and CRC-32. Not the catalog's: `repair` writes that again."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != CATALOG_FILE)
    return {file.relative_to(folder).as_posix(): [file.stat().st_size, _crc(file)] for file in files}


def damaged_files(folder: Path) -> list[str]:
    """The names of the run's files that are missing, cut short or altered."""
    try:
        record = read_record(folder)
    except DamagedError:
        return [RUN_FILE]
    written_at, recorded = (folder / RUN_FILE).stat().st_mtime_ns, record.get("checksums", {})
    return [name for name in record["files"] if not _is_whole(folder / name, recorded.get(name), written_at)]


def damage(folder: Path) -> str | None:
    """What is wrong with the run, in words, if anything is."""
    if not (names := damaged_files(folder)):
        return None
    more = f" and {len(names) - _MOST_NAMED} more files" if len(names) > _MOST_NAMED else ""
    return f"{', '.join(names[:_MOST_NAMED])}{more} cannot be read as written"


def opens(file: Path) -> bool:
    """For a file with no checksum, such as those of format 1."""
    try:
        if file.suffix in _OPENERS:
            _OPENERS[file.suffix](file)
    except PermissionError:
        raise
    except (OSError, ValueError, EOFError, pa.ArrowException, duckdb.Error):
        return False
    return True


def _is_whole(path: Path, checksum: list[int] | None, written_at: int) -> bool:
    if not (path.exists() and checksum):
        return path.exists() and opens(path)
    found = path.stat()
    is_trusted = found.st_size > _LARGE_BYTES and found.st_mtime_ns < written_at  # a monitor asks often
    return found.st_size == checksum[0] and (is_trusted or _crc(path) == checksum[1])


def _crc(file: Path) -> int:
    crc = 0
    with file.open("rb") as stream:
        while piece := stream.read(_PIECE_BYTES):
            crc = zlib.crc32(piece, crc)
    return crc


def _open_catalog(file: Path) -> None:
    try:
        duckdb.connect(file, read_only=True).close()
    except duckdb.Error as error:
        # Whoever has it open for writing, in this process or another, could read it.
        if not (isinstance(error, duckdb.ConnectionException) or "Could not set lock" in str(error)):
            raise


# Each of these forms ends with something that a cut loses.
_OPENERS: dict[str, Callable[[Path], object]] = {
    ".parquet": pq.read_metadata,
    ".arrow": lambda file: pa.ipc.open_file(pa.memory_map(str(file))),
    ".npy": lambda file: np.load(file, mmap_mode="r"),
    ".json": lambda file: json.loads(file.read_bytes()),
    ".html": lambda file: file.read_bytes().rindex(b"</html>"),
    ".duckdb": _open_catalog,
}
