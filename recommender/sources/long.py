"""Tables with one rating or event a row."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader
from recommender.sources.frames import as_ids, as_text
from recommender.sources.grid import Chunk, Grid, Mask, Positions, matches
from recommender.sources.names import is_summary
from recommender.sources.options import ReadOptions
from recommender.sources.part import (
    MOST_REJECTED,
    NO_PAIRS,
    NO_REJECTS,
    NOT_A_TIME,
    Findings,
    Part,
    check_rejected,
    compacted,
    first_reasons,
    id_faults,
    is_absent,
    rating_faults,
    rejected_rows,
)
from recommender.sources.reading import Reading
from recommender.sources.times import read_times
from recommender.wording import counted

NEWCOMER = "newcomer"  # the user of a one-person export
UNRATED, GUEST, RETURN, NO_ITEM = "unrated row", "row with no user", "return", "row with no item"
# How programs write that a row of a log has no user or item.
_SPELLINGS = (str, str.upper, str.lower, str.title)
_NOTHING = [spell(mark) for mark in ("NA", "N/A", "NaN", "null", "None") for spell in _SPELLINGS]
_NOTHING += ["<NA>", "#N/A", "undefined", "(not set)", "-"]
_NOBODY = _NOTHING + [spell(mark) for mark in ("guest", "anonymous") for spell in _SPELLINGS]
_ROUNDED = r"^\d[.,]\d{1,5}E\+\d\d$"  # how Excel saves an ISBN or a barcode that it took for a number
_NEGATIVE = r"^[-−–(] ?[\d.,]*[1-9]|[1-9][\d.,]*-$"
_LABEL = r'^[\s,;|"]*(?P<label>[\pL ]*)'
_HOPELESS = 100_000  # with this many rejects, and half of all rows so far, the rest is not worth waiting for


def read_long(grid: Grid, reading: Reading, options: ReadOptions, is_exact: bool = False) -> Part:
    """With `is_exact`, no row may be skipped or rejected."""
    reader = _Reader(grid, reading, options, is_log=reading.is_log and not is_exact)
    wanted = dict.fromkeys([*reading.roles.values(), *([] if reading.clock is None else [reading.clock])])
    tables, rejects = [], [NO_REJECTS]
    for chunk in _read_ahead(grid.chunks(list(wanted))):
        rows, rejected = reader.tidy(chunk)
        tables.append(rows)
        rejects.append(rejected)
        if sum(map(len, rejects)) > max(_HOPELESS, sum(map(len, tables)) + reader.skipped.total()):
            break
    rows, rejected = pa.concat_tables(tables), pa.concat_tables(rejects)
    n_rows = len(rows) + reader.skipped.total() + len(rejected)
    check_rejected(rejected, n_rows, allowed=0 if is_exact else MOST_REJECTED)
    findings = Findings(skipped=+reader.skipped, out_of=reader.ratings.out_of, disowned=reader.ratings.disowned)
    if reader.n_rounded and not is_exact:
        rounded = f"a spreadsheet rounded the id in {counted(reader.n_rounded, 'row')}, as in 9.78014E+12"
        if reader.n_rounded > MOST_REJECTED * n_rows:
            raise RecommenderError(f"{rounded}, so different ids look alike. Export that column again as text.")
        findings.notes.append(rounded)
    if reader.has_totals:
        findings.notes.append("left out a row of totals")
    return Part(compacted(rows, all_used=not reader.has_filtered), rejected, findings, pa.concat_tables(reader.seen))


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Parses the next chunk while this one is being tidied."""
    with ThreadPoolExecutor(1) as worker:
        chunk = next(chunks, None)
        while chunk is not None:
            following = worker.submit(next, chunks, None)
            yield chunk
            chunk = following.result()


