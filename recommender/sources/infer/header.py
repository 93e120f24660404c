"""The form of a text: its separator, where its table starts, and whether that has a header."""

import re
from collections import Counter
from itertools import takewhile

from recommender.sources.cells import UNRATED, is_number, read_rating
from recommender.sources.delimited import SEARCHED_ROWS, Row, first_rows, text_grid
from recommender.sources.formats import Table
from recommender.sources.grid import DECORATION, Grid
from recommender.sources.names import SURE, meaning
from recommender.sources.options import ReadOptions
from recommender.sources.reading import Form
from recommender.sources.text import Text
from recommender.sources.times import looks_like_time, spelling
from recommender.wording import counted

_ONE_COLUMN = "\x1e"  # a separator that no text holds
# A tie goes to the earlier, which is rarer in text.
_SEPARATORS = {
    "::": "'::'",
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "'|'",
    "\x01": "control-A",
    " ": "spaces",
}
_QUOTED = re.compile(r'(?<!\w)"(?:[^"]++|"")*+"(?!\w)')
Rows = list[list[str]]


def grid_of(table: Table, options: ReadOptions) -> tuple[Grid, Form | None]:
    text = table.content()
    if not isinstance(text, Text):
        return text, None
    separator = "," if text.sheet else options.separator or _separator(text.head)
    found = first_rows(text, separator)
    form = _form(text, separator, found, options)
    return text_grid(text, form, found), form


def _form(text: Text, separator: str, found: list[Row], options: ReadOptions) -> Form:
    lines, rows = [row.line for row in found], [row.cells for row in found]
    if options.header_row is None:
        top = _header_row(rows) if rows else None
    else:
        top = next((place for place, line in enumerate(lines) if line >= options.header_row > 0), None)
    heads: list[int] = []
    if top is None:
        shift, first = 0, _first_data_row(rows) if rows else 0
        width = _usual_width(rows[first:]) if rows else 0
    else:
        heads, shift, first = _header(rows, top)
        width = max(len(rows[head]) for head in heads) + shift
    account = (
        f"sheet {text.sheet!r} of a workbook"
        if text.sheet
        else f"text with {_SEPARATORS.get(separator, repr(separator))}"
    )
    if separator == _ONE_COLUMN:
        account = "text in one column"
    if n_skipped := first if top is None else top:
        account += f", below {counted(n_skipped, 'line')} of other text"
    first_line = lines[first] if first < len(rows) else text.head.count(b"\n") + 1
    header_lines = [lines[head] for head in heads]
    return Form(
        separator=separator, header_lines=header_lines, first_line=first_line, width=width, shift=shift, account=account
    )


