"""All the sources together: the checks that no single file can settle, and the account of how they were read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.grid import some_of
from recommender.sources.headers import Role
from recommender.sources.marks import check_marks
from recommender.sources.options import ReadOptions
from recommender.sources.part import Named, Part, respelled, with_path
from recommender.sources.sources import printable
from recommender.sources.times import spelling
from recommender.wording import counted, visible

if TYPE_CHECKING:
    from recommender.dataset.ratings import Ratings

_MOST_FORMS = 6


def name_of(named: Named) -> str:
    return str(PurePath(named[0], named[1].facts.member))


def settled(parts: Sequence[Named]) -> list[Named]:
    """The parts with every date read one way. Yesterday's 02/03 is settled by another file's 25/03."""
    orders = {part.facts.date_order for _, part in parts} - {None}
    for named in parts:
        if named[1].facts.ambiguous_date and len(orders) != 1:
            example = named[1].facts.ambiguous_date
            day, month = (spelling(example, order) for order in ("day", "month"))
            raise RecommenderError(
                f"{name_of(named)}: in dates such as {example!r}, the day and the month cannot be told apart. "
                f"Pass --time-format '{day}' if the day is first, or --time-format '{month}' if the month is."
            )
    return [(path, part.in_order("month" if "month" in orders else "day")) for path, part in parts]


@dataclass
class Collection:
    parts: list[Named]
    rows: pa.Table

    @classmethod
    def of(cls, parts: Sequence[Named], options: ReadOptions, beside: Collection | None = None) -> Collection:
        """Checks the parts as a whole. Test ratings are judged `beside` the training ones, being too few alone."""
        parts = settled([*(beside.parts if beside else []), *parts])[len(beside.parts) if beside else 0 :]
        if sum(part.facts.is_numbered for _, part in parts) > 1:
            parts = [(named[0], _numbered_apart(named)) for named in parts]
        tables = [part.rows for _, part in parts if len(part.rows)]
        if not tables:
            where = name_of(parts[0]) if len(parts) == 1 else f"any of the {len(parts):,} files"
            raise RecommenderError(f"There are no ratings in {where}.")
        rows = pa.concat_tables(tables, promote_options="default")
        if options.scale is None:
            check_marks(pa.chunked_array([*rows["rating"].chunks, *(beside.rows["rating"].chunks if beside else [])]))
        return cls(parts, rows)

    def rejected(self) -> pa.Table:
        """path, line, reason and text."""
        found = [named for named in self.parts if len(named[1].rejected)] or self.parts[:1]
        return pa.concat_tables(with_path(named[1].rejected, name_of(named)) for named in found)

    def ids(self, role: Role) -> pa.Array:
        """The users, or the items, that have ratings."""
        chunks = (part.rows[f"{role}_id"].chunk(0) for _, part in self.parts if len(part.rows))
        return pa.chunked_array([chunk.dictionary for chunk in chunks]).unique()

    def forms(self) -> list[str]:
        """A line for each way in which files were read."""
        alike: dict[str, list[str]] = defaultdict(list)
        for named in self.parts:
            alike["; ".join([named[1].facts.reading, *named[1].facts.notes])].append(name_of(named))
        lines = [f"{some_of(names, 3)}: {form}." for form, names in alike.items()]
        more = [f"Other files were read in {len(lines) - _MOST_FORMS} more ways."] if len(lines) > _MOST_FORMS else []
        return [visible(line) for line in lines[:_MOST_FORMS] + more]

    def summary(self, ratings: Ratings) -> list[str]:
        n_users = int(np.count_nonzero(ratings.by_user.counts))
        n_items = int(np.count_nonzero(ratings.item_counts))
        low, high = ratings.scale
        lines = [
            *self.forms(),
            f"Users such as {self._examples('user_id')}; items such as {self._examples('item_id')}.",
            f"If those are the wrong way round, pass {next(p.facts.swap for _, p in self.parts if len(p.rows))}.",
            f"{counted(len(ratings), 'rating')} by {counted(n_users, 'user')} of {counted(n_items, 'item')}, "
            f"on a scale of {low:g} to {high:g}; sparsity {_percent(1 - len(ratings) / (n_users * n_items))}.",
            self.losses(ratings),
        ]
        if ratings.extremes[0] == ratings.extremes[1]:
            lines.append(f"Every rating is {ratings.values[0]:g}, so RMSE means nothing here: only the lists do.")
        return [visible(line) for line in lines]

    def losses(self, ratings: Ratings) -> str:
        rejected, n_repeats = self.rejected(), len(self.rows) - len(ratings)
        clauses = [counted(n_repeats, "repeated pair") + (" (the latest rating is kept)" if n_repeats else "")]
        if n_unrated := sum(part.facts.n_unrated for _, part in self.parts):
            clauses.append(counted(n_unrated, "unrated row"))
        clauses.append(counted(len(rejected), "rejected row"))
        for first in rejected.slice(0, 1).to_pylist():
            clauses[-1] += f", the first at {first['path']} line {first['line']}: {first['reason']}"
        return visible("; ".join(clauses) + ".")

    def _examples(self, column: str) -> str:
        ids: dict[str, None] = {}
        for chunk in self.rows[column].chunks[:50]:
            ids |= dict.fromkeys(chunk.dictionary.slice(0, 3).to_pylist())
        return ", ".join(repr(name[:60]) for name in list(ids)[:3])


def _percent(share: float) -> str:
    """With enough digits that a sparse matrix does not round to an empty one."""
    return f"{share:.{max(1, int(-np.log10(1 - share)))}%}"


def _numbered_apart(named: Named) -> Part:
    """Respondent 1 of one sheet is not respondent 1 of another."""
    part = named[1]
    if not part.facts.is_numbered:
        return part
    prefix = printable(name_of(named))
    return replace(
        part, rows=respelled(part.rows, "user_id", lambda ids: pc.binary_join_element_wise(prefix, ids, ":"))
    )
