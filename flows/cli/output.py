"""What commands print: results to standard output, notes to standard error. Users' text stays text in both."""

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from csv import writer
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import IO, TYPE_CHECKING

from cyclopts import Parameter

from recommender.errors import RecommenderError
from recommender.wording import visible

if TYPE_CHECKING:
    import pyarrow as pa

WIDEST_PADDING = 60  # one long cell should not push every other row's columns off the screen
FORMULA = re.compile(r"(?s)^(?:=|[-+@].*[(|])")  # text that a spreadsheet would run; DuckDB uses the pattern too
FORMATS = ("xlsx", "parquet", "csv")


@Parameter(name="*")
@dataclass(frozen=True)
class Output:
    csv: bool = False
    "Print CSV, with every column."
    out: Path | None = None
    "Write every column to this file instead: .xlsx, .parquet or .csv."

    def __post_init__(self) -> None:
        if self.out is None:
            return
        if self.format not in FORMATS:
            raise RecommenderError(f"--out takes a file that ends in .xlsx, .parquet or .csv, not {self.out}.")
        if self.csv and self.format != "csv":
            raise RecommenderError(f"Give --csv or --out {self.out}, not both.")
        if not self.out.parent.is_dir() or (self.out.exists() and not self.out.is_file()):
            raise RecommenderError(f"--out takes a file in a folder that exists, not {self.out}.")

    @property
    def format(self) -> str | None:
        """One of FORMATS, or None if the command should print for people."""
        return self.out.suffix[1:].lower() if self.out else "csv" if self.csv else None

    def write_rows(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        if self.format == "csv":
            with self.text() as text:
                writer(_UnixLines(text)).writerows(map(defused, row) for row in chain([columns], rows))
        elif self.format == "xlsx":
            from .workbook import write_workbook

            with self.draft() as file:
                write_workbook(file, columns, rows)
        elif self.format == "parquet":
            import pyarrow as pa

            self.write_tables([pa.table(_by_column(len(columns), list(rows)), names=list(columns))])
        else:
            print_rows(columns, rows)

    def write_tables(self, tables: Iterable["pa.Table"]) -> None:
        """One table or more, all with the same columns. Parquet keeps their types."""
        first = next(rest := iter(tables))
        if self.format != "parquet":
            return self.write_rows(first.column_names, chain.from_iterable(map(rows_of, chain([first], rest))))
        from pyarrow.parquet import ParquetWriter

        with self.draft() as file, ParquetWriter(file, first.schema) as parquet:
            for table in chain([first], rest):
                parquet.write_table(table)
        return None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        if self.out is None:
            yield sys.stdout
            return
        with self.draft() as file, file.open("w", encoding="utf-8", newline="") as text:
            yield text

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Where to write. It takes the place of `out` only once it is whole."""
        assert self.out
        target = self.out.resolve()
        with tempfile.TemporaryDirectory(prefix=".recommender-", dir=target.parent) as folder:
            yield (file := Path(folder, "rows"))
            if target.exists():
                file.chmod(target.stat().st_mode)
            file.replace(target)
        note(f"Wrote {self.out}.")


FOR_PEOPLE = Output()  # a command that prints rows declares `output: Output = FOR_PEOPLE`


def say(text: str = "") -> None:
    """Print lines of a result."""
    print(_visible_lines(text), flush=True)


def note(text: str) -> None:
    """Print lines that are not part of the result: progress, warnings and errors."""
    print(_visible_lines(text), file=sys.stderr)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print an aligned table."""
    print("\n".join(_table_lines(columns, list(rows))))


def rows_of(table: "pa.Table") -> Iterator[tuple[object, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def defused(value: object) -> object:
    """An apostrophe makes a spreadsheet show a formula, and not run it."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


class _UnixLines:
    """Ends CSV rows with LF. Told to do so itself, Python's writer would leave a CR inside an id unquoted."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def write(self, row: str) -> None:
        self._text.write(row[:-2] + "\n")


def _by_column(n_columns: int, rows: list[Sequence[object]]) -> list[list[object]]:
    return [[row[place] for row in rows] for place in range(n_columns)]


def _visible_lines(text: str) -> str:
    return "\n".join(visible(line) for line in text.split("\n"))


def _table_lines(columns: Sequence[str], rows: list[Sequence[object]]) -> list[str]:
    padded = map(_padded_column, columns, _by_column(len(columns), rows))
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
