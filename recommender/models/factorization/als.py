"""Biased matrix factorization by alternating least squares."""

from typing import Self, cast

import numpy as np
from pydantic import Field

from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32, Offsets
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.kernels.threads import in_parallel
from recommender.models.base import FitContext
from recommender.models.factorization.alternating import Alternating, AlternatingSettings, as_vectors, standardized
from recommender.models.factorization.averaging import principal_axes
from recommender.settings import MOST_PENALTY

_USERS, _ITEMS = _SIDES = 0, 1
_START_SIZE, _FIRST_VARIANCE, _FIRST_NOISE = 0.1, 0.1, 0.7
_LEAST_VARIANCE, _LEAST_NOISE = 1e-9, 0.01
_EASING_SWEEPS = 4  # at full strength from the start, the penalty would kill weak factors before they take shape
_REFIT_SHARE = 0.3


class ALSSettings(AlternatingSettings):
    penalty: float = Field(1.0, ge=0, le=MOST_PENALTY, description="Multiplies the penalties that it estimates.")


class ALS(Alternating[ALSSettings]):
    """μ + b_u + b_i + p_u · q_i (Koren, Bell and Volinsky 2009), minimizing over the standardized ratings

        Σ error²  +  Σ damping × b²  +  Σ penalty × (σ² ÷ a_k + n × d_k) × p_k²,   and likewise for q.

    The dampings are `baseline`'s and n is the user's number of ratings. The rest is estimated between sweeps, by
    variational Bayes (Lim and Teh 2007) on the factors' principal axes: σ² is the noise, a_k the users' variance on
    axis k, and d_k the mean doubt about an item's place on it. So axes that fit only noise die out, while strong ones
    are hardly shrunk. Each sweep takes one coordinate-wise pass per row instead of an exact solve. A refit goes on
    from the evaluated fit, for 30% of the sweeps. An unknown id has no bias and no factors.
    Memory: ratings + (users + items) × factors.
    """

    name = "als"
    Settings = ALSSettings
    variance: Floats  # a_k, for users and for items
    doubt: Floats  # d_k, likewise

    def fit(self, context: FitContext) -> None:
        train = self.train
        self.mean = train.mean
        rows, counts = standardized(train, self.mean, train.spread), (train.by_user.counts, train.item_counts)
        if context.previous is not None:
            vectors, shares = (
                self._resume(cast(Self, context.previous)),
                np.ones(int(np.ceil(_REFIT_SHARE * self.settings.epochs))),
            )
        else:
            vectors, epochs = self._start(context.seed), self.settings.epochs
            shares = np.minimum(np.arange(1, epochs + 1) / min(_EASING_SWEEPS, epochs), 1)
        for done, share in enumerate(shares, 1):
            for side in _SIDES:
                errors = sweep(
                    rows[side], vectors[side], vectors[1 - side], self._learned_penalty(side, counts[side], share)
                )
            if done < len(shares):
                factors = [one[:, self._factors] for one in vectors]
                self._estimate(factors, counts, errors.sum(dtype=np.float64) / len(train))
            context.progress(done / len(shares))
        self.set_users(*self._in_rating_units(vectors[_USERS]))
        self.set_items(*self._in_rating_units(vectors[_ITEMS]))

    def _newcomer_penalty(self, counts: Offsets) -> Penalty:
        return self._learned_penalty(_USERS, counts)

    def _learned_penalty(self, side: int, counts: Offsets, share: float = 1.0) -> Penalty:
        strength, ones = share * self.settings.penalty, np.ones(len(counts), np.float32)
        fixed = np.append(self._damping(side), strength * self.noise**2 / self.variance[side])
        per_rating = np.append(0, strength * self.doubt[1 - side])
        return Penalty(fixed.astype(np.float32), ones, ones, per_rating=per_rating.astype(np.float32))

    def _damping(self, side: int) -> float:
        return self._baseline.user_damping if side == _USERS else self._baseline.item_damping

    def _start(self, seed: int) -> list[Floats32]:
        train, factors = self.train, self.settings.factors
        self.noise, self.doubt = _FIRST_NOISE, np.zeros((2, factors))
        self.variance = np.full((2, factors), _FIRST_VARIANCE)
        users, items = blank_vectors(train.n_users, factors), blank_vectors(train.n_items, factors)
        users[:, 0], items[:, 0] = self._baseline.user_bias / train.spread, self._baseline.item_bias / train.spread
        start = np.random.default_rng(seed).standard_normal((len(items), factors), np.float32)
        items[:, self._factors] = _START_SIZE * start
        return [users, items]

    def _resume(self, previous: Self) -> list[Floats32]:
        self.noise, self.variance, self.doubt = previous.noise, previous.variance.copy(), previous.doubt.copy()
        resumed = []
        for side, ids in (("users", self.train.users), ("items", self.train.items)):
            earlier_ids, bias, factors = previous.vectors(side)
            earlier = earlier_ids.indices(ids.text)
            resumed.append(as_vectors(bias[earlier], factors[earlier], self.train.spread))
            resumed[-1][earlier == UNKNOWN] = 0
        return resumed

    def _estimate(self, factors: list[Floats32], counts: tuple[Offsets, Offsets], squared_error: float) -> None:
        """Turn both sides to their principal axes, which changes no prediction, and update σ, a and d."""
        n_ratings, noise = len(self.train), self.noise**2
        grams = in_parallel(lambda side: factors[side].T @ factors[side] / np.count_nonzero(counts[side]), _SIDES)
        turns = principal_axes(*(gram.astype(np.float64) for gram in grams))

        def turn(side: int) -> tuple[Floats, Floats]:
            """Each axis's mean square: over the rows, and over the ratings."""
            to_axes = np.pad(turns[side], [(0, 0), (0, self.settings.factors - turns[side].shape[1])])
            factors[side][:] = turned = factors[side] @ to_axes.astype(np.float32)
            over_ratings = counts[side].astype(np.float32) @ np.square(turned, out=turned) / np.float64(n_ratings)
            return np.diag(to_axes.T @ grams[side] @ to_axes), over_ratings

        by_row, by_rating = np.array(in_parallel(turn, _SIDES)).swapaxes(0, 1)
        unexplained = squared_error
        for side in _SIDES:
            # A row's doubt depends on its number of ratings alone, so rows with the same number go together.
            sizes, n_rows = np.unique(counts[side][counts[side] > 0], return_counts=True)
            evidence = sizes[:, None] * (by_rating[1 - side] + self.doubt[1 - side])
            doubt = noise / (evidence + noise / self.variance[side])
            self.doubt[side] = sizes * n_rows @ doubt / n_ratings
            self.variance[side] = by_row[side] + n_rows @ doubt / n_rows.sum() + _LEAST_VARIANCE
            unexplained += noise * n_rows @ (sizes / (sizes + self._damping(side))) / n_ratings
        unexplained += ((by_rating + self.doubt).prod(axis=0) - by_rating.prod(axis=0)).sum()
        self.noise = float(np.clip(np.sqrt(unexplained), _LEAST_NOISE, 1))
