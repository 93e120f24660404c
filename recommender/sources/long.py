"""Tables with one rating a row."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.columns import Columns
from recommender.sources.frames import as_ids
from recommender.sources.grid import Chunk, Mask, Positions, flags
from recommender.sources.headers import ROLES, Role, words
from recommender.sources.heading import is_decoration
from recommender.sources.part import (
    MOST_REJECTED,
    NO_REJECTS,
    NO_ROWS,
    NOT_A_TIME,
    Facts,
    Part,
    check_rejected,
    compacted,
    first_reasons,
    is_absent,
    is_rounded,
    rating_faults,
    rejected_rows,
)
from recommender.sources.times import TimeReader
from recommender.sources.vocabulary import is_summary
from recommender.wording import counted

NEWCOMER = "newcomer"  # the user of a one-person export
_HOPELESS = 100_000  # with this many rejects, and half of all rows so far, the rest is not worth waiting for


def read_long(columns: Columns, roles: dict[Role, int]) -> Part:
    """Without a rating among the roles, every row counts as rated 0, and none may be rejected."""
    reader = _Reader(columns, roles)
    tables, rejects = [], [NO_REJECTS]
    for chunk in _read_ahead(columns.grid.chunks(reader.wanted)):
        rows, rejected = reader.tidy(chunk)
        tables.append(rows)
        rejects.append(rejected)
        if sum(map(len, rejects)) > max(_HOPELESS, sum(map(len, tables)) + reader.n_unrated):
            break
    rejected = pa.concat_tables(rejects)
    n_rows = sum(map(len, tables)) + reader.n_unrated + len(rejected)
    check_rejected(rejected, n_rows, allowed=MOST_REJECTED if "rating" in roles else 0)
    if "rating" in roles and reader.n_rounded > MOST_REJECTED * n_rows:
        raise RecommenderError(f"{_rounded(reader.n_rounded)}. Export it again with that column as text.")
    facts = reader.facts()
    if facts.date_order:
        tables = [Part(facts, rows).in_order(facts.date_order).rows for rows in tables]
    elif facts.ambiguous_date:
        tables = [rows if rows.num_columns == 5 else rows.append_column("month_first_at", rows[3]) for rows in tables]
    return Part(facts, compacted(pa.concat_tables(tables or [NO_ROWS]), all_used=not reader.has_filtered), rejected)


def _rounded(n_rows: int) -> str:
    return f"a spreadsheet rounded the id in {counted(n_rows, 'row')}, as in 9.78014E+12, so different ids look alike"


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Parses the next chunk while this one is being tidied."""
    chunk = next(chunks, None)
    if chunk is not None and len(chunk.lines) < 20_000:  # not worth a thread
        yield chunk
        yield from chunks
        return
    with ThreadPoolExecutor(1) as worker:
        while chunk is not None:
            following = worker.submit(next, chunks, None)
            yield chunk
            chunk = following.result()