def _separator(head: bytes) -> str:
    """The one that splits the first lines most evenly."""
    start = b"\n".join(head.split(b"\n", 200)[:-1]).decode()
    if declared := re.match(r'"?sep=([ -~\t])"?\n', start):
        return declared[1]
    lines = [line for line in start.split("\n") if not re.match(DECORATION, line) and not line.startswith("# ")]
    bare = _QUOTED.sub("x", "\n".join(lines)).split("\n")
    # A stray quote hides the lines up to the next one, so those with no quote at all are heard again.
    bare += [line for line in lines if '"' not in line] if len(bare) < len(lines) / 2 else []
    if sum(re.fullmatch(r"[-\d. \t]+", line) is not None and " " in line.strip() for line in bare) > 0.9 * len(bare):
        return " "  # numbers hold no spaces, so these separate, whatever else does
    scores = {mark: _evenness(bare, mark) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    is_list = (
        len(lines) > 1
        and best not in lines[0]
        and _is_sure(lines[0].strip('"'))
        and not _names_ids(lines[1].split(best))
    )
    return best if scores[best] > (0.8 if is_list else 0.3) else _ONE_COLUMN


def _evenness(lines: list[str], separator: str) -> float:
    widths = Counter(len(line.split(None if separator == " " else separator)) for line in lines)
    del widths[1]
    width, n_even = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    score = (n_even + widths.total()) / (2 * len(lines)) * (1 if width > 2 else 0.8)
    if separator == " ":  # titles hold spaces, so these must be far more even than any other separator
        return 0.6 * score if n_even > (0.6 if width > 2 else 0.99) * len(lines) else 0
    return score


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _usual_width(rows: Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _is_sure(name: str) -> bool:
    return meaning(name).kind in ("user", "item", "rating") and meaning(name).doubt <= SURE + 2


def _names_ids(row: list[str]) -> bool:
    """Whether a row names two of the user, the item and the rating."""
    return len({meaning(name).kind for name in row[:100]} & {"user", "item", "rating"}) > 1


def _is_value(cell: str) -> bool:
    return read_rating(cell) is not None or spelling(cell) is not None


def _header_row(rows: Rows) -> int | None:
    width = max([_usual_width(rows[::-1]), *(len(row) for row in rows[:SEARCHED_ROWS] if not any(map(is_number, row)))])
    fullest = max(_filled(row[:width]) for row in rows)
    for place, row in enumerate(rows[:SEARCHED_ROWS]):
        below, above = rows[place + 1 : place + 50], rows[place - 1] if place else []
        if (_names_ids(row) and not any(map(is_number, row))) or (fullest == 1 and place < 5 and _is_sure(row[0])):
            return place
        if _is_qualtrics(below):
            return place
        lacks_only_corner = _filled(row) == fullest - 1 > 1 and (not row[0] or _is_r_header(row, below))
        is_detail = any(_names_ids(other) and not any(map(_is_value, other)) for other in below[:8])
        if (_filled(row) > 0.75 * fullest or lacks_only_corner) and fullest > 1 and not is_detail:
            if _is_header(row, below):
                return place
            if 2 * _filled(above) >= max(fullest, 4) and len(above) >= len(row) and _is_header(above, [row, *below]):
                return place - 1  # a header with gaps
            if not row[0].startswith("#"):
                break
    return 0 if fullest == 1 and meaning(rows[0][0]).kind else None


def _is_qualtrics(below: Rows) -> bool:
    """It writes a row of codes, one of questions and one of metadata."""
    return len(below) > 1 and below[1][0].startswith('{"ImportId"')


def _is_r_header(row: list[str], below: Rows) -> bool:
    """R's write.table gives the column of row names no header at all."""
    if not below or not all(len(other) == len(row) + 1 for other in below):
        return False
    return any(other[-1] for other in below) and len({other[0] for other in below}) == len(below)


def _counts_columns(row: list[str], first: int = 0) -> bool:
    return row == [str(first + step) for step in range(len(row))]


def _is_header(row: list[str], below: Rows) -> bool:
    row = ["", *row] if _is_r_header(row, below) else row
    is_varied = len(set(row)) == len(row) > 2
    if _counts_columns(row[not row[0] :]) and len(row) < 6:
        return False  # how pandas heads columns that have no names
    if (len(row) > 5 and (_counts_columns(row) or _counts_columns(row, 1))) or (
        is_varied and not row[0] and all(other[0] for other in below)
    ):
        return True  # a pivot table, whose item ids may be numbers
    is_corner = bool(meaning(row[0]).kind) and not _is_value(row[0])
    if len(row) < 7 and not is_corner and any(is_number(cell) and len(cell) < 3 for cell in row[2:]):
        return _counts_columns(row[1:], 1) and len(row) > 3 and all(other[0] != row[0] for other in below)
    votes, is_named, n_new = 0, False, 0
    for position, cell in enumerate(row[:200]):
        column = [other[position] for other in below if position < len(other) and other[position]]
        if read_rating(cell) is not UNRATED and cell not in column:
            is_named = is_named or (bool(meaning(cell).kind) and not _is_value(cell))
            if column and sum(map(_is_value, column)) > len(column) / 2:
                votes += -1 if _is_value(cell) else 2
            has_digits = [bool(re.search(r"\d", one)) for one in [cell, *column]]
            n_new += len(column) > 3 and (
                2 * len(set(column)) <= len(column) or has_digits == [False] + [True] * len(column)
            )
    # A first rating by "guest", or of a film called "Time", is not a header; but a sheet's items may be numbers.
    heads_a_sheet = is_corner and is_varied and len(row) > 3 and not any(map(looks_like_time, row))
    is_unlike = votes == 0 and (is_named or n_new == len(row))
    return (
        votes > 0
        or is_unlike
        or heads_a_sheet
        or (is_corner and _is_sure(row[0]) and is_varied and all(map(is_number, row[1:])))
        or _is_above_ratings(row, below)
    )


def _is_above_ratings(row: list[str], below: Rows) -> bool:
    """Whether a row of numbers is the item ids of a sheet, being all different and larger than what is below."""
    ids = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 19]
    if len(set(ids)) < max(5, len(row) - 1) or not below:
        return False
    values = [read_rating(cell) for other in below for cell in other[1:] if cell]
    return not is_number(row[0]) and max(ids) > max((value for value in values if value and value > 0), default=0)


def _first_data_row(rows: Rows) -> int:
    """Above a table with no header, only comments and lines too short to be ratings are passed over."""
    least = min(3, _usual_width([[cell for cell in row if cell] for row in rows[::-1]]))
    first = rows[0]
    # Only a file in order of user would start with user 0's rating of item 1.
    is_in_order = len(first) <= 3 and (len(rows) < 5 or not {"0", "1"}.isdisjoint(row[0] for row in rows[1:5]))
    if len(rows) > 1 and _counts_columns(first[not first[0] :]) and not (is_in_order and is_number(rows[-1][0])):
        return 1

    def is_title(row: list[str]) -> bool:
        return row[0].startswith(("# ", "% ", "%%")) or (
            _filled(row) < least and not is_number(row[0]) and len(set(row)) <= least
        )

    return min(len(list(takewhile(is_title, rows))), len(rows) - 1)


def _header(rows: Rows, top: int) -> tuple[list[int], int, int]:
    """The rows that name the columns, how far their names are shifted, and the first row of data."""
    header, below = rows[top], rows[top + 1 : top + 50]
    if _is_qualtrics(below):
        return [top, top + 1], 0, top + 3
    if header[0] == "#" and below and len(header) == _usual_width(below) + 1:  # "# user item rating"
        return [top], -1, top + 1
    if _is_r_header(header, below) and (not _names_ids(header) or [row[0] for row in below[:2]] == ["1", "2"]):
        return [top], 1, top + 1
    end = top + 1
    while end < min(top + 3, len(rows) - 1) and not _names_ids(rows[end - 1]):
        upper, lower = rows[end - 1], rows[end]
        is_grouping = not all(upper[1:]) or len(set(upper)) < len(upper)
        is_names = _filled(lower) > 1 and not any(_is_value(cell) for cell in lower if cell)
        # pandas names the columns' axis, and the rows' below it.
        is_axis = _is_sure(lower[0]) and (_is_sure(upper[0]) if _filled(lower) == 1 else is_grouping and not upper[0])
        if not (is_axis or (is_grouping and is_names and _is_header(lower, rows[end + 1 : end + 50]))):
            break
        end += 1
    return list(range(top, end)), 0, end
