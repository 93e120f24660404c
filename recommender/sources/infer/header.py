"""The form of a text: its separator, where its table starts, and whether that has a header."""

import re
from collections import Counter
from itertools import takewhile, zip_longest

from recommender.sources.cells import UNRATED, is_number, read_rating
from recommender.sources.delimited import SEARCHED_ROWS, first_rows, text_grid
from recommender.sources.formats import Table
from recommender.sources.grid import DECORATION, Grid
from recommender.sources.names import SURE, meaning
from recommender.sources.options import ReadOptions
from recommender.sources.text import Text
from recommender.sources.times import looks_like_time, spelling
from recommender.wording import counted

_ONE_COLUMN = "\x1e"  # a separator that no text holds
# A tie goes to the earlier, which is rarer in text.
_SEPARATORS = {"::": "'::'", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "'|'", "\x01": "^A", " ": "spaces"}
_QUOTED = re.compile(r'(?<!\w)"(?:[^"]++|"")*+"(?!\w)')
Rows = list[list[str]]


def grid_of(table: Table, options: ReadOptions) -> tuple[Grid, dict[str, object]]:
    """Also the options that would give this grid again."""
    if not isinstance(text := table.content(), Text):
        return text, {}
    separator = "," if text.sheet else options.separator or _separator(text.head)
    found = first_rows(text, separator)
    lines, rows = list(found), list(found.values())
    if options.header_row is None:
        top = _header_row(rows) if rows else None
    else:
        top = next((place for place, line in enumerate(lines) if line >= options.header_row > 0), None)
    header, first = ([], 0) if not rows else _no_header(rows) if top is None else _header(rows, top)
    gaps = "in one column" if separator == _ONE_COLUMN else f"with {_SEPARATORS.get(separator, repr(separator))}"
    form = f"sheet {text.sheet!r} of a workbook" if text.sheet else f"text {gaps}"
    if n_skipped := first if top is None else top:
        form += f", below {counted(n_skipped, 'line')} of other text"
    grid = text_grid(text, form, separator, header, {line: found[line] for line in lines[first:]})
    place = {"sheet": text.sheet} if text.sheet else {"separator": separator}
    return grid, {**place, "header_row": 0 if top is None else lines[top]}


