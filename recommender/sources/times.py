"""Times, however they are spelled, once it is known what their numbers count and whether the day or month is first."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.tidy_rows import TIME
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Mask
from recommender.sources.cells import UNRATED, read_rating
from recommender.sources.engine import computed
from recommender.sources.frames import as_text, clean_text, distinct
from recommender.sources.grid import flags, matches
from recommender.sources.options import ReadOptions, TimeUnit
from recommender.sources.reading import DateOrder, Timing

_NAMES = {"%B": "january february march april may june july august september october november december"}
_NAMES["%A"] = "monday tuesday wednesday thursday friday saturday sunday"
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}
_CODES |= {name[:3]: code.lower() for name, code in _CODES.items()}
_FILLERS = ("t", "z", "utc", "gmt", "at", "of", "st", "nd", "rd", "th", "年", "月", "日")
_PIECE = re.compile(
    r"(?P<clock>\d{1,2}:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?(?P<half>\s?[AaPp][Mm])?)"
    r"(?:(?P<gap> ?(?:GMT|UTC)?)[-+]\d\d(?::?\d\d)?)?|(?P<number>\d+)|(?P<word>[^\W\d]+)|%"
)
# Only abbreviations with one usual meaning: BST, CST, IST and AST each have several.
_ZONES = (
    "UTC=+00 GMT=+00 EST=-05 EDT=-04 CDT=-05 MST=-07 MDT=-06 PST=-08 PDT=-07 AKST=-09 AKDT=-08 HST=-10 "
    "WET=+00 WEST=+01 CET=+01 CEST=+02 EET=+02 EEST=+03 MSK=+03 SGT=+08 HKT=+08 JST=+09 KST=+09 "
    "AEST=+10 AEDT=+11 NZST=+12 NZDT=+13"
)
_ZONE = r"(?P<clock>:\d\d(?:[.,]\d+)?(?:\s?[AaPp][Mm])?) (?P<zone>[A-Z]{3,4})(?P<end> |$)"
_SHORT_OFFSET = r"(GMT|UTC)([-+])(\d(?::\d\d)?)$"  # forms write GMT+1, and strptime wants GMT+01
_GROUPED = r"\d{1,3}(?:[,.\s]\d{3}){3,4}"  # a Unix time as a spreadsheet may show it
_MICROSECONDS: dict[TimeUnit, float] = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
UNIT_LIMITS = dict(zip(_MICROSECONDS, (1e10, 1e14, 1e17, 9e18), strict=True))
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in days
_NO_TIME = ("0000-00-00", "NaT")
_SAMPLE, _ROUNDS = 100, 8


@lru_cache(maxsize=4096)
def spelling(cell: str, order: DateOrder = "day") -> str | None:
    """The strptime format that a date is written in, or None if it is not a date."""
    if len(cell) > 60:
        return None
    pattern = _PIECE.sub(_code, re.sub(_ZONE, r"\1 +00\3", re.sub(_SHORT_OFFSET, r"\1\g<2>0\3", cell)))
    if "%?" in pattern:
        return None
    is_year_first = pattern.find("%#") > pattern.find("%Y") >= 0
    fields = "dy" if "%b" in pattern.lower() else "dmy" if order == "day" and not is_year_first else "mdy"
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
    return piece[0] if piece[0].lower() in _FILLERS else _CODES.get(piece[0].lower(), "%?")


def looks_like_time(cell: str) -> bool:
    """Whether a cell is a date, or a number that would be a Unix time or a packed date since the 1970s."""
    return bool(re.fullmatch(rf"\d{{9,19}}(\.\d+)?|(19|20)\d\d[01]\d[0-3]\d|{_GROUPED}", cell) or spelling(cell))


def read_times(column: pa.Array, timing: Timing, options: ReadOptions) -> tuple[pa.Array, Mask]:
    """Each cell's time in UTC, and whether it is unreadable, as opposed to absent."""
    given = None if options.time_format in (None, "%s") else options.time_format
    kinds = (pa.int64(), pa.float64(), pa.timestamp("us"), TIME)
    uniform = column if pa.types.is_temporal(column.type) else None if given else cast_whole(column, kinds)
    if uniform is not None:
        values = uniform.cast(TIME, safe=False) if pa.types.is_temporal(uniform.type) else _counted(uniform, timing)
        if values.null_count == column.null_count:
            return values, np.zeros(len(column), bool)
    encoded = distinct(column)
    cells = _with_offsets(clean_text(as_text(encoded.dictionary)), options)
    values = _parsed(cells, [given.replace("%Z", "%z"), given]) if given else pa.nulls(len(cells), TIME)
    values = _spelled(cells, pc.coalesce(values, _counted(numbers_among(cells), timing)), timing.order)
    is_unreadable = flags(values.is_null())
    left = [cell or "" for cell in cells.filter(is_unreadable).to_pylist()]
    is_unreadable[is_unreadable] = [not (read_rating(one) is UNRATED or one.startswith(_NO_TIME)) for one in left]
    return values.take(encoded.indices), flags(pa.array(is_unreadable).take(encoded.indices))


