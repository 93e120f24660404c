"""Biased matrix factorization by alternating least squares."""

import numpy as np
from pydantic import Field

from recommender.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32
from recommender.kernels.sweep import blank_vectors, sweep
from recommender.kernels.threads import in_parallel
from recommender.models.alternating import (
    Alternating,
    AlternatingSettings,
    as_vectors,
    standardized,
    stiffness,
)
from recommender.models.averaging import principal_axes, weighted_gram
from recommender.models.base import FitContext
from recommender.models.settings import MOST_PENALTY

_START_SIZE = 0.1
_FIRST_NOISE, _LEAST_NOISE = 0.5, 0.1
_RELIEF = 0.4
_REFIT_SHARE = 0.3


class ALSSettings(AlternatingSettings):
    penalty: float = Field(
        1.7, ge=0, le=MOST_PENALTY, description="Pull of the factors toward zero, relative to the noise."
    )


class ALS(Alternating[ALSSettings]):
    """μ + b_u + b_i + p_u · q_i (Koren, Bell and Volinsky 2009), minimizing over the standardized ratings

        Σ error²  +  Σ damping × b²  +  Σ penalty × σ × √(n + 40) × p_k² ÷ (1 + 0.4 s_k),   and likewise for q.

    n is that user's or item's number of ratings, σ the last sweep's training RMSE, and the dampings are `baseline`'s.
    Between sweeps the factors turn to their principal axes, and s_k is axis k's strength over that of noise: the
    penalty must cancel noise, but need not shrink real tastes as much. Each sweep takes one coordinate-wise pass per
    row instead of an exact solve. A refit goes on from the evaluated fit, for 30% of the sweeps. An unknown id has no
    bias and no factors. Memory: ratings + (users + items) × factors.
    """

    name = "als"
    Settings = ALSSettings

    def fit(self, context: FitContext) -> None:
        train, baseline = self.train, self._baseline
        self.mean = train.mean
        by_user, by_item = standardized(train, self.mean, train.spread)
        if isinstance(context.previous, ALS):
            (users, items), epochs = self._resume(context.previous), int(np.ceil(_REFIT_SHARE * self.settings.epochs))
        else:
            (users, items), epochs = self._start(context.seed), self.settings.epochs
        for epoch in range(epochs):
            if epoch:
                self._turn(users[:, self._factors], items[:, self._factors])
            sweep(by_user, users, items, self._penalty(train.by_user.counts, baseline.user_damping))
            errors = sweep(by_item, items, users, self._penalty(train.item_counts, baseline.item_damping))
            self.noise = max(float(np.sqrt(errors.sum(dtype=np.float64) / len(train))), _LEAST_NOISE)
            context.progress((epoch + 1) / epochs)
        self.set_users(*self._in_rating_units(users))
        self.set_items(*self._in_rating_units(items))

    def _start(self, seed: int) -> list[Floats32]:
        train, factors = self.train, self.settings.factors
        self.noise, self.relief = _FIRST_NOISE, np.ones(factors)
        users, items = blank_vectors(train.n_users, factors), blank_vectors(train.n_items, factors)
        users[:, 0], items[:, 0] = self._baseline.user_bias / train.spread, self._baseline.item_bias / train.spread
        start = np.random.default_rng(seed).standard_normal((len(items), factors), np.float32)
        items[:, self._factors] = _START_SIZE * start
        return [users, items]

    def _resume(self, previous: "ALS") -> list[Floats32]:
        self.noise, self.relief = previous.noise, previous.relief
        resumed = []
        for side, ids in (("users", self.train.users), ("items", self.train.items)):
            earlier_ids, bias, factors = previous.side(side)
            earlier = earlier_ids.indices(ids.text)
            resumed.append(as_vectors(bias[earlier], factors[earlier], self.train.spread))
            resumed[-1][earlier == UNKNOWN] = 0
        return resumed

    def _turn(self, users: Floats32, items: Floats32) -> None:
        """Turn both sides to their principal axes, which changes no prediction, and weigh each axis against noise."""
        sides = [(users, self.train.by_user.counts), (items, self.train.item_counts)]
        turns = principal_axes(*in_parallel(lambda side: weighted_gram(side[0], stiffness(side[1])), sides))

        def size_over_noise(side: int) -> Floats:
            (factors, counts), turn = sides[side], turns[side].astype(np.float32)
            factors[:] = factors @ np.pad(turn, [(0, 0), (0, len(turn) - turn.shape[1])])
            squares: Floats = counts.astype(np.float32) @ np.square(factors) / stiffness(counts).sum(dtype=np.float64)
            return squares

        user_sizes, item_sizes = in_parallel(size_over_noise, (0, 1))
        self.relief = 1 / (1 + _RELIEF * np.sqrt(user_sizes * item_sizes) / self.noise)
