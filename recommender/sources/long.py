"""Tables with one rating or event a row. A sheet is read as the one that its cells would make."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Mask
from recommender.sources import part
from recommender.sources.cells import RatingReader
from recommender.sources.frames import as_ids, as_text
from recommender.sources.grid import Chunk, Grid, is_absent, matches
from recommender.sources.names import is_summary
from recommender.sources.reading import Reading
from recommender.sources.text import BROKEN
from recommender.sources.times import read_times
from recommender.wording import counted

NEWCOMER = "newcomer"  # the user of a one-person export
UNRATED, GUEST, NO_ITEM, RETURN, TOTALS = "unrated row", "row with no user", "row with no item", "return", "total"
# How programs write that a row of a log has no user or item.
_SPELLINGS = (str, str.upper, str.lower, str.title)
_NOTHING = [spell(mark) for mark in ("NA", "N/A", "NaN", "null", "None") for spell in _SPELLINGS]
_NOTHING += ["<NA>", "#N/A", "undefined", "(not set)", "-"]
_NOBODY = _NOTHING + [spell(mark) for mark in ("guest", "anonymous") for spell in _SPELLINGS]
_ROUNDED = r"^\d[.,]\d{1,5}E\+\d\d$"  # how Excel saves an ISBN or a barcode that it took for a number
_NEGATIVE = r"^[-−–(] ?[\d.,]*[1-9]|[1-9][\d.,]*-$"
_LABEL = r'^[\s,;|"]*(?P<label>[\pL ]*)'
_HOPELESS = 100_000  # with this many rejects, and half of all rows so far, the rest is not worth waiting for


def read_long(grid: Grid, reading: Reading, is_exact: bool) -> part.Part:
    positions = dict[str, int](reading.roles.items()) | ({} if reading.clock is None else {"clock": reading.clock})
    tidier = Tidier(reading, {role: grid.header[position] for role, position in positions.items()}, is_exact)
    return tidier.read(_read_ahead(grid.chunks(list(positions.values()))))


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Parses the next chunk while this one is being tidied."""
    with ThreadPoolExecutor(1) as worker:
        following = worker.submit(next, chunks, None)
        while chunk := following.result():
            following = worker.submit(next, chunks, None)
            yield chunk


