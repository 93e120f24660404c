"""What the factorizations that run on the row sweep share. They work in units of the ratings' spread."""

from typing import TypeVar, cast

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Array, Floats, Floats32, Offsets, Rows
from recommender.kernels.sorting import transposed
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.models.additive import AdditiveModel
from recommender.models.baselines.baseline import Baseline
from recommender.settings import MOST_PENALTY, ModelSettings

FOLD_IN_PASSES = 50
_IMAGINARY_RATINGS = 40


class AlternatingSettings(ModelSettings):
    factors: int = Field(32, ge=1, le=2048, description="Length of each user's and item's vector.")
    epochs: int = Field(10, ge=1, le=100_000, description="Sweeps over all users and all items.")
    penalty: float = Field(1.5, ge=0, le=MOST_PENALTY, description="Pull on the factors, relative to the noise.")


A = TypeVar("A", bound=AlternatingSettings)


class Alternating(AdditiveModel[A]):
    """Fits biases and factors by penalized least squares, sweeping users and items in turn."""

    noise: float  # the errors' standard deviation, over the spread

    @classmethod
    def part_names(cls, settings: A, shape: Shape) -> tuple[str, ...]:
        return ("baseline",)

    @classmethod
    def memory(cls, settings: A, shape: Shape) -> int:
        return 16 * shape.n_events + 16 * (shape.n_users + shape.n_items) * (settings.factors + 8)

    def fold_in(self) -> None:
        rows, spread = self.history.by_user, self.train.spread
        users = blank_vectors(self.history.n_users, self.settings.factors)
        items = as_vectors(self.item_bias, self.item_factors, spread)
        penalty = self._newcomer_penalty(rows.counts)
        sweep(standardized_rows(rows, self.mean, spread), users, items, penalty, passes=FOLD_IN_PASSES)
        self.set_users(*self._in_rating_units(users))

    @property
    def _baseline(self) -> Baseline:
        return cast(Baseline, self.parts["baseline"])

    @property
    def _factors(self) -> slice:
        return slice(1, self.settings.factors + 1)

    def _newcomer_penalty(self, counts: Offsets) -> Penalty:
        return self._penalty(counts, self._baseline.user_damping)

    def _penalty(self, counts: Offsets, damping: float) -> Penalty:
        """Factors that fit pure noise grow as σ√n, and so must a penalty that cancels them."""
        stiffness = np.sqrt(counts + _IMAGINARY_RATINGS, dtype=np.float32)
        pull = np.full(self.settings.factors, self.settings.penalty * self.noise)
        return Penalty(np.append(damping, pull).astype(np.float32), stiffness, np.ones(len(counts), np.float32))

    def _in_rating_units(self, vectors: Floats32) -> tuple[Floats, Floats32]:
        spread = self.train.spread
        return vectors[:, 0].astype(np.float64) * spread, vectors[:, self._factors] * np.float32(np.sqrt(spread))


def as_vectors(bias: Array, factors: Array, spread: float) -> Floats32:
    """Biases and factors in the ratings' units, as the sweep's vectors."""
    vectors = blank_vectors(*factors.shape)
    vectors[:, 0], vectors[:, 1 : factors.shape[1] + 1] = bias / spread, factors / np.float32(np.sqrt(spread))
    return vectors


def standardized_rows(matrix: Sparse, mean: float, spread: float) -> Rows:
    """(rating − mean) ÷ spread, for a matrix by user."""
    targets = np.subtract(matrix.values, mean, out=np.empty(len(matrix.indices), np.float32), casting="unsafe")
    targets /= np.float32(spread)
    return Rows(matrix.indptr, matrix.indices, targets)


def standardized(ratings: Ratings, mean: float, spread: float) -> tuple[Rows, Rows]:
    """The same by user and by item."""
    by_user = standardized_rows(ratings.by_user, mean, spread)
    return by_user, transposed(by_user, np.arange(ratings.n_users, dtype=np.int32), ratings.n_items)
