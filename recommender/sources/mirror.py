"""The tables of store.duckdb: the tidy rows of each source, kept by the hash of its content.

The store only saves time. One that is damaged, or was made under other options, is thrown away and made again.
"""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import duckdb
import numpy as np
import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.engine import connect
from recommender.sources.frames import TIME
from recommender.sources.part import REJECTED, ROWS, Facts, Part, coded
from recommender.sql import statement

Result = TypeVar("Result")
_DATA_TABLES = ("tidy_rows", "other_times", "ids", "rejected_rows", "parts")


@contextmanager
def open_mirror(path: Path, signature: str | None = None) -> Iterator["Mirror"]:
    """The store at `path`. With a signature, one that has another is deleted first: deleted rows would stay on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Mirror(path, signature)) as mirror:
            yield mirror
    except duckdb.Error as error:
        raise RecommenderError(f"{path} cannot be used: {error}") from None


class Mirror:
    def __init__(self, path: Path, signature: str | None) -> None:
        self._path, self._signature = path, signature
        self._open_files = ExitStack()
        self._or_afresh(self._open)

    def close(self) -> None:
        self._open_files.close()

    def _open(self) -> None:
        self._connection = self._open_files.enter_context(connect(str(self._path.absolute())))
        self._connection.execute("set memory_limit = '512MB'")  # or it would keep a copy of every row that passes
        self._connection.execute(statement("staging/store_tables"))
        stored = self._connection.sql("select signature from settings").fetchall()
        if self._signature and not stored:
            self._insert("settings", pa.table({"signature": [self._signature]}))
        elif self._signature and stored != [(self._signature,)]:
            self._start_again()

    def _start_again(self) -> None:
        self.close()
        for file in (self._path.with_name(f"{self._path.name}.wal"), self._path):
            file.unlink(missing_ok=True)
        self._open()

    def _or_afresh(self, read: Callable[[], Result]) -> Result:
        """What `read` gives, from a new and empty store if this one proves damaged."""
        try:
            return read()
        except duckdb.Error as error:
            if "Could not set lock" in str(error):
                raise
        self._start_again()
        return read()

    def hashes(self) -> dict[str, str]:
        """The hash of each file that has been seen, by its path and its stamp."""
        return dict(self._or_afresh(lambda: self._connection.sql("select stamp, sha256 from hashes").fetchall()))

    def set_hashes(self, hashes: dict[str, str]) -> None:
        self._connection.execute("begin; delete from hashes")
        self._insert(
            "hashes", pa.table([pa.array(part, pa.string()) for part in (hashes, hashes.values())], ["a", "b"])
        )
        self._connection.commit()

    def keep_only(self, keys: Collection[str]) -> dict[str, list[Part]]:
        """Forgets every other source, and gives the parts of those of `keys` that are here."""
        return self._or_afresh(lambda: self._keep_only(keys))

    def _keep_only(self, keys: Collection[str]) -> dict[str, list[Part]]:
        listed = self._connection.sql("select part_id, key, n_columns, facts from parts order by part_id").fetchall()
        if stale := [part_id for part_id, key, _, _ in listed if key not in keys]:
            self._connection.begin()
            for table in _DATA_TABLES:
                self._connection.execute(f"delete from {table} where part_id in (select unnest(?))", [stale])
            self._connection.commit()
        listed = [row for row in listed if row[1] in keys]
        if not listed:
            return {}
        n_columns = min(4, max(row[2] for row in listed))
        rows = self._by_part("tidy_rows", ["user_code", "item_code", *ROWS.names[2:n_columns]])
        ids, rejected = self._by_part("ids", ["is_item", "id"]), self._by_part("rejected_rows", REJECTED.names)
        for part_id, times in self._by_part("other_times", ROWS.names[4:]).items():
            rows[part_id] = rows[part_id].append_column(ROWS.names[4], times[0])
        found: dict[str, list[Part]] = {}
        for part_id, key, n_columns, facts in listed:
            part = Part(Facts(**json.loads(facts)))
            if part_id in rows:
                part.rows = _decoded(rows[part_id].select(range(n_columns)), ids[part_id])
            part.rejected = rejected.get(part_id, part.rejected)
            found.setdefault(key, []).append(part)
        return found

    def add(self, sources: dict[str, list[Part]]) -> None:
        """Stores all of them or, if interrupted, none."""
        if not sources:
            return
        [(last_id,)] = self._connection.sql("select coalesce(max(part_id), 0) from parts").fetchall()
        tables: dict[str, list[pa.Table]] = {name: [] for name in _DATA_TABLES}
        keyed = [(key, part) for key, parts in sources.items() for part in parts]
        for part_id, (key, part) in enumerate(keyed, start=last_id + 1):
            listing = {"key": [key], "n_columns": [part.rows.num_columns], "facts": [json.dumps(asdict(part.facts))]}
            for name, table in (("parts", pa.table(listing)), ("rejected_rows", part.rejected), *_encoded(part.rows)):
                if len(table):
                    tables[name].append(table.add_column(0, "part_id", _constant(part_id, len(table))))
        self._connection.begin()
        for name, pieces in tables.items():
            if pieces:
                whole = pa.concat_tables(pieces, promote_options="default")
                self._insert(name, whole.combine_chunks() if len(whole) < 1000 * len(pieces) else whole, "by name")
        self._connection.commit()

    def _insert(self, name: str, table: pa.Table, matching: str = "by position") -> None:
        self._connection.register("incoming", table)
        self._connection.execute(f"insert into {name} {matching} from incoming")
        self._connection.unregister("incoming")

    def _by_part(self, name: str, columns: list[str]) -> dict[int, pa.Table]:
        """A table cut into its parts. DuckDB gives a plain scan in the order of insertion."""
        table = self._connection.sql(f"select {', '.join(columns)} from {name}").to_arrow_table()
        sizes = self._connection.sql(f"select part_id, count(*) from {name} group by all order by all").fetchall()
        starts = accumulate((size for _, size in sizes), initial=0)
        return {part_id: table.slice(start, size) for (part_id, size), start in zip(sizes, starts, strict=False)}


def _constant(value: int, length: int) -> pa.ChunkedArray:
    """One value many times over, in little memory."""
    piece = pa.array(np.full(min(length, 2**20), value, np.int32))
    return pa.chunked_array([piece] * (length // len(piece)) + [piece.slice(0, length % len(piece))])


def _encoded(rows: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    if len(rows):
        for position, name in enumerate(("user_code", "item_code")):
            chunks = rows[position].chunks
            ids = chunks[0].dictionary
            yield "ids", pa.table({"is_item": np.full(len(ids), position == 1), "id": ids})
            rows = rows.set_column(position, name, pa.chunked_array([chunk.indices for chunk in chunks]))
        yield "tidy_rows", rows.select(rows.column_names[:4])
        if rows.num_columns > 4:
            yield "other_times", rows.select([4])


def _decoded(rows: pa.Table, ids: pa.Table) -> pa.Table:
    n_users = len(ids) - ids["is_item"].combine_chunks().true_count
    users, items = ids["id"][:n_users].combine_chunks(), ids["id"][n_users:].combine_chunks()
    columns = [coded(rows[0].chunks, users), coded(rows[1].chunks, items)]
    return pa.table(
        [*columns, rows[2], *(times.cast(TIME) for times in rows.columns[3:])], ROWS.names[: rows.num_columns]
    )