class Tidier:
    """`headers` has the role of each column of the chunks. With `is_exact`, no row may be skipped or rejected."""

    def __init__(self, reading: Reading, headers: dict[str, str], is_exact: bool = False) -> None:
        self.reading, self.options, self.headers, self.is_exact = reading, reading.options, headers, is_exact
        self.is_log = reading.is_log and not is_exact
        self.ratings = RatingReader(self.options.missing, reading.two_way)
        self.skipped: Counter[str] = Counter()
        self.n_rounded = self.n_rows = 0

    def read(self, chunks: Iterable[Chunk], unit: str = "rows") -> part.Part:
        tables, rejects = [], []
        for good, bad in map(self.tidy, chunks):
            tables.append(good)
            rejects.append(bad)
            if sum(map(len, rejects)) > max(_HOPELESS, self.n_rows / 2):
                break
        pa.default_memory_pool().release_unused()  # the parser's
        rejected = pa.concat_tables(rejects)
        part.check_rejected(rejected, self.n_rows, unit, allowed=0 if self.is_exact else part.MOST_REJECTED)
        findings = part.Findings(skipped=+self.skipped, out_of=self.ratings.out_of, disowned=self.ratings.disowned)
        if self.n_rounded and not self.is_exact:
            rounded = f"a spreadsheet rounded the id in {counted(self.n_rounded, 'row')}, as in 9.78014E+12"
            if self.n_rounded > part.MOST_REJECTED * self.n_rows:
                raise RecommenderError(f"{rounded}, so different ids look alike. Export that column again as text.")
            findings.notes.append(rounded)
        return part.Part(part.compacted(pa.concat_tables(tables)), rejected, findings)

    def tidy(self, chunk: Chunk) -> tuple[pa.Table, pa.Table]:
        """A chunk's good rows and its rejected ones."""
        cells = dict(zip(self.headers, chunk.columns, strict=True))
        needed = [cells[role] for role in ("user", "item", "rating", "time") if role in cells]
        if chunk.ragged and any(column.null_count for column in needed):
            chunk.faults["too few fields"] = np.any(list(map(is_absent, needed)), axis=0)
        rows, skips, faults = self._values(cells)
        is_header = self._are_header(rows)
        is_lost = reduce(np.logical_or, (chunk.faults | skips | faults).values(), is_header)
        lost = np.flatnonzero(is_lost & ~is_header)
        lost = lost[chunk.are_real(lost)] if len(lost) else lost
        self.n_rows += len(is_lost) - int(np.count_nonzero(is_lost)) + len(lost)

        is_malformed = chunk.is_malformed()
        if len(nameless := lost[(faults["no user"] | faults["no item"] | is_malformed)[lost]]):
            labels = pc.extract_regex(chunk.text(nameless), _LABEL).field("label").dictionary_encode()
            totals = nameless[np.array([*map(is_summary, labels.dictionary.to_pylist())])[labels.indices]]
            self.skipped[TOTALS] += len(totals)
            lost = np.setdiff1d(lost, totals, assume_unique=True)
        for why, is_skipped in skips.items():
            is_counted = is_skipped[lost] & ~is_malformed[lost]
            self.skipped[why] += int(is_counted.sum())
            lost = lost[~is_counted]
        table = pa.table(rows).filter(~is_lost) if is_lost.any() else pa.table(rows)
        return table, part.rejects(chunk, chunk.faults | faults, lost, rows["user_id"])

    def _values(self, cells: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], dict[str, Mask], dict[str, Mask]]:
        """The tidy columns, the rows to skip and the rows to reject, each by its reason."""
        options, guests = self.options, [name + point for name in self.options.guest for point in ("", ".0")]
        users = cells["user"] if "user" in cells else pa.repeat(NEWCOMER, len(cells["item"]))
        users, items = as_ids(users, _NOBODY * self.is_log + guests), as_ids(cells["item"], _NOTHING * self.is_log)
        self.n_rounded += int(np.count_nonzero(matches(users, _ROUNDED, "E+") | matches(items, _ROUNDED, "E+")))
        rows, faults = {"user_id": users, "item_id": items}, {"no user": is_absent(users), "no item": is_absent(items)}
        faults[part.UNDECODABLE] = matches(users, BROKEN, BROKEN) | matches(items, BROKEN, BROKEN)
        # A shop's log has guests, and rows for shipping or for pages that show no item.
        skips = {GUEST: faults["no user"]} if self.is_log or guests else {}
        skips |= {NO_ITEM: faults["no item"]} if self.is_log else {}
        if "quantity" in cells:
            skips[RETURN] = matches(as_ids(cells["quantity"]), _NEGATIVE)
        if "rating" in cells:
            values = self.ratings.read(cells["rating"])
            rows["rating"], faults[part.NOT_A_NUMBER] = pa.array(values, from_pandas=self.is_log), np.isinf(values)
            rows["rating"] = pa.concat_arrays([rows["rating"]])  # in Arrow's memory, which can be given back
            if options.scale:
                faults[part.OFF_SCALE] = (values < options.scale[0]) | (values > options.scale[1])
            if not self.is_log:
                is_of_no_use = faults["no user"] | faults["no item"] if options.unrated_is_seen else True
                skips[UNRATED] = np.isnan(values) & is_of_no_use
        if (times := cells.get("time")) is not None:
            if "clock" in cells:
                times = pc.binary_join_element_wise(as_text(times), as_text(cells["clock"]).fill_null(""), " ")
            rows["occurred_at"], faults[part.NOT_A_TIME] = read_times(times, self.reading.timing, options)
        if "order" in cells:
            places = RatingReader([]).read(cells["order"])
            is_whole = (np.abs(places) < 2**53) & (places == np.floor(places))
            faults["the position is not a whole number"] = ~is_whole & ~np.isnan(places)
            rows["position"] = pa.array(np.where(is_whole, places, 0).astype(np.int64), mask=~is_whole)
        return rows | {role: as_ids(cells[role]) for role in ("event", "title") if role in cells}, skips, faults

    def _are_header(self, rows: dict[str, pa.Array]) -> Mask:
        """Files that were joined repeat their header."""
        is_header = np.ones(len(rows["item_id"]), bool)
        for role in self.headers.keys() & {"user", "item"}:
            if (code := rows[f"{role}_id"].dictionary.index(self.headers[role]).as_py()) < 0:
                return np.zeros_like(is_header)
            is_header &= np.asarray(rows[f"{role}_id"].indices.fill_null(-1)) == code
        return is_header
