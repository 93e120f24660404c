"""The raw average, and the average with a bias for each user and item."""

import numpy as np
from pydantic import Field

from recommender.kernels.arrays import Floats, Offsets
from recommender.kernels.biases import fit_user_biases
from recommender.kernels.threads import in_parallel
from recommender.models.additive import AdditiveModel
from recommender.models.base import FitContext
from recommender.settings import MOST_PENALTY, ModelSettings

_SHARE_RATINGS, _MOST_SHARES = 200_000, 16
_FIRST_DAMPING = 5.0
_DAMPING_RANGE = (1.0, 10_000.0)


class Mean(AdditiveModel[ModelSettings]):
    """The mean of all training ratings, for everyone: the yardstick that other models must beat."""

    name = "mean"

    def fit(self, context: FitContext) -> None:
        self.mean = self.train.mean
        self.set_items(np.zeros(self.train.n_items))
        self.fold_in()

    def fold_in(self) -> None:
        self.set_users(np.zeros(self.history.n_users))


class BaselineSettings(ModelSettings):
    damping: float | None = Field(
        None, ge=0, le=MOST_PENALTY, description="Imaginary average ratings added to each user and item."
    )
    item_damping: float | None = Field(
        None, ge=0, le=MOST_PENALTY, description="The same for items alone, where it should differ."
    )
    epochs: int = Field(10, ge=1, le=10_000, description="Alternating passes, items first.")
    plain: bool = Field(False, description="The textbook form: a bias is the user's or item's mean minus the mean.")


class Baseline(AdditiveModel[BaselineSettings]):
    """μ + b_u + b_i (Koren 2008), by alternating passes of

        b_i = Σ(r − μ − b_u) ÷ (n_i + damping),    b_u = Σ(r − μ − b_i) ÷ (n_u + damping).

    A damping that is not set is estimated as the noise's variance over the biases' (MacKay 1992), for users and
    items apart. With `plain`, each bias is simply a mean minus μ. An unknown id has no bias. Memory: users + items.
    """

    name = "baseline"
    Settings = BaselineSettings
    has_tables = True
    user_damping: float
    item_damping: float

    def fit(self, context: FitContext) -> None:
        train, settings = self.train, self.settings
        given = (
            (0.0, 0.0) if settings.plain else (settings.damping, _first_set(settings.item_damping, settings.damping))
        )
        self.user_damping, self.item_damping = (_FIRST_DAMPING if one is None else one for one in given)
        self.mean = train.mean
        self.set_items(np.zeros(train.n_items))
        item_totals, _ = self._fit_users(np.inf)  # no user biases yet
        for _ in range(1 if settings.plain else settings.epochs):
            excess = item_totals - self.mean * train.item_counts
            self.set_items(excess * (train.item_counts > 0) / np.maximum(train.item_counts + self.item_damping, 1))
            item_totals, squared_error = self._fit_users(self.user_damping)
            user_freedom = _freedom(train.by_user.counts, self.user_damping)
            item_freedom = _freedom(train.item_counts, self.item_damping)
            noise = squared_error / max(len(train) - user_freedom - item_freedom, 1)
            if given[0] is None:
                self.user_damping = _estimated_damping(noise, self.user_bias, user_freedom)
            if given[1] is None:
                self.item_damping = _estimated_damping(noise, self.item_bias, item_freedom)
        self.fold_in()

    def fold_in(self) -> None:
        self._fit_users(self.user_damping)

    def _fit_users(self, damping: float) -> tuple[Floats, float]:
        rows = self.history.by_user
        item_level = self.mean + self.item_bias * (not self.settings.plain)
        user_bias = np.empty(self.history.n_users)
        # Floats are added across the shares, so these follow from the data and never from the number of threads.
        n_shares = int(np.clip(len(rows.indices) // (_SHARE_RATINGS + len(item_level)), 1, _MOST_SHARES))
        cuts = np.linspace(0, len(user_bias), n_shares + 1).astype(int)
        item_totals = np.zeros((n_shares, len(item_level)))

        def fit_share(share: int) -> float:
            indptr, biases = rows.indptr[cuts[share] : cuts[share + 1] + 1], user_bias[cuts[share] : cuts[share + 1]]
            return fit_user_biases(indptr, rows.indices, rows.values, item_level, damping, biases, item_totals[share])

        error = sum(in_parallel(fit_share, range(n_shares)))
        self.set_users(user_bias)
        return item_totals.sum(axis=0), error


def _first_set(preferred: float | None, other: float | None) -> float | None:
    return other if preferred is None else preferred


def _freedom(counts: Offsets, damping: float) -> float:
    """How many of the biases the data, rather than the damping, determines."""
    return float((counts / np.maximum(counts + damping, 1)).sum())


def _estimated_damping(noise: float, biases: Floats, freedom: float) -> float:
    variance = float(np.square(biases).sum()) / freedom
    return float(np.clip(noise / variance, *_DAMPING_RANGE)) if variance else _DAMPING_RANGE[1]
