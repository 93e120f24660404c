"""Where a table starts in a text file or a sheet, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from recommender.sources.cells import UNRATED, is_number, read_rating
from recommender.sources.grid import SAMPLE_ROWS, Chunk, Grid, Record, sample_size
from recommender.sources.headers import is_sure, named_columns, role_of
from recommender.sources.times import looks_like_time, spelling
from recommender.sources.vocabulary import is_known_header, is_measure
from recommender.wording import counted

Body = Callable[[int, int, Sequence[int]], Iterator[Chunk]]  # first line, width, wanted columns

_SEARCHED_ROWS = 60
_DIGITS = set("0123456789")
_DECORATION = re.compile(r"[\s,;|\0\x1a]*|```\w*|[\s|+:]*[-=─]{3}[-=─\s|+:,;]*|\(\d+ rows?( affected)?\)|sep=.")


def is_decoration(line: str) -> bool:
    """Whether a line is an empty row, a rule, a code fence or a database client's row count."""
    return line[:1] not in _DIGITS and _DECORATION.fullmatch(line.replace('""', "").strip()) is not None


def grid_of_records(form: str, head: Sequence[Record], body: Body) -> Grid:
    """The table whose first records are `head`."""
    width = max((len(record.cells) for record in head[:_SEARCHED_ROWS]), default=1)
    records = [
        Record(record.line, [cell.strip() for cell in record.cells])
        for record in head[: sample_size(width) + _SEARCHED_ROWS]
        if not is_decoration(",".join(record.cells))
    ]
    rows = [record.cells for record in records]
    if not rows:
        return Grid(form, [], [], lambda wanted: iter(()))
    if len(rows) > 2 and rows[2][0].startswith('{"ImportId"'):  # Qualtrics: codes, then questions, then metadata
        top, first = 0, 3
        header = [code if is_measure(code) else question for code, question in zip(*rows[:2], strict=False)]
    elif _is_unnamed_frame(rows):
        top = first = 1
        header = [""] * len(rows[0])
    elif (found := _header_row(rows)) is None:
        top = first = _first_data_row(rows)
        header = [""] * _usual_width(rows[first:])
    else:
        top = found
        header, first = _header(rows, top)
    first_line = records[first].line if first < len(records) else records[-1].line + 1 + "".join(rows[-1]).count("\n")
    notes = [f"skipped {counted(top, 'line')} above the table"] if top else []
    sample = rows[first : first + SAMPLE_ROWS]
    return Grid(form, header, sample, lambda wanted: body(first_line, len(header), wanted), notes)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _is_unnamed_frame(rows: list[list[str]]) -> bool:
    """Whether pandas numbered three or four columns that had no names, so that the first row says nothing."""
    firsts = [row[0] for row in rows[1:5]]
    if rows[0] in (["", "0", "1", "2"], ["", "0", "1", "2", "3"]):
        return firsts == ["0", "1", "2", "3"]
    # Only a file in order of user would start with user 0's rating of item 1.
    return rows[0] == ["0", "1", "2"] and len(firsts) == 4 and {"0", "1"}.isdisjoint(firsts)


def _header_row(rows: list[list[str]]) -> int | None:
    if _names_all_roles(rows[0]):
        return 0
    width = max(
        _usual_width(rows[::-1]), *(len(row) for row in rows[:_SEARCHED_ROWS] if not any(map(is_number, row))), 0
    )
    fullest = max(_filled(row[:width]) for row in rows)
    for position, row in enumerate(rows[:_SEARCHED_ROWS]):
        if _names_all_roles(row) or (fullest == 1 and position < 5 and is_sure(row[0])):
            return position
        if _filled(row) >= 3 and any(map(is_number, row)) and _filled(row) >= fullest:
            break  # the data has begun
    for position, row in enumerate(rows[:_SEARCHED_ROWS]):
        below = rows[position + 1 : position + 50]
        lacks_only_corner = _filled(row) == fullest - 1 > 1 and (not row[0] or _is_r_header(row, below))
        if _filled(row) > 0.75 * fullest or lacks_only_corner or (_filled(row) > 2 and _names_roles(row)):
            if _is_header(row, below):
                return position
            above = rows[position - 1] if position else []
            if 2 * _filled(above) >= max(fullest, 4) and len(above) >= len(row) and _is_header(above, [row, *below]):
                return position - 1  # a header with gaps
            if not row[0].startswith("#"):
                return None
    return None


