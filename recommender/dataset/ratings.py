"""The view of events that predictors learn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from recommender.dataset.events import Events, moments
from recommender.dataset.tidy_rows import TIME
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

_PIECE = 1 << 16  # values at a time, where a copy of all of them would be slow


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Events):
    """Events with one row for each user and item, and a rating in every row."""

    values: Floats

    @classmethod
    def from_rows(cls, rows: pa.Table, **details: Any) -> "Ratings":
        """Like `Events.from_rows`. A repeated pair keeps its latest rating: by time, and then by its place."""
        return cls.of(Events.from_rows(rows, **details))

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
        """Columns with the usual names need not be named. Every number is a rating, 0 included."""
        from recommender.sources.ratings import read_frame

        return cls.of(read_frame(frame, user_col=user, item_col=item, rating_col=rating, time_col=time, scale=scale))

    @classmethod
    def of(cls, given: "Events | pd.DataFrame") -> "Ratings":
        if (ratings := Events.of(given).ratings) is None:
            raise RecommenderError("These events have no ratings.")
        return ratings

    @property
    def ratings(self) -> "Ratings":  # not cached: holding itself, it would outlive its last use
        return self

    @property
    def pairs(self) -> "Ratings":
        return self

    @property
    def is_all_rated(self) -> bool:
        return True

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

    def emptied(self) -> "Ratings":
        """The same users and items, with no rating."""
        return self._rows(np.zeros(len(self), np.bool_))

    def to_table(self, start: int = 0, stop: int | None = None) -> pa.Table:
        """user_id, item_id, rating and rated_at, of all ratings or of a range of them."""
        span = slice(start, stop)
        values = self.values[span]
        return pa.table(
            {
                "user_id": self.users.take(self.user_index[span]),
                "item_id": self.items.take(self.item_index[span]),
                "rating": values,
                "rated_at": moments(self.times, span, len(values), TIME),
            }
        )
