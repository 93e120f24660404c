"""Biased matrix factorization by alternating least squares."""

from typing import ClassVar, Self, TypeVar

import numpy as np
from pydantic import Field

from recommender.kernels.arrays import Floats, Floats32, Offsets
from recommender.kernels.sweep import Penalty, Rows, blank_vectors, sweep
from recommender.models.additive import AdditiveModel
from recommender.models.base import FitContext
from recommender.models.baseline import Baseline
from recommender.models.settings import ModelSettings
from recommender.ratings import Ratings, Shape, Sparse

FOLD_IN_PASSES = 50
_START_SIZE = 0.1
_IMAGINARY_RATINGS = 40
_FIRST_NOISE, _LEAST_NOISE = 0.75, 0.1


class ALSSettings(ModelSettings):
    factors: int = Field(32, ge=1, le=2048, description="Length of each user's and item's vector.")
    epochs: int = Field(10, ge=1, le=100_000, description="Sweeps over all users and all items.")
    penalty: float = Field(1.5, ge=0, description="Pull of the factors toward zero, relative to the noise.")


A = TypeVar("A", bound=ALSSettings)


class Alternating(AdditiveModel[A]):
    """Fits biases and factors by sweeping users and items in turn, in units of the ratings' spread."""

    non_negative: ClassVar[bool] = False
    noise: float  # the training RMSE over the spread

    @classmethod
    def part_names(cls, settings: A) -> tuple[str, ...]:
        return ("baseline",)

    @classmethod
    def memory(cls, settings: A, shape: Shape) -> int:
        return 16 * shape.n_ratings + 16 * (shape.n_users + shape.n_items) * (settings.factors + 8)

    def fit(self, context: FitContext) -> None:
        train, baseline = self.train, self._baseline
        self.mean = train.mean
        by_user, by_item = standardized(train, self.mean, train.spread)
        users, items = (blank_vectors(n, self.settings.factors) for n in (train.n_users, train.n_items))
        users[:, 0], items[:, 0] = baseline.user_bias / train.spread, baseline.item_bias / train.spread
        start = np.random.default_rng(context.seed).standard_normal((len(items), self.settings.factors), np.float32)
        items[:, self._factors] = _START_SIZE * (np.abs(start) if self.non_negative else start)
        self.noise = _FIRST_NOISE
        for epoch in range(self.settings.epochs):
            user_penalty = self._penalty(train.by_user.counts, baseline.user_damping)
            item_penalty = self._penalty(train.item_counts, baseline.item_damping)
            sweep(by_user, users, items, user_penalty, non_negative=self.non_negative)
            errors = sweep(by_item, items, users, item_penalty, non_negative=self.non_negative)
            self.noise = max(float(np.sqrt(errors.sum(dtype=np.float64) / len(train))), _LEAST_NOISE)
            context.progress((epoch + 1) / self.settings.epochs)
        self.set_users(*self._in_rating_units(users))
        self.set_items(*self._in_rating_units(items))

    def fold_in(self, original: Self) -> None:
        spread = self.train.spread
        users, items = (blank_vectors(n, self.settings.factors) for n in (self.history.n_users, self.train.n_items))
        items[:, 0], items[:, self._factors] = self.item_bias / spread, self.item_factors / np.sqrt(spread)
        rows = standardized_rows(self.history.by_user, self.mean, spread)
        penalty = self._penalty(self.history.by_user.counts, self._baseline.user_damping)
        sweep(rows, users, items, penalty, non_negative=self.non_negative, passes=FOLD_IN_PASSES)
        self.set_users(*self._in_rating_units(users))

    @property
    def _baseline(self) -> Baseline:
        baseline = self.parts["baseline"]
        assert isinstance(baseline, Baseline)
        return baseline

    @property
    def _factors(self) -> slice:
        return slice(1, self.settings.factors + 1)

    def _penalty(self, counts: Offsets, damping: float) -> Penalty:
        precision = np.array([damping] + [self.settings.penalty * self.noise] * self.settings.factors, np.float32)
        stiffness = np.sqrt(counts + _IMAGINARY_RATINGS, dtype=np.float32)
        return Penalty(precision, stiffness, np.ones(len(counts), np.float32))

    def _in_rating_units(self, vectors: Floats32) -> tuple[Floats, Floats32]:
        spread = self.train.spread
        return vectors[:, 0].astype(np.float64) * spread, vectors[:, self._factors] * np.float32(np.sqrt(spread))


class ALS(Alternating[ALSSettings]):
    """μ + b_u + b_i + p_u · q_i (Koren, Bell and Volinsky 2009), minimizing over the standardized ratings

        Σ error²  +  Σ damping × b²  +  Σ penalty × σ × √(n + 40) × |p|²,   and likewise for q.

    n is that user's or item's number of ratings, σ the last sweep's training RMSE, and the dampings are `baseline`'s.
    Factors that fit pure noise grow as σ√n, so one penalty suits data of any density and noisiness. Each sweep takes
    one coordinate-wise pass per row instead of an exact solve. An unknown id has no bias and no factors.
    Memory: ratings + (users + items) × factors.
    """

    name = "als"
    Settings = ALSSettings


def standardized_rows(matrix: Sparse, mean: float, spread: float) -> Rows:
    """(rating − mean) ÷ spread, for a matrix by user."""
    targets = np.subtract(matrix.values, mean, out=np.empty(len(matrix.indices), np.float32), casting="unsafe")
    targets /= np.float32(spread)
    return Rows(matrix.indptr, matrix.indices, targets)


def standardized(ratings: Ratings, mean: float, spread: float) -> tuple[Rows, Rows]:
    """The same by user and by item."""
    by_user, columns = standardized_rows(ratings.by_user, mean, spread), ratings.by_item
    return by_user, Rows(columns.indptr, columns.indices, columns.arrange(by_user.targets))
