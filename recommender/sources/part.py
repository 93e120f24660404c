"""The tidy rows of one table, with what was rejected or skipped."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Mask, Offsets
from recommender.sources.dropping import Dropped
from recommender.sources.grid import Chunk
from recommender.sources.text import legible

ID = pa.dictionary(pa.int32(), pa.string())
REJECTED = pa.schema({"line": pa.int64(), "reason": pa.string(), "text": pa.string(), "user_id": pa.string()})
MOST_REJECTED = 0.01
NOT_A_NUMBER, OFF_SCALE = "the rating is not a number", "the rating is off the scale"
NOT_A_TIME, UNDECODABLE = "the time is unreadable", "an id has bytes that are not text in the file's encoding"
_ADVICE = {
    NOT_A_NUMBER: "If such a value means 'not rated', pass it as --missing; if the column is wrong, see --rating-col.",
    OFF_SCALE: "If such a value means 'not rated', pass it as --missing; otherwise widen --scale.",
    NOT_A_TIME: "Give the --time-format, or leave the times out with --time-col none.",
    UNDECODABLE: "Name its --encoding or, if it was cut short or joined from several, save it again.",
}
_LONGEST_TEXT = 1000


class Findings(BaseModel):
    """What came to light only when the whole table was read."""

    skipped: dict[str, int] = {}  # rows that are fine but of no use, by why
    notes: list[str] = []
    encoding: str | None = None
    out_of: set[float] = set()
    disowned: set[float] = set()


class Part(NamedTuple):
    # user_id, item_id and perhaps rating, occurred_at, position, event and title. A rating of NaN is only "seen".
    rows: pa.Table = pa.schema({"user_id": ID, "item_id": ID}).empty_table()
    rejected: pa.Table = REJECTED.empty_table()
    findings: Findings = Findings()

    def without(self, users: Dropped) -> "Part":
        """With no trace of these users."""
        if not users:
            return self
        return Part(compacted(rows_without(self.rows, users)), rejected_without(self.rejected, users), self.findings)


def rows_without(rows: pa.Table, users: Dropped) -> pa.Table:
    ids = (chunk.dictionary_encode() for chunk in rows["user_id"].chunks)
    is_dropped = pa.chunked_array([users.among(one.dictionary).take(one.indices) for one in ids], pa.bool_())
    return rows.filter(pc.invert(is_dropped))


def rejected_without(rejected: pa.Table, users: Dropped) -> pa.Table:
    """The rejected rows of everyone else. In a malformed line the user may stand in any field, or span several."""

    def is_others(user: str | None, text: str) -> bool:
        fields = (piece.strip() for gap in ('"', r'[,;|\t"]|::', r'[,;|\s":]') for piece in re.split(gap, text))
        return not users.among(pa.array(fields if user is None else [user, user.removesuffix(".0")])).true_count

    is_kept = map(is_others, rejected["user_id"].to_pylist(), rejected["text"].to_pylist())
    return rejected.filter(pa.array(is_kept, pa.bool_()))


def compacted(rows: pa.Table) -> pa.Table:
    """The same rows with one chunk for each column of text, whose dictionary holds only what is in use."""
    if not len(rows):
        return rows.schema.empty_table()
    for position in [position for position, kind in enumerate(rows.schema.types) if kind == ID]:
        column = rows[position].combine_chunks()
        ids, codes, is_used = column.dictionary, column.indices, np.zeros(len(column.dictionary), bool)
        is_used[codes.drop_null().to_numpy()] = True
        if not is_used.all():
            ids, codes = ids.filter(is_used), pa.array(np.cumsum(is_used) - 1, pa.int32()).take(codes)
        rows = rows.set_column(position, rows.field(position), pa.DictionaryArray.from_arrays(codes, ids, safe=False))
    return rows


def respelled(rows: pa.Table, name: str, spell: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Compacted rows, with the ids of one column changed."""
    ids = [pa.DictionaryArray.from_arrays(one.indices, spell(one.dictionary), safe=False) for one in rows[name].chunks]
    return rows.set_column(rows.column_names.index(name), name, pa.chunked_array(ids, ID))


def rejects(chunk: Chunk, faults: dict[str, Mask], rows: Offsets, users: pa.Array | None = None) -> pa.Table:
    """Some rows of a chunk, each with the first of its faults. A malformed row's user is not known."""
    if not len(rows):
        return REJECTED.empty_table()
    reasons = pa.array(list(faults)).take(np.argmax([mask[rows] for mask in faults.values()], axis=0))
    text = pc.utf8_slice_codeunits(legible(chunk.text(rows)), 0, _LONGEST_TEXT)
    known = pa.nulls(len(rows)) if users is None else users.take(pa.array(rows, mask=chunk.is_malformed()[rows]))
    return pa.table([chunk.lines[rows], reasons, text, known.cast(pa.string())], schema=REJECTED)


def check_rejected(rejected: pa.Table, n_rows: int, unit: str = "rows", allowed: float = MOST_REJECTED) -> None:
    """Stops at a file with too many bad rows: those that look right may well be wrong too."""
    if len(rejected) > allowed * n_rows:
        first = rejected.slice(0, 3).to_pylist()
        lines = [f"  line {row['line']}: {row['reason']}: {row['text'][:200]}" for row in first]
        advice = [_ADVICE[reason] for reason in dict.fromkeys(row["reason"] for row in first) if reason in _ADVICE]
        limit = f", which is more than {allowed:.0%}" if allowed else ""
        count = f"{len(rejected):,} of {n_rows:,} {unit} cannot be read{limit}:"
        raise RecommenderError("\n".join([count, *lines, *advice]))


def sound_rows(chunk: Chunk, is_real: Mask) -> tuple[Chunk, pa.Table]:
    """A chunk's real rows that are well formed, and the others as rejected rows."""
    is_sound = is_real & ~chunk.is_malformed()
    rows = Chunk([column.filter(is_sound) for column in chunk.columns], chunk.lines[is_sound])
    return rows, rejects(chunk, chunk.faults, np.flatnonzero(is_real & ~is_sound))
