"""Which column of a table holds what: by the user's options, then by its header, then by its values."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import median

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES, UNRATED, is_two_way, read_rating
from recommender.sources.grid import Grid, some_of
from recommender.sources.headers import ROLES, Role, is_sure, locate, named_columns, role_of
from recommender.sources.options import ReadOptions
from recommender.sources.times import looks_like_time
from recommender.sources.vocabulary import is_about_an_order, is_description, is_id, is_measure, is_name, is_row_number

_LARGEST_RATING = 100  # only for telling ratings from ids: a column that is known to be ratings may hold any number


class Columns:
    """What the header and the sample say about a grid's columns."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options = grid, options
        asked = zip(ROLES, (options.user_col, options.item_col, options.rating_col, options.time_col), strict=True)
        self.given = {role: locate(name, grid.header) for role, name in asked if name is not None}
        if len(set(self.given.values())) < len(self.given):
            raise RecommenderError("two of the --...-col options name the same column.")
        self.ignored = {locate(name, grid.header) for name in options.ignore_col}
        taken = self.ignored | set(self.given.values())
        self.free = [position for position in range(grid.width) if position not in taken]
        self.named = named_columns(["" if position in taken else name for position, name in enumerate(grid.header)])
        self.named |= {role: [position] for role, position in self.given.items()}
        self.cells, self.numbers = cache(self._cells), cache(self._numbers)

    def _cells(self, position: int) -> list[str]:
        """The sample's cells that say something."""
        missing = {"", *map(str.casefold, self.options.missing)}
        cells = self.grid.samples[position]
        return [cell for cell in cells if cell.casefold() not in missing and read_rating(cell) is not UNRATED]

    def _numbers(self, position: int) -> list[float]:
        """The sample's values, if at least half are numbers."""
        values = [value for value in map(read_rating, self.cells(position)) if value is not None]
        return values if 2 * len(values) >= len(self.cells(position)) else []

    def is_text(self, position: int) -> bool:
        return bool(self.cells(position)) and not self.numbers(position) and not self.is_time(position)

    def is_time(self, position: int) -> bool:
        cells = self.cells(position)[:10]
        return 2 * sum(map(looks_like_time, cells)) > len(cells)

    def could_be_ratings(self, position: int) -> bool:
        largest = max(map(abs, self.options.scale)) if self.options.scale else _LARGEST_RATING
        sizes = [0 if value in CODES else abs(value) for value in self.numbers(position)]
        return bool(sizes) and median(sizes) <= largest and not is_measure(self.grid.header[position])

    def distinct_share(self, position: int) -> float:
        cells = [cell for cell in self.grid.samples[position] if cell]
        return len(set(cells)) / len(cells) if cells else 0

    def counts_rows(self, position: int) -> bool:
        cells = self.grid.samples[position]
        return cells[0] in ("0", "1") and cells == [str(int(cells[0]) + step) for step in range(len(cells))]

    def is_sure(self, role: Role) -> bool:
        """Whether the role's column is named beyond doubt, as by "user_id" and not by "Player" or "Score"."""
        if role in self.given or role not in self.named:
            return role in self.given
        return len(self.named[role]) == 1 and is_sure(self.grid.header[self.named[role][0]])

    def listing(self, positions: Sequence[int]) -> str:
        return some_of([self.grid.label(position) for position in positions])

    def notes(self, used: Iterable[int | None]) -> list[str]:
        """What was passed over, in words."""
        unused = sorted(set(range(self.grid.width)).difference(used))
        unused = [position for position in unused if self.grid.header[position] or any(self.grid.samples[position])]
        return [*self.grid.notes, *([f"left out {self.listing(unused)}"] if unused else [])]

    def long_roles(self, needed: Sequence[Role]) -> dict[Role, int]:
        """The columns of a table with one rating a row: those that are needed, and the time if there is one."""
        roles = {role: self._named(role) for role in needed if role in self.named}
        if "rating" in needed:
            if (time := self._time(len(needed))) is not None:
                roles["time"] = time
            if "rating" not in roles:
                roles["rating"] = self._rating(roles, needed)
        if unfilled := [role for role in needed if role not in roles]:
            roles |= zip(unfilled, self._ids(roles, unfilled), strict=True)
        return roles

    def _named(self, role: Role) -> int:
        filled = [position for position in self.named[role] if any(self.grid.samples[position])] or self.named[role][:1]
        if len(filled) > 1:
            raise self._unclear(role, filled)
        return filled[0]

    def _time(self, n_needed: int) -> int | None:
        if "time" in self.given:
            return self.given["time"]
        for position in self.named.get("time", []):
            cells = self.cells(position)
            # "Watched" may hold yes or no, and "time" may hold minutes.
            has_digits = not cells or any(re.search(r"\d", cell) for cell in cells)
            if self.is_time(position) or (has_digits and (self.options.time_format or self._says_date(position))):
                return position
        if self.grid.has_header and ("time" in self.named or self.grid.width > n_needed + 1):
            return None
        later = [position for position in self.free if position >= n_needed and not role_of(self.grid.header[position])]
        return next((position for position in later if self.is_time(position)), None)

    def _says_date(self, position: int) -> bool:
        return re.search("(?i)(dat[eu]|stamp|_at$)(?!.*(day|month|year))", self.grid.header[position]) is not None

    def _rating(self, roles: dict[Role, int], needed: Sequence[Role]) -> int:
        left = self._left(roles)
        n_ids = sum(role not in roles for role in needed) - 1
        if not self.grid.has_header or (len(left) == n_ids + 1 and self.numbers(left[-1])):
            left = left[n_ids:]  # ids come first
        numeric = [
            position
            for position in left
            if (self.numbers(position) or is_two_way(self.cells(position)) or not (self.cells(position) or left[1:]))
            and not self.is_time(position)
            and not self._is_bookkeeping(position)
        ]
        likely = [position for position in numeric if self.could_be_ratings(position)] or numeric
        if (
            len(likely) == 1
            if self.grid.has_header
            else likely and likely[0] == left[0] and (len(left) < 3 or not likely[1:])
        ):
            return likely[0]
        raise self._unclear("rating", likely if self.grid.has_header else numeric)

    def _ids(self, roles: dict[Role, int], unfilled: Sequence[Role]) -> list[int]:
        left = [position for position in self._left(roles) if any(self.grid.samples[position])]
        if not self.grid.has_header:
            left = left[: len(unfilled)]
        header = self.grid.header
        left = [
            position
            for position in left
            if not is_description(header[position]) and (is_id(header[position]) or not role_of(header[position]))
        ]
        if len(left) > len(unfilled):
            left = [position for position in left if not is_row_number(header[position])]
        if len(left) > len(unfilled) == 1:
            left = [position for position in left if is_name(header[position])] or left
        counted_only = self.grid.has_header and any(
            not header[position] and self.counts_rows(position) for position in left
        )
        if len(left) != len(unfilled) or counted_only:
            raise self._unclear(unfilled[0], left if len(left) > len(unfilled) else [])
        return left

    def _left(self, roles: dict[Role, int]) -> list[int]:
        has_room = not self.grid.has_header and len(self.free) - ("time" in roles) > 3 and len(self.grid.sample) > 3
        free = self.free[1:] if has_room and self.counts_rows(self.free[0]) else self.free
        return [position for position in free if position not in roles.values()]

    def _is_bookkeeping(self, position: int) -> bool:
        name = self.grid.header[position]
        return self.grid.has_header and (
            is_row_number(name) or is_description(name) or is_id(name) or is_about_an_order(name) or bool(role_of(name))
        )

    def _unclear(self, role: Role, candidates: Sequence[int]) -> RecommenderError:
        if len(candidates) == 1:
            problem = f"the {role} may be {self.listing(candidates)}, which is not where it usually stands"
        elif candidates:
            problem = f"the {role} could be in any of {self.listing(candidates)}"
        else:
            problem = f"there is no {role} column among {self.listing(range(self.grid.width))}"
        if role == "rating" and not candidates:
            problem += "; answers in words need a number, as in '4 - good', and purchases or clicks a column of 1s"
        first_row = ", ".join(self.grid.sample[0][:8])[:120]
        return RecommenderError(
            f"{problem} (the first row is: {first_row}). Name it with --{role}-col, "
            "or pass --layout users-in-rows if each row holds all of one user's ratings."
        )
