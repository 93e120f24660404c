"""Rows as an xlsx workbook, in which text stays text."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from recommender.errors import RecommenderError

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767  # of a sheet, below its header, and of a cell
_FIRST_ROUNDED = 10**15  # a spreadsheet keeps 15 digits
_FIRST_WHOLE_YEAR = 1901
_COLUMN_WIDTH = 20  # enough for a date and time


def check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise RecommenderError(f"An xlsx file holds at most {most:,} {what}. Write .parquet or .csv instead.")


def write_workbook(file: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    check_size(len(columns), MOST_COLUMNS, "columns")
    try:
        with Workbook(file, {"constant_memory": True, "tmpdir": file.parent, "use_zip64": True}) as book:
            sheet = _Sheet(book, len(columns))
            for line, row in enumerate(chain([columns], rows)):
                check_size(line, MOST_ROWS, "rows")
                for place, value in enumerate(row):
                    sheet.write(line, place, value)
    except FileCreateError as error:
        raise error.args[0] from None  # the system's own


class _Sheet:
    def __init__(self, book: Workbook, n_columns: int) -> None:
        self._sheet = book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, n_columns - 1, _COLUMN_WIDTH)
        self._text, self._day, self._moment = (
            book.add_format({"num_format": form}) for form in ("@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )

    def write(self, line: int, place: int, value: object) -> None:
        """What a spreadsheet would round or cannot hold goes in as text."""
        match value:
            case None:
                pass
            case bool():
                self._sheet.write_boolean(line, place, value)
            case float() if math.isfinite(value):
                self._sheet.write_number(line, place, value)
            case int() | Decimal() if -_FIRST_ROUNDED < value < _FIRST_ROUNDED:
                self._sheet.write_number(line, place, value)
            case datetime() if value.year >= _FIRST_WHOLE_YEAR:
                in_utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
                self._sheet.write_datetime(line, place, in_utc, self._moment)
            case date() if value.year >= _FIRST_WHOLE_YEAR:
                self._sheet.write_datetime(line, place, value, self._day)
            case _:
                self._write_text(line, place, str(value))

    def _write_text(self, line: int, place: int, text: str) -> None:
        check_size(len(text), MOST_CHARACTERS, "characters in a cell")
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and copy it unescaped
            self._sheet.write_rich_string(line, place, text[0], text[1], text[2:], self._text)
        else:
            self._sheet.write_string(line, place, text, self._text)
