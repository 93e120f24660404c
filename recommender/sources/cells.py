"""What one cell says: a rating, that there is no rating, or something else."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.kernels.arrays import Floats
from recommender.sources.frames import as_text, distinct

UNRATED = math.nan
# Numbers that surveys and statistics packages write for "no answer".
CODES = (-9999, -999, -99, -98, -88, -9, 77, 88, 97, 98, 99, 255, 888, 998, 999, 9999, 99999)

_NO_RATING = re.compile(
    r"[-–—_.?*/ x]*|[<(\[#]?(na|n/a|n\.a\.?|nan|null|none|nil|nr|\\n|k\.a\.?|missing|blank|empty|unknown|undefined"
    r"|un(rated|seen|read|watched)|skip(ped)?|no (rating|answer|opinion|response|idea|score|vote))[>)\]]?"
    r"|(.* )?(not|never|\w+n['’]?t|cannot) (yet |been |have )?"
    r"(see|seen|rate|rated|read|watch|watched|try|tried|hear|heard|play|played|use|used|visit|visited|taste|tasted"
    r"|listen|listened|know|sure|say|remember|applicable|available|answered|familiar|been)\b.*"
)
_OPINION = r"would|will|won['’]?t|again|sure"
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_LABELLED = re.compile(
    rf"'?(?P<a>{_NUMBER})(?: ?(?:/|out of|of) ?\d+(?:\.0)?)?"
    r"(?: ?[-–—:=.()] ?[^\d\s].*|(?: [^\W\d]+){1,2}| ?[%*★⭐️]+)?"
    r"|\D+\((?P<b>[-+]?\d\d?(?:[.,]\d)?)\)|\D+(?: - |= ?)(?P<c>[-+]?\d\d?(?:[.,]\d)?)"
)
_FRACTION = re.compile(rf"'?{_NUMBER} ?(?:/|out of|of) ?(\d+)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[,. '])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?")
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_STARS = re.compile("(?:[★⭐]\ufe0f? ?)*(½?)[☆ ]*")
_TWO_WAY = {
    **dict.fromkeys(("true", "t", "yes", "y", "like", "liked", "up", "👍"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "dislike", "disliked", "down", "👎"), 0.0),
}


@lru_cache(maxsize=2**16)
def read_rating(cell: str) -> float | None:
    """The rating in a cell, UNRATED if it says that there is none, or None if it says something else."""
    if len(cell) > 100:
        return None
    if cell.isascii() and cell.isdigit():
        return float(cell)
    if cell.strip() and (stars := _STARS.fullmatch(cell.strip())):
        return cell.count("★") + cell.count("⭐") + 0.5 * len(stars[1])
    text = _plain(cell.replace("½", ".5"))
    labelled = _LABELLED.fullmatch(text)
    if _NO_RATING.fullmatch(text) and not labelled:
        return UNRATED
    if (grouped := _GROUPED.fullmatch(text)) and not _ONE_GROUP.fullmatch(text):
        return float(text.replace(grouped["group"], "").replace(",", "."))
    if labelled:
        value = float((labelled["a"] or labelled["b"] or labelled["c"]).replace(",", "."))
        if (value <= 0 or value in CODES) and _NO_RATING.fullmatch(text) and not re.search(_OPINION, text):
            return UNRATED  # "0 - not seen", whereas "1 - could not watch it" is on the scale
        is_title = abs(value) > 100 and not is_number(text)  # "2001: A Space Odyssey"
        return value if math.isfinite(value) and not is_title else None
    return None


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip(" \t\n\0\u200b").casefold()


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell.strip().lower()) is not None


def is_two_way(cells: Iterable[str]) -> bool:
    """Whether the cells are all answers such as yes and no."""
    answers = {_plain(cell) for cell in set(cells) if read_rating(cell) is not UNRATED}
    return bool(answers) and answers <= _TWO_WAY.keys()


class RatingReader:
    """Reads columns of ratings. Each distinct cell is read once, so a messy column costs what a clean one does."""

    def __init__(self, missing: Iterable[str], two_way: bool = False) -> None:
        self._missing_text = {_plain(mark) for mark in missing}
        self._missing_numbers = [float(mark.replace(",", ".")) for mark in self._missing_text if is_number(mark)]
        self._two_way = two_way
        self.out_of: set[float] = set()  # each maximum that has been written, as in 4/5
        self.disowned: set[float] = set()  # numbers whose label may say that they are no rating: "6 - not seen"

    def read(self, column: pa.Array) -> Floats:
        """Each cell's rating: NaN where it is unrated, and infinity where it cannot be read."""
        encoded = distinct(column)
        cells = encoded.dictionary if pa.types.is_float64(column.type) else as_text(encoded.dictionary)
        try:
            values = np.array(cells.cast(pa.float64()), np.float64)
        except pa.ArrowException:
            values = self._spelled(cells)
        values[np.isin(values, self._missing_numbers)] = UNRATED
        values = np.append(values + 0.0, UNRATED)  # + 0.0 makes -0 plain 0; the last place is for nulls
        return values.take(np.asarray(encoded.indices.fill_null(-1)))

    def _spelled(self, cells: pa.Array) -> Floats:
        cells = pc.utf8_trim_whitespace(cells)
        # Continuous ratings have millions of spellings, nearly all of them plain numbers.
        is_plain = pc.match_substring_regex(cells, r"^-?\d+([.,]\d+)?$")
        plain = pc.if_else(is_plain, pc.replace_substring(cells, ",", "."), None)
        values = np.array(plain.cast(pa.float64()), np.float64)
        others = np.flatnonzero(np.isnan(values))
        values[others] = [self._one(cell) for cell in cells.take(others).to_pylist()]
        could_group = pc.match_substring_regex(cells, r"^-?[1-9]\d{0,2},\d{3}$")
        shows_decimal_comma = pc.and_not(pc.and_(is_plain, pc.match_substring(cells, ",")), could_group)
        if not pc.any(shows_decimal_comma).as_py():
            values[np.array(could_group, bool)] = math.inf  # 1,234 may be either of two numbers
        return values

    def _one(self, cell: str) -> float:
        if _plain(cell) in self._missing_text:
            return UNRATED
        value = _TWO_WAY.get(_plain(cell), read_rating(cell)) if self._two_way else read_rating(cell)
        if value is None:
            return math.inf
        if fraction := _FRACTION.match(_plain(cell)):
            self.out_of.add(float(fraction[1]))
        if value is not UNRATED and _NO_RATING.fullmatch(_plain(cell)):
            self.disowned.add(value)
        return value
