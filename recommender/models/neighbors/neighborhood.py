"""What the kNNs and Slope One share: a prediction is made from an average over neighbours, found when it is asked for.

The things compared are called rows, and the other side columns: for `item_knn`, rows are items and columns users.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Offsets, Rows, Span
from recommender.kernels.similarity import MOST_AT_ONCE
from recommender.kernels.sorting import group, transposed
from recommender.kernels.threads import in_parallel, over_range
from recommender.kernels.votes import vote_on_columns, vote_on_pairs
from recommender.models.base import FitContext, Predictor, S
from recommender.models.neighbors.comparison import Batch, Comparison
from recommender.models.neighbors.cost import neighborhood_seconds

Side = Literal["users", "items"]
T = TypeVar("T")
_MOST_TIERS, _SMALLEST_TIER = 8, 500
_STRIP = 16  # rows finished at a time: few enough to stay in the cache while they are transposed


class Voting(NamedTuple):
    k: int  # the most neighbours that vote
    damping: float
    with_gaps: bool  # a neighbour's vote is moved by the mean gap between its ratings and the target's


class Neighborhood(Predictor[S]):
    """A fit keeps nothing but the ratings. After a fold-in, newcomers are compared with the users of `train`."""

    shortlisted = True
    rows_are: ClassVar[Side]

    @classmethod
    def memory(cls, settings: S, shape: Shape) -> int:
        return 40 * shape.n_events + 100 * MOST_AT_ONCE * (shape.n_items if cls.rows_are == "items" else shape.n_users)

    @classmethod
    def seconds(cls, settings: S, events: Events, n_lists: int) -> float:
        return neighborhood_seconds(events.ratings, cls.rows_are == "users", n_lists) if events.ratings else 0.0

    @abstractmethod
    def comparison(self) -> Comparison: ...

    @abstractmethod
    def voting(self) -> Voting: ...

    @abstractmethod
    def votes(self) -> Floats32:
        """What each rating of `history` counts as in a vote."""

    @abstractmethod
    def estimate(self, users: Indices, items: Indices, averages: Array) -> Array:
        """Predictions from the neighbours' averages, which are NaN where none voted. The arguments broadcast."""

    def fit(self, context: FitContext) -> None:
        """Similarities are worked out a row at a time, when they are needed."""

    def fold_in(self) -> None:
        """Newcomers are compared when they are scored."""

    @property
    def columns_are(self) -> Side:
        return "items" if self.rows_are == "users" else "users"

    @property
    def scores_by_item(self) -> bool:
        return self.rows_are == "items"

    def predict(self, users: Indices, items: Indices) -> Floats:
        averages = np.full(len(users), np.nan)
        known = np.flatnonzero((users != UNKNOWN) & (items != UNKNOWN))
        rows, columns = self._rows_first(users[known], items[known])
        comparison, voters, voting = self._comparison, self._voters, self.voting()
        indptr, order = group(rows, len(comparison.own_sizes))
        found = averages[known]

        def vote(batches: Iterator[Batch]) -> None:
            n = len(comparison.sizes)
            scratch = np.zeros(n, np.int64), np.empty(n, np.float32), np.empty(n, np.int64), np.empty(n, np.int32)
            for batch in batches:
                neighbors = _neighbors(batch, voting)
                asked = indptr, order, columns
                vote_on_pairs(batch.targets, neighbors, asked, voters, voting.k, voting.damping, scratch, found)

        comparison.each(np.flatnonzero(np.diff(indptr)).astype(np.int32), vote)
        averages[known] = found
        return self.estimate(users, items, averages)

    def score(self, users: Indices, items: Span) -> Floats32:
        rows, columns = self._rows_first(users, np.arange(self.train.n_items, dtype=np.int32)[items])
        rows, place_of_row = np.unique(rows, return_inverse=True)
        comparison, voting = self._comparison, self.voting()
        # Long columns have all their votes early in the walk, so they walk apart from the short ones.
        by_length = np.argsort(np.diff(self._voters.indptr)[columns], kind="stable")
        tiers = np.array_split(by_length, min(_MOST_TIERS, 1 + len(columns) // _SMALLEST_TIER))
        walks = in_parallel(lambda tier: (transposed(self._voters, columns[tier], len(comparison.sizes)), tier), tiers)
        averages = np.full((len(rows), len(columns)), np.nan, np.float32)

        def vote(batches: Iterator[Batch]) -> None:
            for batch in batches:
                batch.sort()
                places = np.searchsorted(rows, batch.targets)
                neighbors = _neighbors(batch, voting)
                for by_row, tier in walks:
                    vote_on_columns(neighbors, by_row, tier, voting.k, voting.damping, places, averages)

        comparison.each(rows, vote)
        scores = np.empty(self._rows_first(len(place_of_row), len(columns)), np.float32)
        scores_by_row = scores if self.rows_are == "users" else scores.T

        def finish(start: int, stop: int) -> None:
            for first in range(start, stop, _STRIP):
                strip = slice(first, min(first + _STRIP, stop))
                places = place_of_row[strip]
                scores_by_row[strip] = self.estimate(*self._rows_first(rows[places, None], columns), averages[places])

        over_range(finish, len(place_of_row), len(columns))
        return scores

    def matrices(self, ratings: Ratings) -> tuple[Sparse, Sparse]:
        """By row, and by column."""
        return self._rows_first(ratings.by_user, ratings.by_item)

    def mean_where_cold(self, users: Indices, items: Indices, estimates: Array) -> Array:
        """The textbook forms have nothing to say of a user or an item with no ratings."""
        of_users, of_items = self._counts
        return np.where((of_users[users] > 0) & (of_items[items] > 0), estimates, self.train.mean)

    def _rows_first(self, of_users: T, of_items: T) -> tuple[T, T]:
        """Being a swap, it also turns (rows, columns) back into (users, items)."""
        return (of_users, of_items) if self.rows_are == "users" else (of_items, of_users)

    @cached_property
    def _counts(self) -> tuple[Offsets, Offsets]:
        """Ratings per user and per item, and then none for an unknown one."""
        return np.append(self.history.by_user.counts, 0), np.append(self.train.item_counts, 0)

    @cached_property
    def _comparison(self) -> Comparison:
        return self.trained._comparison if self.trained is not self and self.rows_are == "items" else self.comparison()

    @cached_property
    def _voters(self) -> Rows:
        """By column: the scored users' own ratings where rows are items, and the training users' where they are not."""
        if self.trained is not self and self.rows_are == "users":
            return self.trained._voters
        return arranged(self.history, self.votes(), self.columns_are)


def arranged(ratings: Ratings, per_rating: Floats32, by: Side) -> Rows:
    rows = Rows(ratings.by_user.indptr, ratings.item_index, per_rating)
    return rows if by == "users" else transposed(rows, np.arange(ratings.n_users, dtype=np.int32), ratings.n_items)


def _neighbors(batch: Batch, voting: Voting) -> tuple[Array, Array, Floats32]:
    return batch.indptr, batch.keys, batch.extras if voting.with_gaps else np.zeros_like(batch.extras)
