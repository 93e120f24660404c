"""What the options, the header and a sample of the values say about each column of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import get_args

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES, UNRATED, is_two_way, read_rating
from recommender.sources.frames import as_ids
from recommender.sources.grid import SAMPLE_ROWS, Grid, some_of
from recommender.sources.names import SURE, locate, meaning
from recommender.sources.options import NONE, ReadOptions
from recommender.sources.reading import Role
from recommender.sources.times import looks_like_time, spelling

_LARGEST_RATING = 100  # only for telling ratings from ids: a column that is known to be ratings may hold any number


@dataclass(eq=False)
class Column:
    position: int
    name: str
    label: str
    sample: list[str]
    options: ReadOptions

    def __post_init__(self) -> None:
        self.kind, self.doubt = meaning(self.name)
        self.filled = [cell for cell in self.sample if cell]
        self.n_distinct = len(set(self.filled))

    def is_sure(self, *kinds: str) -> bool:
        return self.kind in kinds and self.doubt < SURE

    @cached_property
    def said(self) -> list[str]:
        """The cells that say something."""
        missing = set(map(str.casefold, self.options.missing))
        return [cell for cell in self.filled if cell.casefold() not in missing and read_rating(cell) is not UNRATED]

    @cached_property
    def numbers(self) -> list[float]:
        """The values, if at least half are numbers."""
        values = [value for value in map(read_rating, self.said) if value is not None]
        return values if 2 * len(values) >= len(self.said) else []

    @cached_property
    def is_time(self) -> bool:
        return 2 * sum(map(looks_like_time, self.said[:10])) > len(self.said[:10])

    @property
    def is_text(self) -> bool:
        return bool(self.said) and not self.numbers and not self.is_time

    @cached_property
    def is_scale(self) -> bool:
        """Whether the values could be ratings."""
        largest = max(map(abs, self.options.scale)) if self.options.scale else _LARGEST_RATING
        return bool(self.numbers) and median(0 if one in CODES else abs(one) for one in self.numbers) <= largest

    @property
    def could_rate(self) -> bool:
        return self.is_scale or is_two_way(self.said)

    @property
    def highest(self) -> float:
        return max((value for value in self.numbers if value not in CODES), default=0)

    @property
    def could_be_ids(self) -> bool:
        """An id is never a date. Unless its header says that it is one, it is seldom absent and never a fraction."""
        if self.is_time and spelling(self.said[0]):
            return False
        if self.kind in ("user", "item"):
            return True
        n_fractions = sum(not value.is_integer() for value in self.numbers)
        return 2 * len(self.filled) > len(self.sample) and 2 * n_fractions <= len(self.filled)

    @property
    def is_whole(self) -> bool:
        return len(self.numbers) == len(self.sample) and all(map(float.is_integer, self.numbers))

    @property
    def is_unique(self) -> bool:
        """Whether it is different in every row, of enough rows to tell."""
        return self.n_distinct == len(self.filled) > 3

    @property
    def counts_rows(self) -> bool:
        first = self.numbers[0] if self.numbers else None
        return first in (0, 1) and self.numbers == [first + step for step in range(len(self.filled))]

    def follows(self, other: "Column", slack: float = 0.34) -> bool | None:
        """Whether rows that agree in `other` nearly always agree here too. None if no two rows do."""
        first: dict[str, str] = {}
        pairs = [(key, cell) for key, cell in zip(other.sample, self.sample, strict=True) if key and cell]
        n_differing = sum(first.setdefault(key, cell) != cell for key, cell in pairs)
        return n_differing <= slack * (len(pairs) - len(first)) if len(pairs) > len(first) else None


class Columns:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options = grid, options
        self.all = [
            Column(position, name, grid.label(position), sample, options)
            for position, (name, sample) in enumerate(zip(grid.header, grid.samples, strict=True))
        ]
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

    def named(self, kind: str) -> list[Column]:
        """The surest first."""
        return sorted((column for column in self.free if column.kind == kind), key=lambda column: column.doubt)

    def in_full(self, columns: list[Column]) -> list[Column]:
        """These, with a sample of all their distinct values: the first rows of a sorted table may all be alike."""
        if not columns or self.grid.is_all_sampled:
            return columns
        found: dict[Column, dict[str, None]] = {column: {} for column in columns}
        for chunk in self.grid.chunks([column.position for column in columns]):
            for column, values in found.items():
                cells = as_ids(chunk.columns[column.position].filter(~chunk.is_malformed())).dictionary
                values |= dict.fromkeys(cells[: SAMPLE_ROWS - len(values)].to_pylist())
        # Twice over, as one row says nothing of whether a column is constant.
        return [replace(one, sample=[cell for cell in values if cell != one.name] * 2) for one, values in found.items()]

    def option(self, column: Column | None) -> str:
        """What an option would call a column."""
        if column is None:
            return NONE
        is_clear = column.name and self.grid.header.index(column.name) == column.position
        return column.name if is_clear else str(column.position + 1)

    def left_out(self, used: Iterable[Column | None]) -> list[Column]:
        kept = set(used)
        return [column for column in self.all if column not in kept and (column.name or column.filled)]


def listing(columns: Iterable[Column]) -> str:
    return some_of([column.label for column in columns])
