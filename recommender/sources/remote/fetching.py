"""Turns URLs, queries and standard input into local files, and the names of those files back again."""

import glob
import hashlib
import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.sources.remote.arguments import Request
from recommender.sources.remote.copies import COPIES_FOLDER, LEDGER_FILE, Ledger, clear_copies
from recommender.sources.remote.objects import Object, Objects
from recommender.sources.remote.queries import save_query, sort_rows
from recommender.sources.remote.retrying import retried
from recommender.sources.remote.scratch import cleared_afterwards
from recommender.sources.remote.urls import DATABASES, STANDARD_INPUT, Url, is_remote

log = logging.getLogger("recommender")

_DOWNLOADS_AT_ONCE = 8
_LONGEST_NAME = 200
# A URL that was signed again still names the same object.
_SIGNING = re.compile(r"(x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid|googleaccessid|sig|s[et])=", re.I)


def in_fixed_order(events: Events, sources: Iterable[Request], warn: Callable[[str], None] = log.warning) -> Events:
    """Where rows come in any order, the last must not win."""
    if not all(source.is_unordered for source in sources):
        return events
    if (fixed := events.lowest_last()) is not events:
        warn(
            "Some users gave an item several ratings, and nothing tells which is the latest, so the lowest counts. "
            "Select the time in the query, or add `order by`."
        )
    return fixed


