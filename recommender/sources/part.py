"""The tidy rows of one table, with what was rejected and how it was read."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.frames import TIME
from recommender.sources.grid import Chunk, Mask, Positions, flags
from recommender.sources.options import ReadOptions
from recommender.sources.sources import printable
from recommender.sources.times import DateOrder

ID = pa.dictionary(pa.int32(), pa.string())
# month_first_at is the other reading of rated_at, kept until some file shows whether the day or the month is first.
ROWS = pa.schema({"user_id": ID, "item_id": ID, "rating": pa.float64(), "rated_at": TIME, "month_first_at": TIME})
REJECTED = pa.schema({"line": pa.int64(), "reason": pa.string(), "text": pa.string(), "user_id": pa.string()})
NO_ROWS, NO_REJECTS = ROWS.empty_table().select(range(3)), REJECTED.empty_table()
MOST_REJECTED = 0.01
NOT_A_NUMBER, OFF_SCALE, NOT_A_TIME = (
    "the rating is not a number",
    "the rating is off the scale",
    "the time is unreadable",
)
_ADVICE = {
    NOT_A_NUMBER: "If such a value means 'not rated', pass it as --missing; if the column is wrong, see --rating-col.",
    OFF_SCALE: "If such a value means 'not rated', pass it as --missing; otherwise widen --scale.",
    NOT_A_TIME: "Give the --time-format, or leave the times out with --ignore-col.",
}
_LONGEST_TEXT = 1000


@dataclass
class Facts:
    """How a table was read. Nothing here depends on where its file is, so it can be stored by content."""

    member: str = ""  # the table's name inside an archive
    reading: str = "empty"
    swap: str = ""  # the options that would swap users and items
    notes: list[str] = field(default_factory=list)
    n_unrated: int = 0
    is_numbered: bool = False  # its users have no ids of their own
    is_left_out: bool = False
    date_order: DateOrder | None = None
    ambiguous_date: str = ""


@dataclass
class Part:
    facts: Facts
    rows: pa.Table = field(default_factory=lambda: NO_ROWS)  # the first three, four or five columns of ROWS
    rejected: pa.Table = field(default_factory=lambda: NO_REJECTS)

    def in_order(self, order: DateOrder) -> "Part":
        """With its ambiguous dates settled."""
        if "month_first_at" not in self.rows.column_names:
            return self
        kept = self.rows.select([0, 1, 2, 3 if order == "day" else 4]).rename_columns(ROWS.names[:4])
        return replace(self, rows=kept)

    def without(self, users: Dropped) -> "Part":
        """With no trace of these users."""
        chunks = self.rows["user_id"].chunks
        kept = [pc.invert(users.among(chunk.dictionary)).take(chunk.indices) for chunk in chunks]
        rows = compacted(self.rows.filter(pa.chunked_array(kept, pa.bool_())))
        return replace(self, rows=rows, rejected=rejected_without(self.rejected, users))


Named = tuple[str, Part]  # a part, and the path of its file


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
    """The same rows with one dictionary for each id column, which holds only the ids in use."""
    for position, name in enumerate(ROWS.names[:2] if rows["user_id"].num_chunks else []):
        chunks = rows[name].unify_dictionaries().chunks
        ids, codes = chunks[0].dictionary, [chunk.indices for chunk in chunks]
        is_used = np.full(len(ids), all_used)
        for piece in [] if all_used else codes:
            is_used[piece.to_numpy()] = True
        if not is_used.all():
            renumbered = pa.array(np.cumsum(is_used) - 1, pa.int32())
            ids, codes = ids.filter(is_used), [renumbered.take(piece) for piece in codes]
        rows = rows.set_column(position, name, coded(codes, ids))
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


def malformed_rows(chunk: Chunk, rows: Positions) -> pa.Table:
    """Some of a chunk's malformed rows, as rejected rows."""
    if not len(rows):
        return NO_REJECTS
    return rejected_rows(chunk.lines[rows], first_reasons(chunk.faults, rows), chunk.text(rows), pa.nulls(len(rows)))


def rating_faults(values: npt.NDArray[np.float64], options: ReadOptions) -> dict[str, Mask]:
    faults = {NOT_A_NUMBER: np.isinf(values)}
    if options.scale:
        faults[OFF_SCALE] = (values < options.scale[0]) | (values > options.scale[1])
    return faults


def rejected_rows(lines: npt.ArrayLike, reasons: Sequence[str], text: pa.Array, users: pa.Array) -> pa.Table:
    columns = [lines, reasons, pc.utf8_slice_codeunits(text, 0, _LONGEST_TEXT), users.cast(pa.string())]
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


def is_rounded(ids: pa.DictionaryArray) -> Mask:
    """Ids such as 9.78014E+12, which is how Excel saves an ISBN or a barcode that it took for a number."""
    if not pc.any(pc.match_substring(ids.dictionary, "E+")).as_py():
        return np.zeros(len(ids), bool)
    return flags(pc.match_substring_regex(ids.dictionary, r"^\d[.,]\d{1,5}E\+\d\d$").take(ids.indices))


def is_absent(ids: pa.Array) -> Mask:
    return flags(ids.is_null()) if ids.null_count else np.zeros(len(ids), bool)