def _separator(head: bytes) -> str:
    """The one that splits the first lines most evenly."""
    start = b"\n".join(head.split(b"\n", 200)[:-1]).decode()
    if declared := re.match(r'"?sep=([ !#-~\t])"?\n', start):
        return declared[1]
    lines = [line for line in start.split("\n") if not re.match(DECORATION, line) and not line.startswith("# ")]
    if not lines:
        return _ONE_COLUMN
    bare = _QUOTED.sub("x", "\n".join(lines)).split("\n")
    # A stray quote hides the lines up to the next one, so those with no quote at all are heard again.
    bare += [line for line in lines if '"' not in line] if len(bare) < len(lines) / 2 else []
    if sum(re.fullmatch(r"[-\d. \t]+", line) is not None and " " in line.strip() for line in bare) > 0.9 * len(bare):
        return " "  # numbers hold no spaces, so these separate, whatever else does
    scores = {mark: _evenness(bare, mark) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    is_list = best not in lines[0] and _is_sure(lines[0].strip('"')) and not _names_ids("".join(lines[1:2]).split(best))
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
    return meaning(name).kind in ("user", "item", "rating") and meaning(name).rank <= SURE + 2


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
        is_named = _names_ids(row) or (fullest == 1 and place < 5 and _is_sure(row[0]))
        if (is_named and not any(map(is_number, row))) or _is_qualtrics(below):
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
    """A name is unlike the cells below it. A first rating by "guest", or of a film called "Time", is not."""
    row = ["", *row] if _is_r_header(row, below) else row
    if _counts_columns(row[not row[0] :]) and len(row) < 6:
        return False  # how pandas heads columns that have no names
    is_corner = bool(meaning(row[0]).kind) and not _is_value(row[0])
    if len(set(row)) == len(row) > 2 and _heads_a_pivot(row, below, is_corner):
        return True
    if len(row) < 7 and not is_corner and any(is_number(cell) and len(cell) < 3 for cell in row[2:]):
        return False
    votes, is_named, n_new = 0, False, 0
    for position, cell in enumerate(row[:200]):
        column = [other[position] for other in below if position < len(other) and other[position]]
        if read_rating(cell) is not UNRATED and cell not in column:
            is_named |= bool(meaning(cell).kind) and not _is_value(cell)
            if sum(map(_is_value, column)) > len(column) / 2:
                votes += -1 if _is_value(cell) else 2
            lacks_digits = not re.search(r"\d", cell) and all(re.search(r"\d", one) for one in column)
            n_new += len(column) > 3 and (2 * len(set(column)) <= len(column) or lacks_digits)
    return votes > 0 or (votes == 0 and (is_named or n_new == len(row)))


def _heads_a_pivot(row: list[str], below: Rows, is_corner: bool) -> bool:
    """A sheet's items may be numbers: under a corner that says so, or counting the columns, or beyond the ratings."""
    corner, *items = row
    are_numbers = all(map(is_number, items))
    if is_corner and (not any(map(looks_like_time, row)) if len(row) > 3 else are_numbers and _is_sure(corner)):
        return True
    if (not corner and all(other[0] for other in below)) or (len(row) > 5 and _counts_columns(row, corner == "1")):
        return True
    if _counts_columns(items, 1):
        return len(row) > 3 and all(other[0] != corner for other in below)
    if not (all(map(str.isdecimal, items)) and len(row) > 5 and below) or is_number(corner):
        return False
    return _highest(items) > _highest([cell for other in below for cell in other[1:]])


def _highest(cells: list[str]) -> float:
    return max((value for value in map(read_rating, cells) if value and value > 0), default=0)


def _no_header(rows: Rows) -> tuple[list[str], int]:
    """As `_header`. Only comments, pandas' column numbers and lines too short to be ratings are passed over."""
    least = min(3, _usual_width([[cell for cell in row if cell] for row in rows[::-1]]))

    def is_title(row: list[str]) -> bool:
        is_short = _filled(row) < least and not is_number(row[0]) and len(set(row)) <= least
        return is_short or row[0].startswith(("# ", "% ", "%%"))

    # Only a file in order of user would start with user 0's rating of item 1.
    is_in_order = len(rows[0]) <= 3 and (len(rows) < 5 or not {"0", "1"}.isdisjoint(row[0] for row in rows[1:5]))
    is_numbering = _counts_columns(rows[0][not rows[0][0] :]) and not (is_in_order and is_number(rows[-1][0]))
    first = min(is_numbering or len(list(takewhile(is_title, rows))), len(rows) - 1)
    return [""] * _usual_width(rows[first:]), int(first)


def _header(rows: Rows, top: int) -> tuple[list[str], int]:
    """The columns' names, and the first row of data."""
    header, below, end = rows[top], rows[top + 1 : top + 50], top + 1
    if _is_qualtrics(below):
        return _lowest(rows[top : top + 2]), top + 3
    if header[0] == "#" and below and len(header) == _usual_width(below) + 1:  # "# user item rating"
        return header[1:], end
    if _is_r_header(header, below) and (not _names_ids(header) or [row[0] for row in below[:2]] == ["1", "2"]):
        return ["", *header], end
    while end < min(top + 3, len(rows) - 1) and not _names_ids(rows[end - 1]):
        upper, lower = rows[end - 1], rows[end]
        is_grouping = not all(upper[1:]) or len(set(upper)) < len(upper)
        is_names = _filled(lower) > 1 and not any(_is_value(cell) for cell in lower if cell)
        # pandas names the columns' axis, and the rows' below it.
        is_axis = _is_sure(lower[0]) and (_is_sure(upper[0]) if _filled(lower) == 1 else is_grouping and not upper[0])
        if not (is_axis or (is_grouping and is_names and _is_header(lower, rows[end + 1 : end + 50]))):
            break
        end += 1
    return _lowest([[header[0].removeprefix("# "), *header[1:]], *rows[top + 1 : end]]), end


def _lowest(headers: Rows) -> list[str]:
    return [next(filter(None, names), "") for names in zip_longest(*headers[::-1], fillvalue="")]