def cast_whole(column: pa.Array, kinds: tuple[pa.DataType, ...]) -> pa.Array | None:
    """The column in the first of these types that holds all of it."""
    for kind in kinds:
        try:
            column[:_SAMPLE].cast(kind)  # a cast that fails does so only after its last value
            return column.cast(kind)
        except pa.ArrowException:
            continue
    return None


def numbers_among(cells: pa.Array) -> pa.Array:
    """Null where a cell is not a number."""
    if (is_grouped := pc.match_substring_regex(cells, f"^{_GROUPED}$")).true_count:
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
    is_number = pc.match_substring_regex(cells, r"^-?\d+([.,]\d+)?([eE]\+?\d+)?$")
    return pc.replace_substring(pc.if_else(is_number, cells, None), ",", ".").cast(pa.float64())


def _counted(numbers: pa.Array, timing: Timing) -> pa.Array:
    if timing.unit == "digits":
        return _parsed(numbers.cast(pa.int64(), safe=False).cast(pa.string()), ["%Y%m%d", "%Y%m%d%H%M%S", "%Y"])
    low, high = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
    if timing.unit in ("unix", "seconds") and pa.types.is_integer(numbers.type) and 0 <= low <= high < 1e10:
        return pc.multiply(numbers, 10**6).cast(TIME)  # by far the usual case, and ten times quicker
    counts = np.array(numbers.cast(pa.float64(), safe=False), np.float64)
    if timing.unit == "spreadsheet":
        microseconds = np.round((counts - _SPREADSHEET_EPOCH) * 86_400) * 1e6
    else:  # since 1973, the size of a Unix time gives its unit
        by_size = np.array([*_MICROSECONDS.values(), np.nan])[np.searchsorted([*UNIT_LIMITS.values()], abs(counts))]
        microseconds = counts * _MICROSECONDS.get(timing.unit or "unix", by_size)
    is_date = (microseconds > -6e16) & (microseconds < 2.5e17)  # in the years 1 to 9999
    return pa.array(np.round(microseconds), mask=~is_date).cast(pa.int64(), safe=False).cast(TIME)


def _with_offsets(cells: pa.Array, options: ReadOptions) -> pa.Array:
    if not matches(cells, "[A-Z]{3}").any():
        return cells
    cells = pc.replace_substring_regex(cells, _SHORT_OFFSET, r"\1\20\3")
    offsets = dict(zone.split("=") for zone in [*_ZONES.split(), *options.zone])
    for zone in pc.extract_regex(cells, _ZONE).drop_null().field("zone").unique().to_pylist():
        if zone not in offsets:
            raise RecommenderError(f"the time zone {zone} is ambiguous. Give its offset: --zone {zone}=+01:00.")
        cells = pc.replace_substring_regex(cells, rf" {zone}\b", f" {offsets[zone]}")
    return cells


def _spelled(cells: pa.Array, values: pa.Array, order: DateOrder | None) -> pa.Array:
    """`values` with its gaps filled from `cells`. With no `order`, a date that needs one stays unread."""
    tried: set[str | None] = {None}
    for _ in range(_ROUNDS):
        is_left = pc.and_(values.is_null(), pc.greater(pc.binary_length(cells), 5).fill_null(False))
        left = cells.filter(is_left)
        sample = left.take(np.arange(0, len(left), len(left) // _SAMPLE + 1)).to_pylist()
        known = [cell for cell in sample if order or spelling(cell, "day") == spelling(cell, "month")]
        if not (formats := {spelling(cell, order or "day") for cell in known} - tried):
            break
        tried |= formats
        # Two-digit years go first, because %Y would read 24 as the year 24.
        ordered = sorted(filter(None, formats), key=lambda pattern: ("%Y" in pattern, pattern))
        values = pc.replace_with_mask(values, is_left, _parsed(left, ordered))
    return values


def _parsed(cells: pa.Array, formats: list[str]) -> pa.Array:
    import duckdb

    try:
        return computed("parse_times", cells, formats=formats).cast(TIME, safe=False)
    except duckdb.Error as error:
        raise RecommenderError(f"its times cannot be read as {formats[0]}. Set --time-format. ({error})") from None