class _Reader:
    def __init__(self, grid: Grid, reading: Reading, options: ReadOptions, is_log: bool) -> None:
        self.header, self.reading, self.options, self.is_log = grid.header, reading, options, is_log
        self.ratings = RatingReader(options.missing, reading.two_way)
        self.guests = [name + point for name in options.guest for point in ("", ".0")]
        self.skipped: Counter[str] = Counter()
        self.seen = [NO_PAIRS]
        self.n_rounded, self.has_filtered, self.has_totals = 0, False, False

    def tidy(self, chunk: Chunk) -> tuple[pa.Table, pa.Table]:
        """A chunk's good rows and its rejected ones."""
        cells = {role: chunk.columns[position] for role, position in self.reading.roles.items()}
        nobody = _NOBODY if self.is_log else []
        users = as_ids(
            cells["user"] if "user" in cells else pa.repeat(NEWCOMER, len(chunk.lines)), [*nobody, *self.guests]
        )
        items = as_ids(cells["item"], _NOTHING if self.is_log else [])
        rows = {"user_id": users, "item_id": items}
        self.n_rounded += int(np.count_nonzero(matches(users, _ROUNDED, "E+") | matches(items, _ROUNDED, "E+")))
        needed = [cells[role] for role in ("user", "item", "rating", "time") if role in cells]
        if chunk.ragged and (short := [column for column in needed if column.null_count]):
            chunk.faults["too few fields"] = np.any([is_absent(column) for column in short], axis=0)
        faults = {"no user": is_absent(users), "no item": is_absent(items)} | id_faults(users, items)
        # A shop's log has guests, and rows for shipping or for pages that show no item.
        skips = {GUEST: faults["no user"], NO_ITEM: faults["no item"]} if self.is_log else {}
        if "quantity" in cells:
            skips[RETURN] = matches(as_ids(cells["quantity"]), _NEGATIVE)
        if "rating" in cells:
            values = self.ratings.read(cells["rating"])
            faults |= rating_faults(values, self.options)
            rows["rating"] = pa.array(values, from_pandas=self.is_log)
            skips |= {} if self.is_log else {UNRATED: np.isnan(values)}
        if self.options.guest and not self.is_log:
            skips[GUEST] = faults["no user"]
        if "time" in cells:
            times = cells["time"]
            if self.reading.clock is not None:
                times = pc.binary_join_element_wise(
                    as_text(times), as_text(chunk.columns[self.reading.clock]).fill_null(""), " "
                )
            rows["occurred_at"], faults[NOT_A_TIME] = read_times(times, self.reading.timing, self.options)
        if "order" in cells:
            places = RatingReader([]).read(cells["order"])
            is_whole = (np.abs(places) < 2**53) & (places == np.floor(places))
            faults["the position is not a whole number"] = ~is_whole & ~np.isnan(places)
            rows["position"] = pa.array(np.where(is_whole, places, 0).astype(np.int64), mask=~is_whole)
        rows |= {role: as_ids(cells[role]) for role in ("event", "title") if role in cells}

        is_malformed, is_header = chunk.is_malformed(), self._are_header(users, items)
        is_lost = np.any([is_malformed, is_header, *faults.values(), *skips.values()], axis=0)
        if not is_lost.any():
            return pa.table(rows), NO_REJECTS
        self.has_filtered = True
        bad = self._real_rows(chunk, np.flatnonzero(is_lost & ~is_header), users, items)
        for why, is_skipped in skips.items():
            is_counted = is_skipped[bad] & ~is_malformed[bad]
            self.skipped[why] += int(is_counted.sum())
            bad = bad[~is_counted]
        if self.options.unrated_is_seen and UNRATED in skips:
            is_seen = skips[UNRATED] & ~(is_malformed | is_header | faults["no user"] | faults["no item"])
            self.seen.append(pa.table(rows).select(NO_PAIRS.column_names).filter(is_seen).cast(NO_PAIRS.schema))
        known_users = users.take(pa.array(bad, mask=is_malformed[bad]))
        rejected = rejected_rows(
            chunk.lines[bad], first_reasons(chunk.faults | faults, bad), chunk.text(bad), known_users
        )
        return pa.table(rows).filter(~is_lost), rejected

    def _are_header(self, users: pa.DictionaryArray, items: pa.DictionaryArray) -> Mask:
        """Files that were joined repeat their header."""
        is_header = np.ones(len(users), bool)
        for role, ids in (("user", users), ("item", items)):
            if role in self.reading.roles:
                code = ids.dictionary.index(self.header[self.reading.roles[role]]).as_py()
                if code < 0:
                    return ~is_header
                is_header &= np.asarray(ids.indices.fill_null(-1)) == code
        return is_header

    def _real_rows(self, chunk: Chunk, lost: Positions, users: pa.Array, items: pa.Array) -> Positions:
        """Those that are not just empty rows, rules, comments or totals."""
        lost = lost[chunk.are_real(lost)]
        doubtful = lost[is_absent(users)[lost] | is_absent(items)[lost] | chunk.is_malformed()[lost]]
        labels = as_ids(pc.extract_regex(chunk.text(doubtful), _LABEL).field("label"))
        is_total = np.array([*map(is_summary, labels.dictionary.to_pylist()), False])[labels.indices.fill_null(-1)]
        self.has_totals |= bool(is_total.any())
        return np.setdiff1d(lost, doubtful[is_total], assume_unique=True)
