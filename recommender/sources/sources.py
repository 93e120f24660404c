"""Turns files, folders and globs into the list of files to read."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.folders import WAREHOUSE_ENTRIES
from recommender.sources.names import words

CHANGED = "it changed while it was being read. Try again once it is complete."
EXPORTS_FOLDER = "recommender-exports"  # where an export keeps its tables
_UNFINISHED = ".part .partial .crdownload .download .tmp .temp .swp .filepart .opdownload .inprogress .!qb .aria2"
_NOT_DATA = (
    ".md .rst .pdf .doc .docx .rtf .html .htm .png .jpg .jpeg .gif .svg .py .pyc .ipynb .r .rmd .sh .pl .sql .toml "
    ".yaml .yml .ini .cfg .log .lock .bak .crc .md5 .sha256 .duckdb .wal .db .db-wal .db-shm"
)
_PAPERWORK = {"license", "licence", "copying", "changelog", "citation", "makefile", "checksums", "manifest", "success"}


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    inode: int


def is_data(path: PurePath) -> bool:
    """Whether a file that was found, as opposed to named, could be a finished table."""
    return not _is_clutter(path) and path.suffix.lower() not in _NOT_DATA.split()


def _is_clutter(path: PurePath) -> bool:
    """Hidden files, lock files, unfinished downloads and paperwork."""
    if any(part.startswith((".", "~$", "__MACOSX", "_temporary")) and part != ".." for part in path.parts):
        return True
    name = words(path.stem)
    is_paperwork = "readme" in name or (len(name) == 1 and name[0] in _PAPERWORK)
    return is_paperwork or path.name.lower().endswith((*_UNFINISHED.split(), "~"))


def split_member(source: Path) -> tuple[Path, str]:
    """The file on disk, and the rest of a path that runs on into it."""
    if not source.exists():
        for parent in source.parents:
            if parent.is_file():
                return parent, source.relative_to(parent).as_posix()
    return source, ""


def printable(path: str | PurePath) -> str:
    """A path as valid text, which a file's name need not be."""
    return os.fsencode(path).decode(errors="replace")


def stamp(source: Path) -> Stamp:
    """What changes whenever a file does. The change time is there because a copy can keep the modification time."""
    status = split_member(source)[0].stat()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@contextmanager
def unchanged(source: Path) -> Iterator[None]:
    """Refuses whatever was read, and whatever was found wrong, if the file changed meanwhile."""
    before = stamp(source)
    try:
        yield
    finally:
        if stamp(source) != before:
            raise RecommenderError(CHANGED)


def find_sources(arguments: Iterable[str | Path], *, without: Iterable[str | Path | None] = ()) -> list[Path]:
    """Every file that the arguments name, once, sorted by path.

    Folders and globs never give a warehouse's own files or an export's, nor the files or folders in `without`.
    """
    others = {Path(other).expanduser().resolve() for other in without if other is not None}
    found: dict[Path, Path] = {}
    paths = [Path(argument).expanduser() for argument in arguments]
    # A shell turns data/* into a list of names, the README and the file of items among them.
    skipped = {one for one in paths if one.is_file() and (_is_clutter(PurePath(one.name)) or one.resolve() in others)}
    for path in [path for path in paths if path not in skipped] or paths:
        if not path.is_dir() and split_member(path)[0].exists():
            files = [named_file(path)]
        else:
            files = [file for top in _matches(path, others) for file in _files_in(top, others)]
        if not files and (len(paths) == 1 or not _is_warehouses(path / "runs")):
            raise _nothing_at(path)
        for file in files:
            found.setdefault(file.resolve(), file)
    return [found[real] for real in sorted(found)]


def named_file(argument: str | Path) -> Path:
    """The one file that an option such as --items names."""
    path = Path(argument).expanduser()
    file = split_member(path)[0]
    if not file.exists():
        raise _nothing_at(path)
    if not file.is_file():
        raise RecommenderError(f"{path} is not an ordinary file. Name a file on disk, not a folder or a pipe.")
    return path


def _matches(pattern: Path, others: set[Path]) -> Iterator[Path]:
    if pattern.is_dir():
        yield pattern
        return
    n_fixed = len(list(takewhile(lambda part: glob.escape(part) == part, pattern.parts)))
    for match in map(Path, glob.glob(str(pattern), recursive=True)):  # noqa: PTH207  (Path.glob takes no absolute pattern)
        name, lineage = PurePath(match.name), [match, *match.parents][: len(match.parts) - n_fixed]
        is_wanted = not _is_clutter(name) if name.suffix == pattern.suffix else is_data(name)
        if is_wanted and not any(_is_warehouses(one) or one.resolve() in others for one in lineage):
            yield match


def _files_in(path: Path, others: set[Path]) -> Iterator[Path]:
    if path.is_dir():
        others = others | {path.resolve()}  # a link may lead back to it
        for inner in sorted(path.iterdir()):
            if is_data(PurePath(inner.name)) and inner.resolve() not in others and not _is_warehouses(inner):
                yield from _files_in(inner, others)
    elif path.is_file() and EXPORTS_FOLDER not in path.resolve().parts[-3:-2]:
        yield path


def _is_warehouses(path: Path) -> bool:
    """Whether a path is one of a warehouse's own folders or records. Ratings may lie beside them."""
    return path.name in WAREHOUSE_ENTRIES and all((path.parent / name).is_dir() for name in ("runs", "history"))


def _nothing_at(path: Path) -> RecommenderError:
    if path.is_dir():
        return RecommenderError(f"There are no ratings in {path}: the folder holds no data files.")
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    hints = (f" Did you mean {path.parent / name}?" for name in get_close_matches(path.name, beside, n=1, cutoff=0.8))
    return RecommenderError(f"No file matches {path}.{''.join(hints)}")
