"""How the lines of a text file split into fields."""

import re
from collections import Counter
from functools import cache

from recommender.sources.cells import is_number
from recommender.sources.grid import Record
from recommender.sources.headers import role_of
from recommender.sources.heading import is_decoration

ONE_COLUMN = "\x1e"  # a separator that no text holds
SEPARATORS = {
    "::": "'::'",
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "'|'",
    "\x01": "control-A",
    " ": "spaces",
}
UNCLOSED_QUOTE = "a quote that is never closed"
_SNIFFED_LINES = 100


class Dialect:
    """Splits records as RFC 4180 does, and forgives what it does not: a stray quote is an ordinary character."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        gap = r"[ \t]+" if separator == " " else re.escape(separator)
        pad = "" if separator == " " else " *+"
        end = rf"(?={gap}|\n)"
        quoted = rf'{pad}"((?:[^"]++|"")*+)"{pad}{end}|{pad}"((?:[^"\\\n]++|\\.)*+)"{pad}{end}'
        field = rf"(?>{quoted}|(.*?){end})"
        self._record = re.compile(rf"(?:{field}{gap})*+{field}\n".encode())
        self._fields = re.compile(rf"{field}(?:{gap}|\n)")

    def records(self, block: bytes, stop: int) -> list[Record]:
        """The records that start before the offset `stop`, which is the end of a line."""
        if b'"' not in block[:stop]:
            lines = block[:stop].decode().split("\n")[:-1]
            return [Record(line, self._split(text), "", text) for line, text in enumerate(lines, start=1)]
        records, start, line = [], 0, 1
        while start < stop:
            record, end = self.record_at(block, start, line)
            records.append(record)
            start, line = end, line + block.count(b"\n", start, end)
        return records

    def record_at(self, block: bytes, start: int, line: int) -> tuple[Record, int]:
        line_end = block.index(b"\n", start) + 1
        text = block[start : line_end - 1].decode()
        if '"' not in text:
            return Record(line, self._split(text), "", text), line_end
        match = self._record.match(block, start)
        end = match.end() if match else line_end
        if end > line_end and not self._are_rows(spanned := block[start : end - 1].decode()):
            text, line_end = spanned, end
        fields = self._fields.findall((text.strip() if self.separator == " " else text) + "\n")
        cells = [doubled.replace('""', '"') or escaped.replace('\\"', '"') or bare for doubled, escaped, bare in fields]
        # Files with other separators are seldom quoted, so there a title may simply start with a quote.
        unclosed = self.separator in ",;" and any(bare.startswith('"') and bare.count('"') == 1 for *_, bare in fields)
        return Record(line, cells, UNCLOSED_QUOTE if unclosed else "", text), line_end

    def _split(self, text: str) -> list[str]:
        return (text.split() or [""]) if self.separator == " " else text.split(self.separator)

    def _are_rows(self, text: str) -> bool:
        """Whether what seems to be one quoted field of several lines is whole rows between two stray quotes."""
        rows = [self._split(line) for line in text.split("\n") if line]
        columns = zip(*rows, strict=False)
        return min(map(len, rows)) > 1 and any(all(map(is_number, column)) for column in columns)


dialect_of = cache(Dialect)


def sniff(head: bytes) -> Dialect:
    """The dialect that splits the first lines most evenly. A tie goes to the separator that is rarer in text."""
    lines = head.split(b"\n", _SNIFFED_LINES)[:-1]
    if declared := re.fullmatch(rb'"?sep=([ -~\t])"?', lines[0]):
        return dialect_of(declared[1].decode())
    head = b"".join(line + b"\n" for line in lines if not is_decoration(line.decode()) and not line.startswith(b"# "))
    scores = {mark: _evenness(head, mark) for mark in SEPARATORS if mark.encode() in head}
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    first, *others = [line.strip(' "') for line in head.decode().split("\n")]
    is_list = role_of(first) and best not in first and not any(map(role_of, others[0].split(best)))
    is_even = scores.get(best, 0) > (0.8 if is_list else 0.3)
    return dialect_of(best if is_even else ONE_COLUMN)


def _evenness(head: bytes, separator: str) -> float:
    widths = Counter(len(record.cells) for record in dialect_of(separator).records(head, len(head)))
    n_records = widths.total()
    del widths[1]
    if not widths:
        return 0
    width, n_even = max(widths.items(), key=lambda pair: pair[::-1])
    score = (n_even + widths.total()) / (2 * n_records) * (1 if width > 2 else 0.8)
    if separator == " ":  # titles hold spaces, so these must be far more even than any other separator
        return 0.6 * score if n_even > (0.6 if width > 2 else 0.99) * n_records else 0
    return score
