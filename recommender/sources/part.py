"""The tidy rows of one table, with what was rejected or skipped."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.grid import Chunk, Mask, Positions, matches
from recommender.sources.options import ReadOptions
from recommender.sources.sources import printable
from recommender.sources.text import BROKEN, legible

ID = pa.dictionary(pa.int32(), pa.string())
NO_ROWS = pa.schema({"user_id": ID, "item_id": ID}).empty_table()
NO_PAIRS = pa.schema({"user_id": pa.string(), "item_id": pa.string()}).empty_table()
REJECTED = pa.schema({"line": pa.int64(), "reason": pa.string(), "text": pa.string(), "user_id": pa.string()})
NO_REJECTS = REJECTED.empty_table()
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


@dataclass
class Part:
    # user_id, item_id and perhaps rating, occurred_at, position, event and title
    rows: pa.Table = field(default_factory=lambda: NO_ROWS)
    rejected: pa.Table = field(default_factory=lambda: NO_REJECTS)
    findings: Findings = field(default_factory=Findings)
    seen: pa.Table = field(default_factory=lambda: NO_PAIRS)  # the unrated rows, under --unrated-is-seen

    def without(self, users: Dropped) -> "Part":
        """With no trace of these users."""
        chunks = self.rows["user_id"].chunks
        kept = [pc.invert(users.among(chunk.dictionary)).take(chunk.indices) for chunk in chunks]
        rows = compacted(self.rows.filter(pa.chunked_array(kept, pa.bool_())))
        return replace(
            self, rows=rows, rejected=rejected_without(self.rejected, users), seen=rows_without(self.seen, users)
        )


def rows_without(rows: pa.Table, users: Dropped) -> pa.Table:
    ids = pc.unique(rows["user_id"].cast(pa.string()))
    return rows.filter(pc.invert(pc.is_in(rows["user_id"], ids.filter(users.among(ids)))))


def rejected_without(rejected: pa.Table, users: Dropped) -> pa.Table:
    """The rejected rows of everyone else. In a malformed line the user may stand in any field, or span several."""
    if not len(rejected):
        return rejected
    rows = zip(rejected["user_id"].to_pylist(), rejected["text"].to_pylist(), strict=True)
    suspects = [_possible_fields(text) if user is None else [user, user.removesuffix(".0")] for user, text in rows]
    return rejected.filter([not users.among(pa.array(names, pa.string())).true_count for names in suspects])


def _possible_fields(text: str) -> list[str]:
    return [piece.strip() for gap in ('"', r'[,;|\t"]|::', r'[,;|\s":]') for piece in re.split(gap, text)]


def compacted(rows: pa.Table, all_used: bool = False) -> pa.Table:
    """The same rows with one chunk for each column of text, whose dictionary holds only what is in use."""
    if not len(rows):
        return rows.schema.empty_table()
    for position, name in enumerate(rows.column_names):
        if rows[name].type != ID:
            continue
        chunks = rows[name].unify_dictionaries().chunks
        ids, codes = chunks[0].dictionary, [chunk.indices for chunk in chunks]
        is_used = np.full(len(ids), all_used)
        for piece in [] if all_used else codes:
            is_used[piece.drop_null().to_numpy()] = True
        if not is_used.all():
            renumbered = pa.array(np.cumsum(is_used) - 1, pa.int32())
            ids, codes = ids.filter(is_used), [renumbered.take(piece) for piece in codes]
        rows = rows.set_column(position, name, coded([pa.concat_arrays(codes)], ids))
    return rows


def coded(codes: Iterable[pa.Array], ids: pa.Array) -> pa.ChunkedArray:
    return pa.chunked_array([pa.DictionaryArray.from_arrays(piece, ids, safe=False) for piece in codes], ID)


def respelled(rows: pa.Table, name: str, spell: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Compacted rows, with the ids of one column changed."""
    if not len(rows):
        return rows
    ids = coded((chunk.indices for chunk in rows[name].chunks), spell(rows[name].chunk(0).dictionary))
    return rows.set_column(rows.column_names.index(name), name, ids)


def first_reasons(faults: dict[str, Mask], rows: Positions) -> pa.Array:
    return pa.array(list(faults)).take(np.argmax([mask[rows] for mask in faults.values()], axis=0))


def sound_rows(chunk: Chunk, is_real: Mask) -> tuple[Mask, pa.Table]:
    """Which of a chunk's real rows are well formed, and the others as rejected rows."""
    if not len(bad := np.flatnonzero(is_real & chunk.is_malformed())):
        return is_real, NO_REJECTS
    rejected = rejected_rows(chunk.lines[bad], first_reasons(chunk.faults, bad), chunk.text(bad), pa.nulls(len(bad)))
    return is_real & ~chunk.is_malformed(), rejected


def id_faults(*columns: pa.Array) -> dict[str, Mask]:
    return {UNDECODABLE: np.any([matches(ids, BROKEN, BROKEN) for ids in columns], axis=0)}


def rating_faults(values: npt.NDArray[np.float64], options: ReadOptions) -> dict[str, Mask]:
    faults = {NOT_A_NUMBER: np.isinf(values)}
    if options.scale:
        faults[OFF_SCALE] = (values < options.scale[0]) | (values > options.scale[1])
    return faults


def rejected_rows(lines: npt.ArrayLike, reasons: Sequence[str], text: pa.Array, users: pa.Array) -> pa.Table:
    columns = [lines, reasons, pc.utf8_slice_codeunits(legible(text), 0, _LONGEST_TEXT), users.cast(pa.string())]
    return pa.table(columns, schema=REJECTED)


def with_path(rejected: pa.Table, path: str) -> pa.Table:
    """Rejected rows as they are published: path, line, reason and text."""
    return rejected.select(range(3)).add_column(0, "path", pa.repeat(printable(path), len(rejected)))


def check_rejected(rejected: pa.Table, n_rows: int, unit: str = "rows", allowed: float = MOST_REJECTED) -> None:
    """Stops at a file with too many bad rows: those that look right may well be wrong too."""
    if len(rejected) > allowed * n_rows:
        first = rejected.slice(0, 3).to_pylist()
        lines = [f"  line {row['line']}: {row['reason']}: {row['text'][:200]}" for row in first]
        advice = [_ADVICE[reason] for reason in dict.fromkeys(row["reason"] for row in first) if reason in _ADVICE]
        limit = f", which is more than {allowed:.0%}" if allowed else ""
        count = f"{len(rejected):,} of {n_rows:,} {unit} cannot be read{limit}:"
        raise RecommenderError("\n".join([count, *lines, *advice]))


def is_absent(ids: pa.Array) -> Mask:
    return np.array(ids.is_null()) if ids.null_count else np.zeros(len(ids), bool)
