"""What the options, the header and a sample of the values say about each column of a table."""

from collections.abc import Iterable
from statistics import median
from typing import get_args

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES, UNRATED, is_two_way, read_rating
from recommender.sources.grid import Grid, some_of
from recommender.sources.names import SURE, locate, meaning
from recommender.sources.options import NONE, ReadOptions
from recommender.sources.reading import Role
from recommender.sources.times import looks_like_time, spelling

_LARGEST_RATING = 100  # only for telling ratings from ids: a column that is known to be ratings may hold any number


class Column:
    def __init__(self, grid: Grid, position: int, options: ReadOptions) -> None:
        self.position, self.name, self.label = position, grid.header[position], grid.label(position)
        self.kind, self.rank = meaning(self.name)
        self.sample = grid.samples[position]
        self.filled = [cell for cell in self.sample if cell]
        self.n_distinct = len(set(self.filled))
        self.is_unique = self.n_distinct == len(self.filled) > 3  # in enough rows to tell
        self.is_varied = 2 * self.n_distinct > len(self.filled)

        missing = set(map(str.casefold, options.missing))
        self.said = [one for one in self.filled if one.casefold() not in missing and read_rating(one) is not UNRATED]
        values = [value for value in map(read_rating, self.said) if value is not None]
        self.numbers = values if 2 * len(values) >= len(self.said) else []
        self.highest = max((value for value in self.numbers if value not in CODES), default=0)
        self.is_whole = len(self.numbers) == len(self.sample) and all(map(float.is_integer, self.numbers))
        self.counts_rows = any(self.numbers == [*range(first, first + len(self.filled))] != [] for first in (0, 1))
        self.is_time = 2 * sum(map(looks_like_time, self.said[:10])) > len(self.said[:10])
        self.is_text = bool(self.said) and not self.numbers and not self.is_time

        largest = max(map(abs, options.scale)) if options.scale else _LARGEST_RATING
        sizes = [0 if value in CODES else abs(value) for value in self.numbers]
        self.is_scale = bool(sizes) and median(sizes) <= largest
        self.could_rate = self.is_scale or is_two_way(self.said)

    def is_sure(self, *kinds: str) -> bool:
        return self.kind in kinds and self.rank < SURE

    @property
    def could_be_ids(self) -> bool:
        """An id is never a date. Unless its header says that it is one, it is seldom absent and never a fraction."""
        n_fractions = sum(not value.is_integer() for value in self.numbers)
        looks_so = 2 * len(self.filled) > len(self.sample) and 2 * n_fractions <= len(self.filled)
        return not (self.is_time and spelling(self.said[0])) and (self.kind in ("user", "item") or looks_so)

    def follows(self, other: "Column", slack: float = 0.34) -> bool | None:
        """Whether rows that agree in `other` nearly always agree here too. None if no two rows do."""
        first: dict[str, str] = {}
        pairs = [(key, cell) for key, cell in zip(other.sample, self.sample, strict=True) if key and cell]
        n_differing = sum(first.setdefault(key, cell) != cell for key, cell in pairs)
        return n_differing <= slack * (len(pairs) - len(first)) if len(pairs) > len(first) else None


class Columns:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options = grid, options
        self.all = [Column(grid, position, options) for position in range(grid.width)]
        self.given: dict[Role, Column | None] = {
            role: None if name == NONE and NONE not in grid.header else self.all[locate(name, grid.header)]
            for role in get_args(Role)
            if (name := getattr(options, f"{role}_col")) is not None
        }
        taken = [column for role, column in self.given.items() if column and role != "title"]
        if len(set(taken)) < len(taken):
            raise RecommenderError("two of the --...-col options name the same column.")
        taken += [self.all[locate(name, grid.header)] for name in options.ignore_col]
        self.free = sorted(set(self.all).difference(taken), key=lambda column: column.position)

    def option(self, column: Column | None) -> str:
        """What an option would call a column."""
        if column is None:
            return NONE
        is_clear = column.name and self.grid.header.index(column.name) == column.position
        return column.name if is_clear else str(column.position + 1)


def listing(columns: Iterable[Column]) -> str:
    return some_of([column.label for column in columns])
