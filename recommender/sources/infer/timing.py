"""What times mean. Each table gives its evidence, and the answer is settled once for all the sources."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.frames import as_text, clean_text, distinct
from recommender.sources.options import ReadOptions, TimeUnit
from recommender.sources.reading import DateOrder, Timing
from recommender.sources.times import UNIT_LIMITS, cast_whole, numbers_among, spelling

_DAY_AND_MONTH = r"^\D*(?P<first>\d\d?)[-./ ]+(?P<second>\d\d?)[-./, ]+\d\d"
_EARLIEST_UNIX = 1e8  # 1973. A smaller number counts something else, or from some other start


class UnclearDatesError(RecommenderError):
    """Nothing says whether the day or the month is first."""


def timing_of(pieces: Iterable[pa.Array], options: ReadOptions) -> Timing:
    """Looks at no more of a column than it takes to leave no doubt."""
    found = Timing(unit=options.time_unit or ("unix" if options.time_format == "%s" else None))
    if options.time_format and options.time_format.startswith(("%d", "%m")):
        found.order = "day" if options.time_format.startswith("%d") else "month"
    for piece in pieces:
        if pa.types.is_temporal(piece.type):
            break
        numbers, has_dates = cast_whole(piece, (pa.float64(),)), False
        if numbers is None:
            cells = clean_text(as_text(distinct(piece).dictionary))
            numbers = numbers_among(cells)
            _hear_dates(cells, found)
            has_dates = bool(pc.match_substring_regex(cells.filter(numbers.is_null()), r"\d").true_count)
        numbers = numbers.filter(pc.and_(pc.is_finite(numbers), pc.not_equal(numbers, 0)))  # 0 stands for no time
        if len(numbers):
            bounds = [bound.as_py() for bound in pc.min_max(numbers).values()] + list(found.span or ())
            found.span = min(bounds), max(bounds)
        is_unix = found.span is not None and _credible_unit(found.span) == "unix"
        if (has_dates or is_unix) and (found.order or not found.example):
            break
    return found


def _hear_dates(cells: pa.Array, found: Timing) -> None:
    fields = pc.extract_regex(cells, _DAY_AND_MONTH)
    dates, fields = cells.filter(fields.is_valid()), fields.drop_null()
    if not len(dates):
        return
    first, second = (fields.field(name).cast(pa.int64()) for name in ("first", "second"))
    n_day_first, n_month_first = (pc.greater(field, 12).true_count for field in (first, second))
    if not found.order and (n_day_first or n_month_first):
        found.order = "day" if n_day_first >= n_month_first else "month"
    differing = dates.filter(pc.not_equal(first, second))
    found.example = (differing if len(differing) else dates)[0].as_py() if not found.is_ambiguous else found.example
    found.is_ambiguous |= bool(len(differing))


def _credible_unit(span: tuple[float, float]) -> TimeUnit | None:
    """The unit in which these numbers are all dates of our own age."""
    low, high = span
    if any(1900 * 10**digits <= low <= high < 2100 * 10**digits for digits in (0, 4, 10)):
        return "digits"
    if 20_000 <= low <= high < 80_000:
        return "spreadsheet"
    return "unix" if low >= _EARLIEST_UNIX else None


def settle_times(timings: Sequence[tuple[str, Timing]]) -> None:
    """Yesterday's 02/03 is settled by another file's 25/03, and one file's 20,010 by another's 100."""
    orders: set[DateOrder] = {timing.order for _, timing in timings if timing.order}
    spans = [timing.span for _, timing in timings if timing.span and not timing.unit]
    shared: TimeUnit | None = None
    if spans and not all(map(_credible_unit, spans)):  # they are just counts, so only their order matters
        highest = max(high for _, high in spans)
        shared = next((unit for unit, limit in UNIT_LIMITS.items() if highest < limit), "nanoseconds")
    for name, timing in timings:
        if timing.example and not timing.order:
            if timing.is_ambiguous and len(orders) != 1:
                day, month = (spelling(timing.example, first) for first in ("day", "month"))
                raise UnclearDatesError(
                    f"{name}: in dates such as {timing.example!r}, the day and the month cannot be told apart. "
                    f"Pass --time-format '{day}' if the day is first, or --time-format '{month}' if the month is."
                )
            timing.order = min(orders, default="day")
        if timing.span and not timing.unit:
            timing.unit = shared or _credible_unit(timing.span)
