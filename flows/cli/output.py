"""What commands print: results to standard output, notes to standard error. Users' text stays text in both."""

import sys
from collections.abc import Iterable, Sequence
from csv import writer
from datetime import datetime
from numbers import Number

from recommender.wording import visible

WIDEST_PADDING = 60  # one long cell should not push every other row's columns off the screen


def say(text: str = "") -> None:
    """Print lines of a result."""
    print(_visible_lines(text), flush=True)


def note(text: str) -> None:
    """Print lines that are not part of the result: progress, warnings and errors."""
    print(_visible_lines(text), file=sys.stderr)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], csv: bool = False) -> None:
    """Print an aligned table for people, or stream CSV for programs, with every value exactly as it is."""
    if csv:
        out = writer(_UnixLines())
        out.writerow(columns)
        out.writerows(rows)
    else:
        print("\n".join(_table_lines(columns, list(rows))))


class _UnixLines:
    """Ends CSV rows with LF. Told to do so itself, Python's writer would leave a CR inside an id unquoted."""

    def write(self, row: str) -> None:
        sys.stdout.write(row[:-2] + "\n")


def _visible_lines(text: str) -> str:
    return "\n".join(visible(line) for line in text.split("\n"))


def _table_lines(columns: Sequence[str], rows: list[Sequence[object]]) -> list[str]:
    padded = [_padded_column(name, [row[position] for row in rows]) for position, name in enumerate(columns)]
    return ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]


def _padded_column(name: str, values: list[object]) -> list[str]:
    """A column's heading, rule and cells at one width; numbers are set to the right."""
    from rich.cells import cell_len

    is_numeric = any(isinstance(value, Number) and not isinstance(value, bool) for value in values)
    heading, *cells = [_cell(value) for value in (name, *values)]
    width = min(max(map(cell_len, (heading, *cells))), WIDEST_PADDING)

    def pad(cell: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if is_numeric else cell + gap

    return [pad(heading), "-" * width, *map(pad, cells)]


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.0001 else f"{value:.4f}"
    if isinstance(value, datetime):
        return value.isoformat(sep=" ", timespec="seconds")
    return visible(str(value))