def _names_all_roles(row: list[str]) -> bool:
    return len(row) < 100 and len(named_columns(row).keys() - {"time"}) == 3


def _names_roles(row: list[str]) -> bool:
    return len(named_columns(row).keys() - {"time"}) > 1


def _is_r_header(row: list[str], below: list[list[str]]) -> bool:
    """R's write.table gives the column of row names no header at all."""
    if not below or not all(len(other) == len(row) + 1 for other in below):
        return False
    return any(other[-1] for other in below) and len({other[0] for other in below}) == len(below)


def _is_value(cell: str) -> bool:
    return read_rating(cell) is not None or spelling(cell) is not None


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    if _is_r_header(row, below):
        row = ["", *row]
    if len(row) > 5 and any(row == [str(first + step) for step in range(len(row))] for first in (0, 1)):
        return True
    if not row[0] and all(row[1:]) and len(set(row)) == len(row) > 2 and all(other[0] for other in below):
        return True  # a pivot table, whose item ids may be numbers
    if (
        len(row) < 7
        and row[0]
        and not is_known_header(row[0])
        and any(is_number(cell) and len(cell) < 3 for cell in row[2:])
    ):
        return False  # a rating, whatever its ids look like
    votes, is_named = 0, False
    for position, cell in enumerate(row[:200]):
        column = [other[position] for other in below if position < len(other) and other[position]]
        if read_rating(cell) is UNRATED or cell in column:
            continue
        is_named = is_named or is_known_header(cell)
        if column and sum(map(_is_value, column)) > len(column) / 2:
            votes += -1 if _is_value(cell) else 2
    # A first rating by "guest", or of a film called "Time", is not a header; but a sheet's items may be numbers.
    heads_a_sheet = (
        is_known_header(row[0]) and len(row) > 3 and len(set(row)) == len(row) and not any(map(looks_like_time, row))
    )
    return votes > 0 or (is_named and (votes == 0 or heads_a_sheet)) or _is_above_ratings(row, below)


def _is_above_ratings(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row of numbers is the item ids of a sheet, being all different and larger than what is below."""
    ids = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 19]
    if len(set(ids)) < max(5, len(row) - 1) or not below:
        return False
    values = [read_rating(cell) for other in below for cell in other[1:] if cell]
    return not is_number(row[0]) and max(ids) > max((value for value in values if value and value > 0), default=0)


def _first_data_row(rows: list[list[str]]) -> int:
    """Above a table with no header, only comments and lines too short to be ratings are passed over."""
    least = min(3, _usual_width([[cell for cell in row if cell] for row in rows[::-1]]))

    def is_title(row: list[str]) -> bool:
        if row == [str(position) for position in range(len(row))] and (len(row) > 3 or not is_number(rows[-1][0])):
            return True  # how pandas heads columns that have no names
        return row[0].startswith(("# ", "% ", "%%")) or (
            _filled(row) < least and not is_number(row[0]) and len(set(row)) <= least
        )

    return min(len(list(takewhile(is_title, rows))), len(rows) - 1)


def _header(rows: list[list[str]], top: int) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data."""
    header, below = rows[top], rows[top + 1 : top + 50]
    if header[0] == "#" and below and len(header) == _usual_width(below) + 1:  # "# user item rating"
        header = header[1:]
    if len(below) > 2 and len(header) > 2 and not header[0] and len(set(header[1:])) == 1 and role_of(below[0][0]):
        return _header(rows, top + 1)  # a pandas pivot repeats the name of its values above the items
    if below and role_of(below[0][0]) and role_of(header[0]) and _filled(below[0]) == 1:
        return [below[0][0], *header[1:]], top + 2  # pandas can name the columns' axis, and the rows' below it
    is_grouping = not all(header[1:]) or len(set(header)) < len(header)
    if is_grouping and len(below) > 1 and not _names_roles(header) and _is_second_header(below[0], below[1:]):
        return [
            lower or upper for upper, lower in zip([*header, *[""] * len(below[0])], below[0], strict=False)
        ], top + 2
    if _is_r_header(header, below) and (not _names_roles(header) or [row[0] for row in below[:2]] == ["1", "2"]):
        header = ["", *header]
    return [header[0].removeprefix("# "), *header[1:]], top + 1


def _is_second_header(row: list[str], below: list[list[str]]) -> bool:
    return _filled(row) > 1 and not any(_is_value(cell) for cell in row if cell) and _is_header(row, below)
