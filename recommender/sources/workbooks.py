"""The sheets of xlsx, xlsb, xls and ods workbooks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile, is_zipfile

from recommender.errors import RecommenderError
from recommender.sources.frames import cell_text
from recommender.sources.grid import Chunk, Grid, Record, chunk_of_records
from recommender.sources.headers import locate
from recommender.sources.heading import grid_of_records
from recommender.sources.limits import check_cells, check_in_memory, check_unpacked

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


def is_workbook(archive: ZipFile) -> bool:
    return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.namelist())


def sheets(path: Path, wanted: str | None) -> dict[str, Callable[[], Grid]]:
    """The sheet that the user named, or else every visible one, each to be read when it is called for."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if is_zipfile(path):
        _check_size(path)
    try:
        with path.open("rb") as file:  # given a path, calamine would trust its extension
            workbook = CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
        raise RecommenderError(f"it cannot be opened as a workbook ({error}). Is it damaged, or locked?") from None
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if wanted is not None:
        names = [workbook.sheet_names[locate(wanted, workbook.sheet_names, "sheet")]]
    return {name: partial(_grid, workbook, name) for name in names}


def _check_size(path: Path) -> None:
    """Calamine holds every cell of a sheet's rectangle, so two far corners are enough to exhaust memory."""
    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked, path.stat().st_size)
        check_in_memory(unpacked)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    _check_extent(iter(partial(sheet.read, 2**24), b""))


def _check_extent(blocks: Iterator[bytes]) -> None:
    # Cells that are only formatted close themselves, and do not count. Nor does the stated dimension, which has them.
    n_rows = n_columns = 0
    for block in blocks:
        if cells := re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', block):
            last = max({column for column, _ in cells}, key=lambda letters: (len(letters), letters))
            n_columns = max(n_columns, sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1])))
            n_rows = max(n_rows, int(cells[-1][1]))
            check_cells(n_rows, n_columns)


def _grid(workbook: CalamineWorkbook, name: str) -> Grid:
    from python_calamine import CalamineError, CellError, MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError as error:
        raise RecommenderError(f"its sheet {name!r} cannot be read ({error}).") from None
    check_cells(sheet.height, sheet.width)
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
    records = [
        Record(line, [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row])
        for line, row in enumerate(rows, start=top + 1)
    ]
    with suppress(MergedCellsNotSupported):  # a name merged down several rows belongs to each of them
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first >= top and 0 <= column - left < sheet.width:
                for record in records[first - top + 1 : last - top + 1]:
                    record.cells[column - left] = records[first - top].cells[column - left]

    def body(first_line: int, width: int, wanted: Sequence[int]) -> Iterator[Chunk]:
        yield chunk_of_records([record for record in records if record.line >= first_line], width, wanted)

    return grid_of_records(f"sheet {name!r} of a workbook", records, body)
