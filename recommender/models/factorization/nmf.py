"""Matrix factorization with no negative factor."""

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Offsets
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.models.base import FitContext
from recommender.models.factorization.alternating import (
    FOLD_IN_PASSES,
    Alternating,
    AlternatingSettings,
    as_vectors,
    standardized,
    standardized_rows,
)
from recommender.models.terms import Terms

_IMMOVABLE = 1e30  # as a damping, it holds a bias at zero
_EVEN_SQUARE = 0.4  # in spreads: with biases, how much of the mean the even vectors make up


class NMFSettings(AlternatingSettings):
    factors: int = Field(16, ge=1, le=2048, description="Length of each user's and item's vector.")
    epochs: int = Field(20, ge=1, le=100_000, description="Sweeps over all users and all items.")
    penalty: float = Field(1.7, ge=0, description="Pull of the factors toward an even vector, relative to the noise.")
    biased: bool = Field(True, description="Add a constant and biases. False gives the textbook R ≈ PQ.")
    restarts: int = Field(1, ge=1, le=1_000, description="Fits from different starts, of which the closest is kept.")


class NMF(Alternating[NMFSettings]):
    """`svd`'s loss, by alternating sweeps, with no factor below zero (Lee and Seung 1999). Only rated cells count.

    Unless `biased`, a prediction is p_u · q_i alone, plus the lowest rating where that is negative. The penalty pulls
    toward an even vector that predicts the mean rating: pulled toward zero, every little-known item would be predicted
    too low. An unknown id has the average vector. Of the `restarts`, the fit with the lowest Frobenius norm is kept.
    Memory: ratings + (users + items) × factors.
    """

    name = "nmf"
    Settings = NMFSettings
    center: float  # each entry of the even vector
    average_user: Floats32

    @classmethod
    def part_names(cls, settings: NMFSettings, shape: Shape) -> tuple[str, ...]:
        return ("baseline",) if settings.biased else ()

    def fit(self, context: FitContext) -> None:
        train, settings = self.train, self.settings
        self.mean = (
            train.mean - _EVEN_SQUARE * train.spread if settings.biased else min(train.scale[0], train.mean, 0.0)
        )
        self.center = float(np.sqrt((train.mean - self.mean) / train.spread / settings.factors))
        by_user, by_item = standardized(train, self.mean, train.spread)
        random, rated = np.random.default_rng(context.seed), train.item_counts > 0
        fits: list[tuple[float, Floats32, Floats32]] = []
        for restart in range(settings.restarts):
            users, items = self._even_vectors(train.n_users), self._even_vectors(train.n_items)
            items[rated] *= 2 * random.random(items[rated].shape, np.float32)
            self.noise = 1.0
            for epoch in range(settings.epochs):
                sweep(by_user, users, items, self._toward_even(train.by_user.counts, "user"), non_negative=True)
                errors = sweep(by_item, items, users, self._toward_even(train.item_counts, "item"), non_negative=True)
                self.noise = float(np.sqrt(errors.sum(dtype=np.float64) / len(train)))
                context.progress((restart + (epoch + 1) / settings.epochs) / settings.restarts)
            fits = [min([*fits, (self.noise, users, items)], key=lambda fit: fit[0])]
        self.noise, users, items = fits[0]
        self._keep(users, items)
        self.average_user = self.user_factors.mean(axis=0)

    def fold_in(self) -> None:
        spread = self.train.spread
        users, items = self._even_vectors(self.history.n_users), as_vectors(self.item_bias, self.item_factors, spread)
        rows = standardized_rows(self.history.by_user, self.mean, spread)
        penalty = self._toward_even(self.history.by_user.counts, "user")
        sweep(rows, users, items, penalty, non_negative=True, passes=FOLD_IN_PASSES)
        self._keep(users)

    def _sum(self) -> Terms:
        """The same predictions, measured from the average vectors, so that an unknown id's terms are zero."""
        user, item = self.average_user, self.item_factors.mean(axis=0)
        users, items = self.user_factors - user, self.item_factors - item
        mean = self.mean + float(user @ item)
        return Terms(mean, self.user_bias + users @ item, self.item_bias + items @ user, users, items)

    def _even_vectors(self, n: int) -> Floats32:
        vectors = blank_vectors(n, self.settings.factors)
        vectors[:, self._factors] = self.center
        return vectors

    def _toward_even(self, counts: Offsets, kind: str) -> Penalty:
        damping = getattr(self._baseline, f"{kind}_damping") if self.settings.biased else _IMMOVABLE
        return self._penalty(counts, damping)._replace(mean=self._even_vectors(len(counts)))

    def _keep(self, users: Floats32, items: Floats32 | None = None) -> None:
        for vectors, keep in ((users, self.set_users), (items, self.set_items)):
            if vectors is not None:
                bias, factors = self._in_rating_units(vectors)
                keep(bias if self.settings.biased else np.zeros(len(bias)), factors)
