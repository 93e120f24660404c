"""Biased matrix factorization by stochastic gradient descent."""

from functools import partial

import numpy as np
from pydantic import Field

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Floats, Offsets
from recommender.kernels.sgd import Side, descend, find_cuts, shrink
from recommender.kernels.simd import LANES
from recommender.kernels.sweep import blank_vectors
from recommender.kernels.threads import in_parallel
from recommender.models.base import FitContext
from recommender.models.factorization.alternating import Alternating, AlternatingSettings, standardized_rows

_START_SIZE = 0.1
_BLOCK_RATINGS = 200_000
_MOST_BANDS = 32


class SVDSettings(AlternatingSettings):
    epochs: int = Field(20, ge=1, le=100_000, description="Passes over all the ratings.")
    penalty: float = Field(1.4, ge=0, description="Pull of the factors toward zero, relative to the noise.")
    learning_rate: float = Field(0.05, gt=0, le=1, description="Size of the first steps. It falls steadily to zero.")


class SVD(Alternating[SVDSettings]):
    """μ + b_u + b_i + p_u · q_i, fitted by stochastic gradient descent (Funk 2006) on the standardized loss

        Σ error²  +  Σ damping × b²  +  Σ penalty × σ × √(n + 40) × |p|²,   and likewise for q,

    where σ is the training RMSE, n that user's or item's number of ratings, and the dampings are `baseline`'s.

    The ratings are cut into a grid of blocks, and blocks that share no user or item run side by side. A step takes
    up to four ratings of one user; the penalty takes a step of its own after each block. The biases start from
    `baseline`'s. An unknown id has no bias and no factors. Memory: ratings + (users + items) × factors.
    """

    name = "svd"
    Settings = SVDSettings

    def fit(self, context: FitContext) -> None:
        train, settings, baseline = self.train, self.settings, self._baseline
        self.mean, self.noise = train.mean, 1.0
        indptr, rated, targets = standardized_rows(train.by_user, self.mean, train.spread)
        users = self._side(baseline.user_bias, train.by_user.counts)
        items = self._side(baseline.item_bias, train.item_counts)
        random = np.random.default_rng(context.seed)
        start = random.random((train.n_items, settings.factors), np.float32) - np.float32(0.5)
        items.factors[:, : settings.factors] = start * (_START_SIZE * np.sqrt(12) * (train.item_counts > 0))[:, None]
        # The grid follows from the data alone, never from the number of threads.
        n_bands = int(np.clip(2 * round(np.sqrt(len(train) / _BLOCK_RATINGS) / 2), 2, _MOST_BANDS))
        user_cuts, item_cuts = _even_cuts(train.by_user.counts, n_bands), _even_cuts(train.item_counts, n_bands)
        slots = np.empty((n_bands + 1, train.n_users), np.int64)
        find_cuts(indptr, rated, item_cuts, slots)
        unrolled = (0,) * (users.factors.shape[1] // LANES)

        def run_block(rate: float, shift: int, user_band: int) -> float:
            band = (user_band + shift) % n_bands
            first, last = user_cuts[user_band : user_band + 2]
            on_factors = rate * settings.penalty * self.noise / n_bands
            shrink(users, first, last, rate * baseline.user_damping / n_bands, on_factors)
            shrink(items, item_cuts[band], item_cuts[band + 1], rate * baseline.item_damping / n_bands, on_factors)
            starts, stops = slots[band, first:last], slots[band + 1, first:last]
            return descend(first, starts, stops, rated, targets, users, items, np.float32(rate), unrolled)

        for epoch in range(settings.epochs):
            rate = settings.learning_rate * (1 - epoch / settings.epochs)
            rounds = [
                in_parallel(partial(run_block, rate, shift), range(n_bands)) for shift in random.permutation(n_bands)
            ]
            self.noise = float(np.sqrt(np.sum(rounds) / len(train)))
            if not np.isfinite(self.noise):
                raise RecommenderError(
                    f"The svd fit diverged. Lower svd.learning_rate from {settings.learning_rate:g}."
                )
            context.progress((epoch + 1) / settings.epochs)
        for side, keep in ((users, self.set_users), (items, self.set_items)):
            keep(
                side.bias.astype(float) * train.spread,
                side.factors[:, : settings.factors] * np.float32(np.sqrt(train.spread)),
            )

    def _side(self, bias: Floats, counts: Offsets) -> Side:
        factors = blank_vectors(len(bias), self.settings.factors - 1)  # the bias is kept apart
        return Side((bias / self.train.spread).astype(np.float32), factors, self._penalty(counts, 0).stiffness)


def _even_cuts(counts: Offsets, n_bands: int) -> Offsets:
    """The bounds of bands that hold about as many ratings each."""
    before = np.append(0, counts.cumsum())
    return np.append(np.searchsorted(before, np.arange(n_bands) * before[-1] / n_bands), len(counts))
