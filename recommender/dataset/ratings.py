"""Ratings in the form that models learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import UNKNOWN, Ids
from recommender.dataset.storage import load_arrays, load_tables, save_arrays
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Indices, Mask, Offsets
from recommender.kernels.sorting import count, gather, group, joined, latest_of_pairs, row_sums
from recommender.kernels.threads import in_parallel

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

MOST_RATINGS = 2**31 - 1  # positions are 32-bit
LARGEST_RATING = 1e30  # factors and scores are float32
NO_TIME = np.iinfo(np.int64).min  # sorts before every real time
_PIECE = 1 << 16  # values at a time, where a copy of all of them would be slow
_TIME = pa.timestamp("us", "UTC")


class Shape(NamedTuple):
    n_users: int
    n_items: int
    n_ratings: int


@dataclass(frozen=True, eq=False)
class Sparse:
    """A compressed sparse matrix: row r holds the columns `indices[indptr[r]:indptr[r + 1]]`, ascending."""

    indptr: Offsets
    indices: Indices
    source: Floats
    order: Indices | None = None

    def arrange(self, per_rating: Array) -> Array:
        """Anything that has one entry per rating, in this matrix's order."""
        return per_rating if self.order is None else gather(per_rating, self.order)

    @cached_property
    def values(self) -> Floats:
        return self.arrange(self.source)

    @cached_property
    def counts(self) -> Offsets:
        return np.diff(self.indptr)

    def pattern(self, n_columns: int) -> "csr_array":
        """A SciPy matrix with a 1 for each rating."""
        from scipy.sparse import csr_array  # slow to import, and few commands need it

        cells = np.ones(len(self.indices), np.float32), self.indices, self.indptr.astype(np.int32)
        return csr_array(cells, shape=(len(self.counts), n_columns))

    def sums(self, values: Array) -> Floats:
        """Each row's total of `values`, which are in this matrix's order."""
        return row_sums(self.indptr, values)


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """One rating for each user and item, sorted by user and then item.

    The id maps hold everyone who has a rating or is listed in the attributes, so a row or column may be empty.
    `times` are microseconds since 1970 in UTC, or NO_TIME.
    """

    users: Ids
    items: Ids
    user_index: Indices
    item_index: Indices
    values: Floats
    times: Offsets | None = None
    declared_scale: tuple[float, float] | None = None
    item_attributes: pa.Table | None = None
    user_attributes: pa.Table | None = None

    @classmethod
    def from_rows(
        cls,
        rows: pa.Table,
        *,
        scale: tuple[float, float] | None = None,
        item_attributes: pa.Table | None = None,
        user_attributes: pa.Table | None = None,
    ) -> "Ratings":
        """From tidy rows: user_id, item_id, rating and perhaps rated_at.

        A repeated pair keeps its latest rating: by time, and then by position.
        """
        if len(rows) > MOST_RATINGS:
            raise RecommenderError(f"There are {len(rows):,} ratings; the limit is {MOST_RATINGS:,}.")
        (users, user_index), (items, item_index) = in_parallel(
            lambda side: Ids.encode(rows[side[0]], None if side[1] is None else side[1][side[0]]),
            [("user_id", user_attributes), ("item_id", item_attributes)],
        )
        times = None
        if "rated_at" in rows.column_names and rows["rated_at"].null_count < len(rows):
            stamps = rows["rated_at"].cast(_TIME).cast(pa.int64())
            times = joined(stamps.chunks, lambda chunk: chunk.fill_null(NO_TIME).to_numpy(), np.int64)
        order = latest_of_pairs(user_index, item_index, np.empty(0, np.int64) if times is None else times, len(users))
        user_index = gather(user_index, order)  # one at a time, so that each frees its unsorted self
        item_index = gather(item_index, order)
        times = None if times is None else gather(times, order)
        values = gather(joined(rows["rating"].chunks, np.asarray, np.float64), order)
        ratings = cls(users, items, user_index, item_index, values, times, scale, item_attributes, user_attributes)
        if len(ratings):
            low, high = ratings.extremes
            if not -LARGEST_RATING <= low <= high <= LARGEST_RATING:
                raise RecommenderError(f"Every rating must be a finite number within ±{LARGEST_RATING:g}.")
            if scale is not None and not scale[0] <= low <= high <= scale[1]:
                raise RecommenderError(
                    f"Ratings run from {low:g} to {high:g}, off the scale {scale[0]:g} to {scale[1]:g}."
                )
        return ratings

    @classmethod
    def from_frame(
        cls,
        frame: "pd.DataFrame",
        *,
        user: str | None = None,
        item: str | None = None,
        rating: str | None = None,
        time: str | None = None,
        scale: tuple[float, float] | None = None,
    ) -> "Ratings":
        """From a DataFrame with one rating a row. Columns with the usual names need not be named."""
        from recommender.sources.frames import tidy_frame  # it loads pandas, which a quick command can do without

        return cls.from_rows(tidy_frame(frame, user=user, item=item, rating=rating, time=time), scale=scale)

    @classmethod
    def of(cls, ratings: "Ratings | pd.DataFrame") -> "Ratings":
        if not isinstance(ratings, Ratings) and not hasattr(ratings, "iloc"):
            raise RecommenderError(f"Expected Ratings or a DataFrame, not {type(ratings).__name__}. See read_ratings.")
        return ratings if isinstance(ratings, Ratings) else cls.from_frame(ratings)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<Ratings: {len(self):,} by {self.n_users:,} users of {self.n_items:,} items>"

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def shape(self) -> Shape:
        return Shape(self.n_users, self.n_items, len(self))

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The declared scale, or else the lowest and highest of these ratings."""
        return self.declared_scale or self.extremes

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @cached_property
    def median(self) -> float:
        # Ratings take few values, so a sample's median is nearly always right, and checking it beats sorting.
        guess = float(np.median(self.values[:: len(self) // _PIECE + 1]))
        is_right = 2 * max(np.count_nonzero(self.values < guess), np.count_nonzero(self.values > guess)) < len(self)
        return guess if is_right else float(np.median(self.values))

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean())

    @cached_property
    def spread(self) -> float:
        """The unit for penalties and step sizes: the standard deviation, or 1 where all ratings are equal."""
        if self.extremes[0] == self.extremes[1]:
            return 1.0
        pieces = (self.values[start : start + _PIECE] - self.mean for start in range(0, len(self), _PIECE))
        return float(np.sqrt(sum(np.square(piece).sum() for piece in pieces) / len(self)))

    @cached_property
    def by_user(self) -> Sparse:
        indptr = np.searchsorted(self.user_index, np.arange(self.n_users + 1, dtype=np.int32))
        return Sparse(indptr, self.item_index, self.values)

    @cached_property
    def by_item(self) -> Sparse:
        indptr, order = group(self.item_index, self.n_items)
        return Sparse(indptr, gather(self.user_index, order), self.values, order)

    @cached_property
    def item_counts(self) -> Offsets:
        """Ratings per item, without the cost of `by_item`."""
        return count(self.item_index, self.n_items)

    def select(self, mask: Mask) -> "Ratings":
        """The ratings where `mask` is true. Ids left with no rating and no listing are forgotten."""
        columns: list[Array] = [
            self.user_index,
            self.item_index,
            self.values,
            *([] if self.times is None else [self.times]),
        ]
        user_index, item_index, values, *times = in_parallel(lambda column: column[mask], columns)
        (users, user_index), (items, item_index) = in_parallel(
            lambda side: _without_unused(*side),
            [(self.users, user_index, self.user_attributes), (self.items, item_index, self.item_attributes)],
        )
        kept: dict[str, Any] = {"user_index": user_index, "item_index": item_index, "values": values}
        return replace(self, users=users, items=items, times=times[0] if times else None, **kept)

    def on_items_of(self, other: "Ratings") -> "Ratings":
        """These ratings by `other`'s item indices. Ratings of items that it lacks go; their users stay."""
        item_index = gather(other.items.indices(self.items.text), self.item_index)
        known = item_index != UNKNOWN
        return replace(
            other,
            users=self.users,
            user_index=self.user_index[known],
            item_index=item_index[known],
            values=self.values[known],
            times=None if self.times is None else self.times[known],
            user_attributes=self.user_attributes or other.user_attributes,
        )

    def indices_in(self, other: "Ratings") -> tuple[Indices, Indices]:
        """Each rating's user and item by `other`'s indices, or UNKNOWN."""
        users, items = other.users.indices(self.users.text), other.items.indices(self.items.text)
        return gather(users, self.user_index), gather(items, self.item_index)

    def to_table(self, start: int = 0, stop: int | None = None) -> pa.Table:
        """user_id, item_id, rating and rated_at, of all ratings or of a range of them."""
        span = slice(start, stop)
        values, times = self.values[span], None if self.times is None else self.times[span]
        return pa.table(
            {
                "user_id": self.users.take(self.user_index[span]),
                "item_id": self.items.take(self.item_index[span]),
                "rating": values,
                "rated_at": pa.nulls(len(values), _TIME) if times is None else pa.array(times, _TIME, times == NO_TIME),
            }
        )

    def to_frame(self) -> "pd.DataFrame":
        frame: pd.DataFrame = self.to_table().to_pandas()
        return frame

    def save(self, folder: Path) -> None:
        save_arrays(
            folder,
            {
                "users": pa.table({"id": self.users.text}),
                "items": pa.table({"id": self.items.text}),
                "user_index": self.user_index,
                "item_index": self.item_index,
                "values": self.values,
                "times": self.times,
                "declared_scale": None if self.declared_scale is None else np.array(self.declared_scale, np.float64),
                "item_attributes": self.item_attributes,
                "user_attributes": self.user_attributes,
            },
        )

    @classmethod
    def load(cls, folder: Path) -> "Ratings":
        arrays, tables = load_arrays(folder), load_tables(folder)
        scale = arrays.get("declared_scale")
        return cls(
            Ids(tables["users"]["id"].combine_chunks()),
            Ids(tables["items"]["id"].combine_chunks()),
            arrays["user_index"],
            arrays["item_index"],
            arrays["values"],
            arrays.get("times"),
            None if scale is None else (float(scale[0]), float(scale[1])),
            tables.get("item_attributes"),
            tables.get("user_attributes"),
        )


def _without_unused(ids: Ids, index: Indices, attributes: pa.Table | None) -> tuple[Ids, Indices]:
    used = count(index, len(ids)) > 0
    if attributes is not None:
        listed = ids.indices(attributes.column(0))
        used[listed[listed != UNKNOWN]] = True
    if used.all():
        return ids, index
    return Ids(ids.text.filter(used)), gather((used.cumsum() - 1).astype(np.int32), index)
