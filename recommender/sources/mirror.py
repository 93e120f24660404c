"""The tables of store.duckdb: the reading and the tidy rows of each source, kept by the hash of its content.

The store only saves time. One that is damaged, or was made under other options, is thrown away and made again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from recommender.dataset.tidy_rows import TIME
from recommender.errors import RecommenderError
from recommender.sources.engine import connect
from recommender.sources.part import ID, NO_PAIRS, NO_REJECTS, REJECTED, Findings, Part, coded
from recommender.sources.reading import Reading
from recommender.sql import statement

Result = TypeVar("Result")
_READINGS = TypeAdapter(list[Reading])
_ROW_TABLES = {"tidy_rows": ("user_id", "item_id", "rating", "occurred_at"), "details": ("position", "event", "title")}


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
        # Or it would keep a copy of every row that passes. Each thread needs its share of the memory.
        self._connection.execute("set memory_limit = '192MB'; set threads = 2")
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
        self._insert("hashes", pa.table({"stamp": [*hashes], "sha256": [*hashes.values()]}))
        self._connection.commit()

    def readings(self, keys: set[str]) -> dict[str, list[Reading]]:
        """Forgets those of every other source."""

        def keep_only() -> list[tuple[str, str]]:
            self._connection.execute("delete from readings where key not in (select unnest(?::varchar[]))", [[*keys]])
            return self._connection.sql("from readings").fetchall()

        return {key: _READINGS.validate_json(readings) for key, readings in self._or_afresh(keep_only)}

    def parts(self, keys: set[str]) -> dict[str, Part]:
        """Forgets every other part."""
        return self._or_afresh(lambda: self._parts(keys))

    def _parts(self, keys: set[str]) -> dict[str, Part]:
        listed = self._connection.sql("from parts").fetchall()
        if stale := [part_id for key, part_id, _, _ in listed if key not in keys]:
            self._connection.begin()
            for name in ("parts", "texts", "rejected_rows", "seen_pairs", *_ROW_TABLES):
                self._connection.execute(f"delete from {name} where part_id in (select unnest(?))", [stale])
            self._connection.commit()
        listed = [row for row in listed if row[0] in keys]
        in_use = {column for _, _, columns, _ in listed for column in columns}
        tables = [self._by_part(name, [one for one in own if one in in_use]) for name, own in _ROW_TABLES.items()]
        texts, rejected = self._by_part("texts", ["name", "text"]), self._by_part("rejected_rows", REJECTED.names)
        seen = self._by_part("seen_pairs", NO_PAIRS.column_names)
        found = {}
        for key, part_id, names, findings in listed:
            found[key] = Part(
                rejected=rejected.get(part_id, NO_REJECTS),
                findings=Findings.model_validate_json(findings),
                seen=seen.get(part_id, NO_PAIRS),
            )
            if part_id in texts:
                columns = {
                    name: rows[part_id][name]
                    for rows in tables
                    if part_id in rows
                    for name in rows[part_id].column_names
                }
                found[key].rows = pa.table({name: _decoded(name, columns[name], texts[part_id]) for name in names})
        return found

    def add(self, readings: dict[str, list[Reading]], parts: dict[str, Part]) -> None:
        """Stores all of them or, if interrupted, none."""
        [(last_id,)] = self._connection.sql("select coalesce(max(part_id), 0) from parts").fetchall()
        tables = defaultdict[str, list[pa.Table]](list)
        for key, found in readings.items():
            tables["readings"].append(pa.table({"key": [key], "readings": [_READINGS.dump_json(found).decode()]}))
        for part_id, (key, part) in enumerate(parts.items(), start=last_id + 1):
            listing = {"key": [key], "columns": [part.rows.column_names], "findings": [part.findings.model_dump_json()]}
            plain = {"parts": pa.table(listing), "rejected_rows": part.rejected, "seen_pairs": part.seen}
            for name, table in (*plain.items(), *_encoded(part.rows)):
                if len(table):
                    tables[name].append(table.add_column(0, "part_id", _constant(part_id, len(table))))
        self._connection.begin()
        for name, pieces in tables.items():
            whole = pa.concat_tables(pieces, promote_options="default")
            self._insert(name, whole.combine_chunks() if len(whole) < 1000 * len(pieces) else whole)
        self._connection.commit()

    def _insert(self, name: str, table: pa.Table) -> None:
        self._connection.register("incoming", table)
        self._connection.execute(f"insert into {name} by name from incoming")
        self._connection.unregister("incoming")

    def _by_part(self, name: str, columns: list[str]) -> dict[int, pa.Table]:
        """A table cut into its parts. DuckDB gives a plain scan in the order of insertion."""
        if not columns:
            return {}
        table = self._connection.sql(f"select {', '.join(columns)} from {name}").to_arrow_table()
        sizes = self._connection.sql(f"select part_id, count(*) from {name} group by all order by all").fetchall()
        starts = accumulate((size for _, size in sizes), initial=0)
        return {part_id: table.slice(start, size) for (part_id, size), start in zip(sizes, starts, strict=False)}


def _constant(value: int, length: int) -> pa.ChunkedArray:
    """One value many times over, in little memory."""
    piece = pa.array(np.full(min(length, 2**20), value, np.int32))
    return pa.chunked_array([piece] * (length // len(piece)) + [piece.slice(0, length % len(piece))])


def _encoded(rows: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    for position, name in enumerate(rows.column_names):
        if rows[name].type == ID and len(rows):
            texts = rows[name].chunk(0).dictionary
            yield "texts", pa.table({"name": pa.repeat(name, len(texts)), "text": texts})
            rows = rows.set_column(position, name, pa.chunked_array([chunk.indices for chunk in rows[name].chunks]))
    for name, own in _ROW_TABLES.items():
        if present := [column for column in own if column in rows.column_names]:
            yield name, rows.select(present)


def _decoded(name: str, column: pa.ChunkedArray, texts: pa.Table) -> pa.ChunkedArray:
    if column.type == pa.int32():
        return coded(column.chunks, texts["text"].filter(pc.equal(texts["name"], name)).combine_chunks())
    return column.cast(TIME) if name == "occurred_at" else column