@dataclass
class _Reader:
    columns: Columns
    roles: dict[Role, int]
    n_unrated: int = 0
    n_totals: int = 0
    n_rounded: int = 0
    has_filtered: bool = False

    def __post_init__(self) -> None:
        options = self.columns.options
        two_way = "rating" in self.roles and is_two_way(self.columns.cells(self.roles["rating"]))
        self.ratings, self.times = RatingReader(options.missing, two_way), TimeReader(options.time_format)
        self.clock = self._clock()
        self.wanted = [*self.roles.values(), *([] if self.clock is None else [self.clock])]

    def _clock(self) -> int | None:
        """A column of times of day that goes with a column of dates."""
        if "time" not in self.roles or any(":" in cell for cell in self.columns.cells(self.roles["time"])[:20]):
            return None
        for position in self.columns.free:
            cells = self.columns.cells(position) if words(self.columns.grid.header[position]) == ["time"] else []
            if cells and all(re.fullmatch(r"\d?\d:\d\d(:\d\d)?( ?[AaPp][Mm])?", cell) for cell in cells):
                return position
        return None

    def tidy(self, chunk: Chunk) -> tuple[pa.Table, pa.Table]:
        """A chunk's good rows and its rejected ones."""
        n_rows = len(chunk.lines)
        cells = {role: chunk.columns[position] for role, position in self.roles.items()}
        users = as_ids(cells["user"] if "user" in cells else pa.repeat(NEWCOMER, n_rows))
        items = as_ids(cells["item"])
        values = self.ratings.read(cells["rating"]) if "rating" in cells else np.zeros(n_rows)
        rows = {"user_id": users, "item_id": items, "rating": values}
        if chunk.ragged and (short := [column for column in cells.values() if column.null_count]):
            chunk.faults["too few fields"] = np.any([is_absent(column) for column in short], axis=0)
        faults = {"no user": is_absent(users), "no item": is_absent(items)} | rating_faults(
            values, self.columns.options
        )
        self.n_rounded += int(np.count_nonzero(is_rounded(users) | is_rounded(items)))
        if "time" in cells:
            times = self.times.read(self._with_clock(cells["time"], chunk))
            rows["rated_at"] = times.values
            if times.month_first is not None:
                rows["month_first_at"] = times.month_first
            faults[NOT_A_TIME] = flags(times.unreadable)
        is_unrated = np.isnan(values)
        is_malformed = chunk.is_malformed()
        is_bad = is_malformed | (np.any(list(faults.values()), axis=0) & ~is_unrated)
        self.n_unrated += int(np.count_nonzero(is_unrated & ~is_bad & ~faults["no item"]))
        is_good = ~(is_bad | is_unrated)
        if is_good.all():
            return pa.table(rows), NO_REJECTS
        table, self.has_filtered = pa.table(rows).filter(is_good), True
        bad = self._real_rows(chunk, np.flatnonzero(is_bad), users, items)
        reasons = first_reasons(chunk.faults | faults, bad)
        known_users = users.take(pa.array(bad, mask=is_malformed[bad]))
        return table, rejected_rows(chunk.lines[bad], reasons, chunk.text(bad), known_users)

    def _with_clock(self, dates: pa.Array, chunk: Chunk) -> pa.Array:
        if self.clock is None:
            return dates
        clocks = chunk.columns[self.clock].cast(pa.string()).fill_null("")
        return pc.binary_join_element_wise(dates.cast(pa.string()), clocks, " ")

    def _real_rows(self, chunk: Chunk, bad: Positions, users: pa.Array, items: pa.Array) -> Positions:
        """The bad rows that are not just empty rows, rules, comments, totals, or the header once more."""
        header = [self.columns.grid.header[self.roles[role]] if role in self.roles else NEWCOMER for role in ROLES[:2]]
        rows = zip(chunk.text(bad).to_pylist(), users.take(bad).to_pylist(), items.take(bad).to_pylist(), strict=True)
        is_real: Mask = np.ones(len(bad), bool)
        for position, (text, user, item) in enumerate(rows):
            is_total = not (user and item) and is_summary(user or item or re.split(r"[,;\t|]", text)[0])
            self.n_totals += is_total
            is_real[position] = not (
                is_total or [user, item] == header or is_decoration(text) or text.startswith(("# ", "// "))
            )
        return bad[is_real]

    def facts(self) -> Facts:
        grid = self.columns.grid
        roles = ", ".join(f"{role} {grid.label(self.roles[role])}" for role in ROLES if role in self.roles)
        notes = self.columns.notes(self.wanted)
        if self.n_totals:
            notes.append("left out a row of totals")
        if self.n_rounded:
            notes.append(_rounded(self.n_rounded))
        return Facts(
            reading=f"{grid.form}; one rating a row: {roles}",
            swap=f"--user-col {self.roles['item'] + 1} --item-col {self.roles.get('user', 0) + 1}",
            notes=notes,
            n_unrated=self.n_unrated,
            date_order=self.times.order,
            ambiguous_date="" if self.times.order else self.times.ambiguous,
        )
