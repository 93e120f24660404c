"""Values as a reader wants them. A missing value is blank."""

from collections.abc import Callable, Sequence
from functools import partial
from math import floor, isfinite, log10
from typing import Any

from recommender.report.content import Bullets, Column
from recommender.wording import visible

_LONGEST_CELL = 90
_LONGEST_LINE = 600
_MOST_LINES = 40


def figure(value: float, digits: int = 4) -> str:
    """`digits` decimals for ratings of the usual size, fewer for large ones, and more for tiny ones."""
    if not isfinite(value):
        return ""
    magnitude = floor(log10(abs(value))) if value else 0
    if not -digits <= magnitude < 12:
        return f"{value:.2g}"
    return f"{value:,.{max(0, digits - max(0, magnitude))}f}"


def rating(value: float) -> str:
    return f"{value:.2f}" if 10 <= abs(value) < 100 else figure(value, 2)


def count(value: int) -> str:
    return f"{value:,}"


def share(value: float) -> str:
    return f"{value:.1%}" if isfinite(value) else ""


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds < 10 else f"{seconds:,.0f} s"


def shortened(text: str, length: int = _LONGEST_CELL) -> str:
    """The start of `text`, on one line. Nothing that a user supplies can make the report large."""
    shown = visible(text[: length + 1])
    return shown if len(shown) <= length else shown[: length - 1] + "…"


def path_end(path: str, length: int = 48) -> str:
    return path if len(path) <= length else "…" + path[1 - length :]


def line(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_LINE)


def bullets(lines: Sequence[str]) -> Bullets:
    left_out = [f"… and {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
    return Bullets([*map(line, lines[:_MOST_LINES]), *left_out])


def _column(heading: str, key: str, show: Callable[[Any], str], *, numeric: bool) -> Column:
    return Column(heading, lambda row: "" if row.get(key) is None else show(row[key]), numeric)


number = partial(_column, numeric=True)


def words(heading: str, key: str, show: Callable[[Any], str] = shortened) -> Column:
    return _column(heading, key, show, numeric=False)


def span(heading: str, low: str, high: str, show: Callable[[float], str]) -> Column:
    """A column of intervals."""
    ends = number("", low, show), number("", high, show)
    return Column(heading, lambda row: " to ".join(filter(None, (end.cell(row) for end in ends))), numeric=True)
