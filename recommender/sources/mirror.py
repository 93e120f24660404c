"""store.duckdb: the reading and the tidy rows of each source, kept by the hash of its content.

The store only saves time. One that is damaged, or was made under other options, is thrown away and made again.
"""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.engine import connect
from recommender.sources.formats import reading_from
from recommender.sources.sources import Stamp, split_member, stamp
from recommender.sql import statement

_CLOCK_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000  # some file systems count in seconds, or in twos


class Seen(NamedTuple):
    sha256: str
    stamp: Stamp


@contextmanager
def open_mirror(path: Path) -> Iterator["Mirror"]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Mirror(path)) as mirror:
            yield mirror
    except duckdb.Error as error:
        raise RecommenderError(f"{path} cannot be used: {error}") from None


class Mirror:
    """Small values as JSON in `memos`, and the rows of numbered parts in tables that they share."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.memos: dict[str, Any] = {}
        with self._or_afresh():
            self._open()

    def _open(self) -> None:
        self.database = connect(str(self._path.absolute()))
        self.database.execute(statement("staging/open_store"))
        self.memos = {key: json.loads(value) for _, key, value in self.database.sql("from memos").fetchall()}

    def close(self) -> None:
        if hasattr(self, "database"):
            self.database.close()

    def clear(self) -> None:
        """Deletes the file, as deleted rows would stay on disk."""
        self.close()
        for file in (self._path.with_name(f"{self._path.name}.wal"), self._path):
            file.unlink(missing_ok=True)
        self._open()

    @contextmanager
    def _or_afresh(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            if "Could not set lock" in str(error):
                raise
            self.clear()

    def part(self, number: int, names: Iterable[str]) -> list[pa.Table] | None:
        """Its rows in these tables, which a plain scan gives in order. None if the store proves damaged."""
        with self._or_afresh():
            queries = (f"select * exclude part from {name} where part = {number}" for name in names)
            return [self.database.sql(query).to_arrow_table() for query in queries]
        return None

    def save(self, memos: dict[str, Any], parts: dict[int, dict[str, pa.Table]], stale: Sequence[int] = ()) -> None:
        """Replaces the memos, adds some parts and deletes others: all of that or, if interrupted, none."""
        if memos == self.memos:
            return
        database = self.database.begin()
        for (name,) in database.sql("show tables").fetchall() if stale else []:
            database.execute(f"delete from {name} where part in (select unnest(?))", [stale])
        listed = pa.table({"key": [*memos], "value": [*map(json.dumps, memos.values())]})
        database.execute("delete from memos")
        for number, tables in (parts | {0: {"memos": listed}}).items():
            for name, table in tables.items():
                rows = f"select {number} as part, * from incoming"
                database.register("incoming", table)
                database.execute(f"create table if not exists {name} as {rows} limit 0; insert into {name} {rows}")
        database.unregister("incoming").commit()
        self.memos = memos

    def hashed(self, paths: Iterable[Path]) -> dict[Path, Seen]:
        """A file is read only if its stamp is not the one that it had when it was last hashed."""
        hashes = {name: one for name, one in self.memos.get("hashes", {}).items() if Path(name).is_file()}
        seen = {}
        for path in paths:
            file = split_member(path)[0].absolute()
            with reading_from(path):
                before = stamp(file)
                tick = _CLOCK_TICK_NS if before.changed_ns % 10**9 else _COARSE_TICK_NS
                is_settled = time.time_ns() - before.changed_ns > tick  # or it could change again and keep its stamp
                sha256, *last = hashes.get(str(file), [""])
                if last != list(before):
                    with file.open("rb") as content:
                        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
            seen[path] = Seen(sha256, before)
            hashes |= {str(file): [sha256, *before]} if is_settled else {}
        self.save(self.memos | {"hashes": hashes}, {})
        return seen
