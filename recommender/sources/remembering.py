"""Gathers by way of the store, so that only the files that are new or have changed are read."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.tidy_rows import TIME
from recommender.sources.dropping import Dropped
from recommender.sources.gathering import Gatherer, Piece
from recommender.sources.mirror import Mirror, Seen
from recommender.sources.options import ReadOptions
from recommender.sources.part import ID, REJECTED, Findings, Part
from recommender.sources.reading import Reading
from recommender.sources.sources import split_member
from recommender.wording import visible

_WORTH_ANNOUNCING = 50 * 2**20


class Remembering(Gatherer):
    def __init__(self, mirror: Mirror, seen: dict[Path, Seen], options: ReadOptions, dropped: Dropped) -> None:
        super().__init__(options, dropped=dropped)
        # All that a file's rows depend on beside its content, down to the code that reads it.
        code = [file.read_text("utf-8") for file in sorted(Path(__file__).parent.rglob("*.py"))]
        signature = _digest(options.model_dump(), dropped.key, code)
        self._mirror, self._seen = mirror, seen
        self._memos: dict[str, Any] = {"signature": signature, "hashes": mirror.memos["hashes"]}
        self._parts: dict[str, Part] = {}
        if mirror.memos.get("signature") != signature:
            mirror.clear()

    def _key(self, path: str, *more: object) -> str:
        name = path if getattr(self.options, "files", None) else split_member(Path(path))[1]
        return _digest(self._seen[Path(path)].sha256, name, *more)

    def readings(self, path: str) -> list[Reading]:
        if (key := self._key(path)) in self._mirror.memos:
            readings = list(map(Reading.model_validate, self._mirror.memos[key]))
        else:
            if self._seen[Path(path)].stamp.size > _WORTH_ANNOUNCING:
                logging.getLogger("recommender").info("Reading %s", visible(path))
            readings = super().readings(path)
        # What is wrong with a table that was left out may quote its rows, and so a user who is to be dropped.
        if not any(one.problem for one in readings):
            self._memos[key] = [one.model_dump(mode="json") for one in readings]
        return readings

    def part(self, piece: Piece) -> Part:
        key = f"part_{self._key(piece.path, piece.reading.model_dump(), piece.prefix)}"
        if (memo := self._mirror.memos.get(key)) and (tables := self._mirror.part(memo["number"], memo["tables"])):
            self._parts[key] = _decoded(Findings.model_validate_json(memo["findings"]), *tables)
        elif key not in self._parts:
            self._parts[key] = super().part(piece)
        return self._parts[key]

    def save(self) -> None:
        """The store then holds what this run used, and nothing else."""
        stored = {key: memo for key, memo in self._mirror.memos.items() if key.startswith("part_")}
        stale = [memo["number"] for key, memo in stored.items() if key not in self._parts]
        first, new = 1 + max((memo["number"] for memo in stored.values()), default=0), {}
        for number, (key, part) in enumerate(self._parts.items(), first):
            if key not in stored:
                new[number] = _encoded(part)
                stored[key] = {"number": number, "tables": [*new[number]], "findings": part.findings.model_dump_json()}
            self._memos[key] = stored[key]
        self._parts.clear()
        self._mirror.save(self._memos, new, stale)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def _encoded(part: Part) -> dict[str, pa.Table]:
    """A column of text is stored as its distinct values, in `texts`, and each row's place among them."""
    rows, texts = dict(zip(part.rows.column_names, part.rows.columns, strict=True)), []
    for name in [name for name in rows if rows[name].type == ID]:
        ids, rows[name] = rows[name].chunk(0).dictionary, rows[name].chunk(0).indices
        texts.append(pa.table({"name": pa.repeat(name, len(ids)), "text": ids}))
    rejected = {"rejected": part.rejected} if len(part.rejected) else {}
    return {"_".join(["rows", *rows]): pa.table(rows), "texts": pa.concat_tables(texts), **rejected}


def _decoded(findings: Findings, rows: pa.Table, texts: pa.Table, *rejected: pa.Table) -> Part:
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for name, column in columns.items():
        if column.type == pa.int32():
            ids = texts["text"].filter(pc.equal(texts["name"], name)).combine_chunks()
            columns[name] = pa.DictionaryArray.from_arrays(column.combine_chunks(), ids, safe=False)
        elif name == "occurred_at":
            columns[name] = column.cast(TIME)
    return Part(pa.table(columns), rejected[0] if rejected else REJECTED.empty_table(), findings)
