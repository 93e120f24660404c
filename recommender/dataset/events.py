"""What users did, in the form that models learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from recommender.dataset.histories import Chronicle, Histories
from recommender.dataset.ids import UNKNOWN, Ids
from recommender.dataset.kinds import kind_weights
from recommender.dataset.paging import paged, selected, translated
from recommender.dataset.sparse import Sparse
from recommender.dataset.tidy_rows import NO_TIME, TIME, sorted_columns
from recommender.display import card
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Mask, Offsets
from recommender.kernels.liking import weigh_by_opinion
from recommender.kernels.sorting import count, gather, group
from recommender.kernels.threads import in_parallel

if TYPE_CHECKING:
    import pandas as pd

    from recommender.dataset.ratings import Ratings

COLUMNS = ("user_index", "item_index", "values", "times", "positions", "kinds")  # these have an entry for each event
LARGEST_RATING = 1e30  # factors and scores are float32
_SAME_VISIT = 3_600 * 10**6  # microseconds
_ROWS_SHOWN = 5
_USUAL_RETURNS = 0.05
_INDIFFERENCE = 1.25  # standard deviations of the ratings

View = TypeVar("View", bound="Events")


class Shape(NamedTuple):
    """What a model may know of the data before it is fitted."""

    n_users: int
    n_items: int
    n_events: int
    has_ratings: bool = True
    has_order: bool = False  # times or positions
    has_times: bool = False
    has_attributes: bool = False  # of items
    repeats: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """One row for each time that a user did something with an item, sorted by user, item and then time.

    The id maps also hold everyone who is listed in the attributes, so a user or an item may have no events.
    """

    users: Ids
    items: Ids
    user_index: Indices
    item_index: Indices
    values: Floats | None = None  # ratings; NaN for an event without one
    times: Offsets | None = None  # microseconds since 1970 in UTC, or NO_TIME
    declared_scale: tuple[float, float] | None = None
    item_attributes: pa.Table | None = None
    user_attributes: pa.Table | None = None
    positions: Offsets | None = None  # in the user's own history, or NO_TIME
    kinds: Indices | None = None  # into `kind_names`
    kind_names: tuple[str, ...] = ()
    declared_weights: Mapping[str, float] = field(default_factory=dict)
    declared_liked: float | None = None
    declared_indifference: float | None = None
    declared_repeats: bool | None = None
    items_listed: bool = True  # False where the attributes came from the log, and so are no catalogue

    @classmethod
    def from_rows(
        cls,
        rows: pa.Table,
        *,
        scale: tuple[float, float] | None = None,
        item_attributes: pa.Table | None = None,
        user_attributes: pa.Table | None = None,
        items_listed: bool = True,
    ) -> "Events":
        """From user_id, item_id and, where known, rating, occurred_at (or rated_at), position and event."""
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        del rows
        events = Events(
            **sorted_columns(columns, user_attributes, item_attributes),
            declared_scale=scale,
            item_attributes=item_attributes,
            user_attributes=user_attributes,
            items_listed=items_listed,
        )
        if len(events) and events.ratings is not None:
            low, high = events.ratings.extremes
            if not -LARGEST_RATING <= low <= high <= LARGEST_RATING:
                raise RecommenderError(f"Every rating must be a finite number within ±{LARGEST_RATING:g}.")
            if scale is not None and not scale[0] <= low <= high <= scale[1]:
                raise RecommenderError(
                    f"Ratings run from {low:g} to {high:g}, off the scale {scale[0]:g} to {scale[1]:g}."
                )
        return events

    @classmethod
    def of(cls, given: "Events | pd.DataFrame") -> "Events":
        if isinstance(given, Events):
            return given
        if not hasattr(given, "iloc"):
            raise RecommenderError(
                f"Expected Ratings, Events or a DataFrame, not {type(given).__name__}. See read_ratings."
            )
        from recommender.sources.ratings import read_frame

        events = read_frame(given)
        return events.pairs if events.is_all_rated and events.kinds is None else events

    def __len__(self) -> int:
        return len(self.user_index)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} by {self.n_users:,} users of {self.n_items:,} items>"

    def _repr_html_(self) -> str:
        ratings, times = self.ratings, None if self.times is None else self.times[self.times != NO_TIME]
        days = np.array([] if times is None or not len(times) else [times.min(), times.max()], "datetime64[us]")
        facts = {
            "ratings": f"{ratings.scale[0]:g} to {ratings.scale[1]:g}, mean {ratings.mean:.3g}" if ratings else None,
            "dates": " to ".join(str(day).partition("T")[0] for day in days) or None,
            "weights": ", ".join(f"{name}={weight:.3g}" for name, weight in self.kind_weights.items()) or None,
        }
        for side, attributes in (("item", self.item_attributes), ("user", self.user_attributes)):
            facts[f"{side} attributes"] = None if attributes is None else ", ".join(attributes.column_names[1:]) or None
        first_rows = self.to_table(0, _ROWS_SHOWN).to_pandas().dropna(axis="columns", how="all")
        return card(repr(self).strip("<>"), facts, [first_rows])

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def catalogue(self) -> pa.Table | None:
        """The attributes that models may learn from. Titles from the log may have been written in the test."""
        return self.item_attributes if self.items_listed else None

    @property
    def shape(self) -> Shape:
        has_times = self.times is not None
        traits = bool(self.ratings), has_times or self.positions is not None, has_times
        return Shape(self.n_users, self.n_items, len(self), *traits, self.catalogue is not None, self.repeats)

    @cached_property
    def by_user(self) -> Sparse:
        indptr = np.searchsorted(self.user_index, np.arange(self.n_users + 1, dtype=np.int32))
        return Sparse(indptr, self.item_index, np.empty(0) if self.values is None else self.values)

    @cached_property
    def by_item(self) -> Sparse:
        indptr, order = group(self.item_index, self.n_items)
        return Sparse(indptr, gather(self.user_index, order), self.by_user.source, order)

    @cached_property
    def item_counts(self) -> Offsets:
        """Rows per item, without the cost of `by_item`."""
        return count(self.item_index, self.n_items)

    @cached_property
    def histories(self) -> Histories:
        """Each user's events in the order that they happened."""
        return self.chronicle.of(np.arange(self.n_users, dtype=np.int32))

    @cached_property
    def chronicle(self) -> Chronicle:
        return Chronicle(self)

    @cached_property
    def ends_pair(self) -> Mask:
        """Whether each event is the latest of its user and item."""
        ends = np.ones(len(self), np.bool_)
        ends[:-1] = (self.item_index[1:] != self.item_index[:-1]) | (self.user_index[1:] != self.user_index[:-1])
        return ends

    def of_pairs(self, per_pair: Array) -> Array:
        """Anything that has an entry for each row of `pairs`, with one for each event."""
        return per_pair if len(per_pair) == len(self) else per_pair[np.cumsum(self.ends_pair) - self.ends_pair]

    @cached_property
    def is_all_rated(self) -> bool:
        return self.values is not None and not np.isnan(self.values).any()

    @cached_property
    def ratings(self) -> "Ratings | None":
        """The latest rating of each pair, by the same indices. None where nothing is rated."""
        if self.values is None:
            return None
        rated = self if self.is_all_rated else self._rows(~np.isnan(self.values))
        return rated._latest_of_pairs()

    @cached_property
    def pairs(self) -> "Ratings":
        """A row for each user and item that met. Its value is the rating or, unless all is rated, the total weight."""
        if self.is_all_rated and self.ratings is not None:
            return self.ratings
        totals = np.bincount(np.cumsum(self.ends_pair) - self.ends_pair, self.weights).astype(np.float64)
        return replace(self._latest_of_pairs(), values=totals, declared_scale=None, declared_liked=-np.inf)

    @cached_property
    def kind_weights(self) -> dict[str, float]:
        if self.kinds is None:
            return {}
        return kind_weights(self.kind_names, count(self.kinds, len(self.kind_names)), self.declared_weights)

    @cached_property
    def weights(self) -> Floats32:
        """How much each event counts, by its kind."""
        if self.kinds is None:
            return np.ones(len(self), np.float32)
        return np.array(list(self.kind_weights.values()), np.float32)[self.kinds]

    @cached_property
    def opinions(self) -> Floats | None:
        """For each event, the user's latest rating of that item, or NaN."""
        if self.values is None or self.is_all_rated:
            return None if self.values is None else self.of_pairs(self.pairs.values)
        latest, rated = np.full(len(self.pairs), np.nan), np.flatnonzero(~np.isnan(self.values))
        pair = self.of_pairs(np.arange(len(latest)))[rated]
        is_last = np.diff(pair, append=len(latest)) > 0
        latest[pair[is_last]] = self.values[rated[is_last]]
        return self.of_pairs(latest)

    @cached_property
    def liked(self) -> float | None:
        """The lowest liked rating: as declared, or else the median, unless that is the scale's bottom."""
        if self.declared_liked is not None or not (ratings := self.ratings):
            return self.declared_liked
        bottom, top = ratings.scale
        if ratings.median > bottom:
            return ratings.median
        return float(ratings.values.min(where=ratings.values > bottom, initial=top))

    @cached_property
    def is_liked(self) -> Mask:
        """For each event. Without a rating, to take an item is to like it."""
        if self.opinions is None or self.liked is None:
            return np.ones(len(self), np.bool_)
        return ~(self.opinions < self.liked)

    def affinity(self, rows: Indices) -> Floats32:
        """What these events say of their users' tastes: their weight if liked, down to minus that if much disliked."""
        weights = np.ones(len(rows), np.float32) if self.kinds is None else self.weights[rows]
        if self.opinions is not None and self.liked is not None and self.indifference != 0:
            weigh_by_opinion(weights, self.opinions, rows, float(self.liked), float(self.indifference))
        return weights

    @cached_property
    def indifference(self) -> float:
        """How far below `liked` a rating says nothing either way."""
        if self.declared_indifference is not None:
            return self.declared_indifference
        return _INDIFFERENCE * self.ratings.spread if self.ratings else 0.0

    @cached_property
    def repeats(self) -> bool:
        """Whether a list may hold what its user already has.

        Unless declared, only if it is usual to do the same with an item again on a later visit. To rate an item again
        is only to change one's mind.
        """
        if self.declared_repeats is not None:
            return self.declared_repeats
        if self.is_all_rated or len(self.pairs) == len(self):
            return False
        pair = self.of_pairs(np.arange(len(self.pairs)))
        keys = pair if self.kinds is None else pair * len(self.kind_names) + self.kinds
        order = np.argsort(keys, kind="stable")
        again = np.diff(keys[order]) == 0
        if self.times is not None:
            again &= np.diff(self.times[order]) > _SAME_VISIT
        elif self.positions is not None:
            again &= np.diff(self.positions[order]) > 0
        return bool(again.sum() >= _USUAL_RETURNS * len(self))

    def select(self, mask: Mask, keep_idle_items: bool = False) -> Self:
        """The events where `mask` is true. Ids left with no event and no listing are forgotten.

        `keep_idle_items` keeps the items that had no event before either.
        """
        kept, listed = self._rows(mask), self.catalogue
        if keep_idle_items and listed is None:
            listed = pa.table({"item_id": self.items.text.filter(self.item_counts == 0)})
        (users, user_index), (items, item_index) = in_parallel(
            lambda side: _without_unused(*side),
            [(self.users, kept.user_index, self.user_attributes), (self.items, kept.item_index, listed)],
        )
        attributes = self.item_attributes
        if attributes is not None and not self.items_listed:
            attributes = attributes.filter(items.indices(attributes.column(0)) != UNKNOWN)
        return replace(
            kept, users=users, items=items, user_index=user_index, item_index=item_index, item_attributes=attributes
        )

    def of_some_users(self, n_events: int, seed: int, keep_ids: bool = False) -> Self:
        """All the events of a random share of the users: about `n_events`, where there are more."""
        if len(self) <= n_events:
            return self
        chosen = (self.users.hashes(seed) / 2.0**64 < n_events / len(self))[self.user_index]
        return self._rows(chosen) if keep_ids else self.select(chosen)

    def weighted(self, weights: Mapping[str, float]) -> Self:
        """With these weights for the kinds. Events of weight 0 go; their users and items stay."""
        declared = replace(self, declared_weights=dict(weights))
        return declared if all(declared.kind_weights.values()) else declared._rows(declared.weights > 0)

    def lowest_last(self) -> Self:
        """For rows that came in no order: of ratings that nothing else tells apart, the lowest becomes the latest."""
        if self.values is None:
            return self
        tied = np.flatnonzero(~self.ends_pair)  # each with the next row
        for column in (self.times, self.positions, self.kinds):
            tied = tied if column is None else tied[column[tied] == column[tied + 1]]
        if np.array_equal(self.values[tied], self.values[tied + 1], equal_nan=True):
            return self
        rows, values = np.union1d(tied, tied + 1), self.values.copy()
        groups = np.cumsum(~np.isin(rows - 1, tied))
        values[rows] = values[rows[np.lexsort((-values[rows], groups))]]
        return replace(self, values=values)

    def paged_to(self, folder: Path) -> Self:
        """The same events, with their columns and those of any selection held in files under `folder`."""
        columns = {name: getattr(self, name) for name in COLUMNS}
        moved: dict[str, Any] = {name: paged(column, folder) for name, column in columns.items() if column is not None}
        return replace(self, **moved)

    def without_ratings(self) -> "Events":
        return self._as(Events, values=None, declared_scale=None, declared_liked=None)

    def judged_like(self, other: "Events") -> Self:
        """With `other`'s meaning of liked, its weights and its rule on repeats."""
        liked = self.declared_liked if other.liked is None else other.liked
        return replace(
            self,
            declared_liked=liked,
            declared_weights=other.kind_weights,
            declared_repeats=other.repeats,
            declared_indifference=other.indifference or self.declared_indifference,
        )

    def on_items_of(self, other: "Events") -> Self:
        """These events by `other`'s item indices, and judged like it. Those of items that it lacks go; users stay."""
        item_index = gather(other.items.indices(self.items.text), self.item_index)
        known = replace(self, item_index=item_index)._rows(item_index != UNKNOWN).judged_like(other)
        if known.kinds is None and other.kind_weights:  # such as a basket: taken to be of the heaviest kind
            heaviest = max(other.kind_weights, key=other.kind_weights.__getitem__)
            known = replace(known, kinds=np.zeros(len(known), np.int32), kind_names=(heaviest,))
        return replace(
            known.weighted(other.kind_weights),
            items=other.items,
            item_attributes=other.item_attributes,
            items_listed=other.items_listed,
            declared_scale=other.declared_scale,
            user_attributes=self.user_attributes or other.user_attributes,
        )

    def indices_in(self, other: "Events") -> tuple[Indices, Indices]:
        """Each row's user and item by `other`'s indices, or UNKNOWN."""
        users, items = other.users.indices(self.users.text), other.items.indices(self.items.text)
        return gather(users, self.user_index), gather(items, self.item_index)

    def to_table(self, start: int = 0, stop: int | None = None) -> pa.Table:
        """user_id, item_id, event, occurred_at, position and rating, of all events or of a range of them."""
        span = slice(start, stop)
        users = self.users.take(self.user_index[span])
        names = pa.array([name or None for name in self.kind_names], pa.string())
        values = np.full(len(users), np.nan) if self.values is None else self.values[span]
        return pa.table(
            {
                "user_id": users,
                "item_id": self.items.take(self.item_index[span]),
                "event": pa.nulls(len(users), pa.string()) if self.kinds is None else names.take(self.kinds[span]),
                "occurred_at": moments(self.times, span, len(users), TIME),
                "position": moments(self.positions, span, len(users), pa.int64()),
                "rating": pa.array(values, from_pandas=True),
            }
        )

    def to_frame(self) -> "pd.DataFrame":
        frame: pd.DataFrame = self.to_table().to_pandas()
        return frame

    def _rows(self, mask: Mask) -> Self:
        present = [name for name in COLUMNS if getattr(self, name) is not None]
        kept: list[Any] = in_parallel(lambda name: selected(getattr(self, name), mask), present)
        return replace(self, **dict(zip(present, kept, strict=True)))

    def _latest_of_pairs(self) -> "Ratings":
        from recommender.dataset.ratings import Ratings

        return (self if self.ends_pair.all() else self._rows(self.ends_pair))._as(Ratings)

    def _as(self, view: type[View], **changes: Any) -> View:
        return view(**{one.name: getattr(self, one.name) for one in fields(self)} | changes)


def moments(column: Offsets | None, span: slice, length: int, kind: pa.DataType) -> pa.Array:
    """Times or positions for a table, null where there are none."""
    return pa.nulls(length, kind) if column is None else pa.array(column[span], kind, column[span] == NO_TIME)


def _without_unused(ids: Ids, index: Indices, attributes: pa.Table | None) -> tuple[Ids, Indices]:
    used = count(index, len(ids)) > 0
    if attributes is not None:
        listed = ids.indices(attributes.column(0))
        used[listed[listed != UNKNOWN]] = True
    if used.all():
        return ids, index
    return Ids(ids.text.filter(used)), translated(index, (used.cumsum() - 1).astype(np.int32))
