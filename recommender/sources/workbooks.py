"""The sheets of xlsx, xlsb, xls and ods workbooks."""

import csv
import fnmatch
import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

from recommender.errors import RecommenderError
from recommender.sources.frames import cell_text
from recommender.sources.limits import check_cells, check_in_memory, check_unpacked
from recommender.sources.names import locate
from recommender.sources.text import Text


def is_workbook(archive: ZipFile) -> bool:
    return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.namelist())


def sheets(file: IO[bytes], wanted: str | None) -> dict[str, Callable[[], Text]]:
    """The sheet that the user named, or else every visible one, each to be read when it is called for."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if is_zipfile(file):
        _check_size(file)
    try:
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
        raise RecommenderError(f"it cannot be opened as a workbook ({error}). Is it damaged, or locked?") from None
    shown = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
    names = [sheet.name for sheet in workbook.sheets_metadata if (sheet.visible, sheet.typ) == shown]
    if wanted is not None:
        names = [workbook.sheet_names[locate(wanted, workbook.sheet_names, "sheet")]]
    return {name: partial(_as_csv, workbook, name) for name in names}


def _check_size(file: IO[bytes]) -> None:
    """Calamine holds every cell of a sheet's rectangle, so two far corners are enough to exhaust memory."""
    with ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked, file.seek(0, io.SEEK_END))
        check_in_memory(unpacked)
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                _check_extent(sheet)


def _check_extent(sheet: IO[bytes]) -> None:
    # Cells that are only formatted close themselves, and do not count. Nor does the stated dimension, which has them.
    n_rows = n_columns = 0
    while block := sheet.read(2**24):
        if cells := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', block):
            last = max({column for column, _ in cells}, key=lambda letters: (len(letters), letters))
            n_columns = max(n_columns, sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1])))
            n_rows = max(n_rows, int(cells[-1][1]))
            check_cells(n_rows, n_columns)


def _as_csv(workbook: Any, name: str) -> Text:
    """A line for each row, so that a sheet is read just as the CSV saved from it would be."""
    from python_calamine import CalamineError, CellError, MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError as error:
        raise RecommenderError(f"its sheet {name!r} cannot be read ({error}).") from None
    check_cells(sheet.height, sheet.width)
    top, left = sheet.start or (0, 0)
    rows = [
        [cell.value if isinstance(cell, CellError) else re.sub("[\r\n]+", " ", cell_text(cell)) for cell in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    with suppress(MergedCellsNotSupported):  # a name merged down several rows belongs to each of them
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([[]] * top + rows)
    content = out.getvalue().encode()
    return Text(lambda: iter([content]), "utf-8", sheet=name)
