"""Times, however they are spelled. Day and month are told apart by evidence, never by a guess."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import UNRATED, read_rating
from recommender.sources.engine import query
from recommender.sources.frames import TIME, as_text, clean_text, distinct, typed_times, unix_times

DateOrder = Literal["day", "month"]

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NAMES = {
    name[:length]: code
    for names, codes in ((_MONTHS, ("%B", "%b")), (_DAYS, ("%A", "%a")))
    for name in names.split()
    for length, code in zip((None, 3), codes, strict=True)
}
_FILLERS = ("t", "z", "utc", "gmt", "at", "of", "st", "nd", "rd", "th", "年", "月", "日")
_PIECE = re.compile(
    r"(?P<clock>\d{1,2}:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?(?P<half>\s?[AaPp][Mm])?)"
    r"(?:(?P<gap> ?(?:GMT|UTC)?)[-+]\d\d(?::?\d\d)?)?|(?P<number>\d+)|(?P<word>[^\W\d]+)|%"
)
_SHORT_OFFSET = r"(GMT|UTC)([-+])(\d(?::\d\d)?)$"  # forms write GMT+1, and strptime wants GMT+01
_GROUPED = r"\d{1,3}(?:[,.\s]\d{3}){3,4}"  # a Unix time as a spreadsheet may show it
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in days
_SAMPLE, _ROUNDS = 100, 8


@lru_cache(maxsize=4096)
def spelling(cell: str, order: DateOrder = "day") -> str | None:
    """The strptime format that a date is written in, or None if it is not a date."""
    if len(cell) > 60:
        return None
    pattern = _PIECE.sub(_code, re.sub(_SHORT_OFFSET, r"\1\g<2>0\3", cell))
    if "%?" in pattern:
        return None
    if "%b" in pattern.lower():
        fields = "dy"
    elif pattern.find("%#") > pattern.find("%Y") >= 0:
        fields = "md"
    else:
        fields = "dmy" if order == "day" else "mdy"
    for field in fields:
        pattern = pattern.replace("%#", f"%{field}", 1)
    codes = re.findall("%[ymbd#]", pattern.lower().replace(":%m", ""))
    return pattern if sorted(codes) in (["%d", "%m", "%y"], ["%b", "%d", "%y"], ["%b", "%y"]) else None


def _code(piece: re.Match[str]) -> str:
    if piece["clock"]:
        code = ("%I" if piece["half"] else "%H") + ":%M" + (":%S" if piece["seconds"] else "")
        code += piece["fraction"][0] + ("%n" if len(piece["fraction"]) > 7 else "%f") if piece["fraction"] else ""
        code += piece["half"][:-2] + "%p" if piece["half"] else ""
        return code + ("" if piece["gap"] is None else piece["gap"] + "%z")
    if piece["number"]:
        return {1: "%#", 2: "%#", 4: "%Y"}.get(len(piece["number"]), "%?")
    word = piece[0].lower()
    return piece[0] if word in _FILLERS else _NAMES.get(word, "%Z" if re.fullmatch("[A-Z]{2,3}T", piece[0]) else "%?")


def looks_like_time(cell: str) -> bool:
    """Whether a cell is a date, or a number that would be a Unix time or a packed date since the 1970s."""
    return bool(re.fullmatch(rf"\d{{9,19}}(\.\d+)?|(19|20)\d\d[01]\d[0-3]\d|{_GROUPED}", cell) or spelling(cell))


class Times(NamedTuple):
    values: pa.Array
    month_first: pa.Array | None  # the other reading, while `values` only supposes that the day comes first
    unreadable: pa.Array


class TimeReader:
    """Reads one column, piece by piece, and remembers what it has shown about the order of day and month."""

    def __init__(self, time_format: str | None) -> None:
        self._format = None if time_format == "%s" else time_format
        self.order: DateOrder | None = None
        if time_format and time_format.startswith(("%d", "%m")):
            self.order = "day" if time_format.startswith("%d") else "month"
        self.ambiguous = ""  # an example of a date that could be read either way

    def read(self, column: pa.Array) -> Times:
        values = self._uniform(column)
        if values is not None and values.null_count == column.null_count:
            return Times(values, None, pa.repeat(False, len(column)))
        # Dates repeat and are worth reading once each; times to the second do not.
        repeats = len(column.slice(0, 20_000).unique()) < 10_000
        encoded = distinct(column) if repeats else None
        times = self._mixed(clean_text(as_text(column if encoded is None else encoded.dictionary)))
        if encoded is None:
            return times
        return Times(*(None if part is None else part.take(encoded.indices) for part in times))

    def _uniform(self, column: pa.Array) -> pa.Array | None:
        """The quick way, for a column that is all timestamps, all numbers or all ISO 8601."""
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            return typed_times(column)
        if self._format is None:
            for kind in (pa.int64(), pa.float64(), pa.timestamp("us"), TIME):
                try:
                    column.slice(0, _SAMPLE).cast(kind)  # a cast that fails does so only after its last value
                    values = column.cast(kind)
                except pa.ArrowException:
                    continue
                return typed_times(values) if pa.types.is_timestamp(kind) else _numbered(values)
        return None

    def _mixed(self, cells: pa.Array) -> Times:
        if pc.any(pc.match_substring_regex(cells.slice(0, _SAMPLE), _SHORT_OFFSET)).as_py():
            cells = pc.replace_substring_regex(cells, _SHORT_OFFSET, r"\1\20\3")
        if any(re.fullmatch(_GROUPED, cell or "") for cell in cells.slice(0, 3).to_pylist()):
            cells = pc.replace_substring_regex(cells, r"\D(\d{3})", r"\1")
        values = _parsed(cells, [self._format]) if self._format else pa.nulls(len(cells), TIME)
        if not pc.all(pc.match_substring(cells, ":")).as_py():  # a quicker test, which spares times of day the next
            is_number = pc.and_(values.is_null(), pc.match_substring_regex(cells, r"^\d+(\.\d+)?([eE]\+?\d+)?$"))
            if pc.any(is_number).as_py():
                values = pc.coalesce(values, _numbered(pc.if_else(is_number, cells, None).cast(pa.float64())))
        other = None
        if self.order:
            values = _spelled(cells, values, self.order)
        else:
            values, other = self._either_order(cells, values)
        left = cells.filter(values.is_null()).drop_null().unique().to_pylist()
        blank = [cell for cell in left if read_rating(cell) is UNRATED or cell.startswith(("0000-00-00", "NaT"))]
        return Times(
            values, other, pc.and_not(values.is_null(), pc.is_in(cells, pa.array([*blank, None], pa.string())))
        )

    def _either_order(self, cells: pa.Array, known: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        day, month = _spelled(cells, known, "day"), _spelled(cells, known, "month")
        if day.null_count != month.null_count:
            self.order = "day" if day.null_count < month.null_count else "month"
            return day if self.order == "day" else month, None
        if day.equals(month):
            return day, None
        differs = pc.or_kleene(pc.not_equal(day, month), pc.xor(day.is_null(), month.is_null()))
        self.ambiguous = self.ambiguous or cells.filter(differs)[0].as_py()
        return day, month


def _numbered(numbers: pa.Array) -> pa.Array:
    """Unix times, unless every number is a year, a spreadsheet's day count, or a date such as 20240131."""
    low, high = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
    if 20_000 <= low <= high < 80_000:
        return unix_times(pc.round(pc.multiply(pc.subtract(numbers, float(_SPREADSHEET_EPOCH)), 86_400)))
    for digits, pattern in ((0, "%Y"), (4, "%Y%m%d"), (10, "%Y%m%d%H%M%S")):
        if 1900 * 10**digits <= low <= high < 2100 * 10**digits:
            return _parsed(numbers.cast(pa.int64(), safe=False).cast(pa.string()), [pattern])
    return unix_times(numbers)


