"""Turns files, folders and globs into the list of files to read."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import NamedTuple

from recommender.errors import RecommenderError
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


def members_taken(source: Path, others: Iterable[Path]) -> list[str]:
    """The members of an archive that are named on their own, as by --test data.zip/test.csv, and so are not sources."""
    inside = [split_member(other) for other in others]
    return sorted(member for file, member in inside if member and file.resolve() == source.resolve())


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
    wanted = [
        path
        for path in paths
        if not path.is_file() or not (_is_clutter(PurePath(path.name)) or path.resolve() in others)
    ]
    for path in wanted or paths:
        if not path.is_dir() and split_member(path)[0].exists():
            files = [named_file(path)]
        else:
            files = [file for file in _matches(path) if not others or others.isdisjoint(_lineage(file, path))]
            files = [file for file in files if EXPORTS_FOLDER not in file.resolve().parts[-3:-2]]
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


def _lineage(file: Path, argument: Path) -> list[Path]:
    """A file and the folders that hold it, as far up as the argument that found it."""
    real, top = file.resolve(), argument.resolve()
    return [real, *(folder for folder in real.parents if not top.is_relative_to(folder))]


def _matches(pattern: Path) -> Iterator[Path]:
    if pattern.is_dir():
        yield from _walk(pattern)
        return
    for match in map(Path, glob.glob(str(pattern), recursive=True)):  # noqa: PTH207  (Path.glob takes no absolute pattern)
        name = PurePath(match.name)
        is_wanted = not _is_clutter(name) if name.suffix == pattern.suffix else is_data(name)
        if is_wanted and not any(
            map(_is_warehouses, [match, *match.parents][: len(match.parts) - _fixed_parts(pattern)])
        ):
            yield from _walk(match) if match.is_dir() else filter(Path.is_file, [match])


def _fixed_parts(pattern: Path) -> int:
    return next(position for position, part in enumerate(pattern.parts) if glob.escape(part) != part)


def _walk(top: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error  # a folder that cannot be listed must not pass for an empty one

    seen: set[Path] = set()
    for name, folders, files in os.walk(top, onerror=fail, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen or (folder != top and _is_warehouses(folder)):
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted(inner for inner in folders if is_data(PurePath(inner)))
        yield from (folder / file for file in files if is_data(PurePath(file)) and (folder / file).is_file())


def _is_warehouses(path: Path) -> bool:
    """Whether a path is one of a warehouse's own folders. Ratings may lie beside them."""
    if path.name not in ("runs", "history", "current"):
        return False
    return (path.parent / "runs").is_dir() and (path.parent / "history").is_dir()


def _nothing_at(path: Path) -> RecommenderError:
    if path.is_dir():
        return RecommenderError(f"There are no ratings in {path}: the folder holds no data files.")
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    nearest = get_close_matches(path.name, beside, n=1, cutoff=0.8)
    return RecommenderError(
        f"No file matches {path}." + (f" Did you mean {path.parent / nearest[0]}?" if nearest else "")
    )