@dataclass
class Fetched:
    """Local stand-ins for what was asked for."""

    places: dict[Request, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)  # what to call a local path, or the start of one
    hashes: dict[str, str] = field(default_factory=dict)  # by path, where the file's own would depend on row order

    def local(self, request: Request) -> Any:
        """The file, folder or glob to read. What was local all along comes back as it is."""
        return self.places[request] if is_remote(request.argument) else request.argument

    def locals(self, requests: Iterable[Request]) -> list[Any]:
        return list(map(self.local, requests))

    def __or__(self, other: "Fetched") -> "Fetched":
        return Fetched(self.places | other.places, self.names | other.names, self.hashes | other.hashes)

    def named(self, text: str) -> str:
        for path in sorted(self.names, key=len, reverse=True):
            text = text.replace(path, self.names[path])
        return text

    def named_table(self, table: pa.Table) -> pa.Table:
        """`sources` or `rejected_rows`, as they are published."""
        if not self.names or not len(table):
            return table
        paths = table["path"].cast(pa.string()).combine_chunks().dictionary_encode()
        if "sha256" in table.column_names:
            hashes = list(map(self.hashes.get, paths.to_pylist(), table["sha256"].to_pylist()))
            table = table.set_column(table.column_names.index("sha256"), "sha256", pa.array(hashes, pa.string()))
        names = pa.array(map(self.named, paths.dictionary.to_pylist()), pa.string())
        return table.set_column(table.column_names.index("path"), "path", names.take(paths.indices))

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Around the readers, whose errors and log lines then name the URLs."""

        def rename(record: logging.LogRecord) -> bool:
            record.msg, record.args = self.named(record.getMessage()), ()
            return True

        log.addFilter(rename)
        try:
            yield
        except RecommenderError as error:
            error.args = (self.named(str(error)),)
            raise
        finally:
            log.removeFilter(rename)


def fetch(requests: Iterable[Request], scratch: Path, warehouse: Path | None = None, keep: bool = False) -> Fetched:
    """Fetch into `scratch`, which the caller clears. A warehouse dates what has no date, and may `keep` the objects."""
    remote = list(dict.fromkeys(request for request in requests if is_remote(request.argument)))
    if warehouse and not (keep and remote):
        clear_copies(warehouse)
    if not remote:
        return Fetched()
    scratch.mkdir(parents=True, exist_ok=True)
    copies = (warehouse if warehouse and keep else scratch) / COPIES_FOLDER
    return _Fetch(scratch, copies, Ledger(warehouse and warehouse / LEDGER_FILE)).of(remote)


@contextmanager
def fetched_for_now(requests: Sequence[Request]) -> Iterator[Fetched]:
    """For reading without a warehouse. Nothing outlives the block."""
    if not any(is_remote(request.argument) for request in requests):
        yield Fetched()
        return
    with cleared_afterwards(Path(tempfile.mkdtemp(prefix="recommender-")).resolve()) as scratch:
        fetched = fetch(requests, scratch)
        with fetched.naming():
            yield fetched


class _Fetch:
    def __init__(self, scratch: Path, copies: Path, ledger: Ledger) -> None:
        self.scratch, self.copies, self.ledger = scratch, copies, ledger
        self.result = Fetched()
        self.downloads: dict[Path, tuple[Objects, Object]] = {}
        self.keys: list[str] = []

    def of(self, requests: list[Request]) -> Fetched:
        for request in requests:
            if request.argument == STANDARD_INPUT:
                place = self._standard_input()
            elif (url := Url.parse(request.argument)).scheme in DATABASES:
                place = self._query(url, request.query or "", sort=request.is_listing and request.is_unordered)
            else:
                place = self._list(url)
            self.result.places[request] = place
        self._remove_other_copies()
        pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
        try:
            list(pool.map(self._download, self.downloads))
        finally:
            pool.shutdown(cancel_futures=True)
            self.ledger.save(self.keys)
        return self.result

    def _standard_input(self) -> str:
        if sys.stdin is None or sys.stdin.isatty():
            raise RecommenderError("- stands for standard input, and nothing is piped in.")
        file = self.scratch / "standard-input"
        with file.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        self.result.names[str(file)] = "standard input"
        return str(file)

    def _query(self, url: Url, query: str, sort: bool) -> str:
        key = f"query-{_digest(f'{url} {query}')}"
        file = self.scratch / f"{key}.parquet"
        log.info("Querying %s", url)
        self.result.hashes[str(file)] = version = retried(lambda: save_query(url, query, file))
        if sort:
            sort_rows(file)
        self.ledger.enter(key, version, file)
        self.keys.append(key)
        self.result.names |= {str(file): str(url), f"{file}: Parquet": f"{url}: a query"}
        return str(file)

    def _list(self, url: Url) -> str:
        """Copies lie as their objects do, so that the readers treat a remote folder or glob as they do a local one."""
        objects = Objects(url)
        options = "&".join(pair for pair in url.options.split("&") if not _SIGNING.match(pair))
        top = self.copies / f"{url.scheme}-{_digest(f'{url.host} {url.user if objects.is_web else None} {options}')}"
        self.result.names[str(top)] = objects.name("")
        for found in objects.found:
            copy = top / _safe(found.path)
            self.downloads[copy] = objects, found
            self.keys.append(self._key(copy))
            if copy.as_posix() != f"{top.as_posix()}{found.path}":
                self.result.names[str(copy)] = objects.name(found.path)
        if objects.is_one_file:
            return f"{top / _safe(objects.found[0].path)}{url.path[len(objects.found[0].path) :]}"
        below = url.path.strip("/") and _safe(url.path.rstrip("/"))
        return str(Path(glob.escape(str(top)) if glob.has_magic(below) else top, below))

    def _remove_other_copies(self) -> None:
        for path in sorted(self.copies.rglob("*"), reverse=True):
            if not path.is_dir() and path not in self.downloads:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()

    def _download(self, copy: Path) -> None:
        objects, found = self.downloads[copy]
        key = self._key(copy)
        if not self.ledger.holds(key, found.version, copy):
            draft = self.scratch / f"{key}.part"
            found = objects.download(found, draft)
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(copy)
        self.ledger.enter(key, found.version or _sha256(copy), copy, found.modified)

    def _key(self, copy: Path) -> str:
        return _digest(copy.relative_to(self.copies).as_posix())


def _safe(path: str) -> str:
    """An object's path, fit to be a file's: it cannot climb out of its folder, or be too long."""
    return "/".join(
        f"object-{_digest(part)}" if part in ("", ".", "..") or len(part.encode()) > _LONGEST_NAME else part
        for part in path.removeprefix("/").split("/")
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