def _spelled(cells: pa.Array, values: pa.Array, order: DateOrder) -> pa.Array:
    """`values` with its gaps filled from `cells`, by formats learned from a few of the cells that are left."""
    tried: set[str | None] = {None}
    for _ in range(_ROUNDS):
        is_left = pc.and_(values.is_null(), pc.greater(pc.binary_length(cells), 5).fill_null(False))
        left = cells.filter(is_left)
        sample = left.take(np.arange(0, len(left), len(left) // _SAMPLE + 1)).to_pylist()
        formats = {spelling(cell, order) for cell in sample} - tried
        if not formats:
            break
        tried |= formats
        # Two-digit years go first, because %Y would read 24 as the year 24.
        ordered = sorted(filter(None, formats), key=lambda pattern: ("%Y" in pattern, pattern))
        values = pc.replace_with_mask(values, is_left, _parsed(left, ordered))
    return values


def _parsed(cells: pa.Array, formats: list[str]) -> pa.Array:
    import duckdb

    try:
        result = query("parse_times", {"formats": formats}, cells=pa.table({"cell": cells}))
    except duckdb.Error as error:
        raise RecommenderError(f"its times cannot be read as {formats[0]}. Set --time-format. ({error})") from None
    return typed_times(result["parsed"].combine_chunks())
