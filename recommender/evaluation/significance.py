"""Whether one model's lead over another is more than chance.

A user's ratings are not independent of each other, so the unit is the user: errors are clustered by user, and two
models are compared on the same users.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from recommender.kernels.arrays import Array, Floats

CONFIDENCE = 0.95
_ROUNDING = 1e-9  # a relative difference this small is arithmetic, not accuracy


class Estimate(NamedTuple):
    """A mean, and half the width of its confidence interval: infinite for a single user."""

    value: float
    standard_error: float
    margin: float


def clustered_mean(totals: Floats, counts: Array) -> Estimate:
    """The mean per rating, from each user's total and number of ratings."""
    n_users, n = len(totals), counts.sum()
    mean = float(totals.sum() / n)
    if n_users < 2:
        return Estimate(mean, np.inf, np.inf)
    error = float(np.sqrt(np.square(totals - mean * counts).sum() * n_users / (n_users - 1)) / n)
    return Estimate(mean, error, error * float(stdtrit(n_users - 1, (1 + CONFIDENCE) / 2)))


class Contest(NamedTuple):
    """Each model's total loss for each user, and how many ratings (or lists) each total covers."""

    losses: Mapping[str, Array]
    counts: Array

    def loss(self, name: str) -> Estimate:
        return clustered_mean(self.losses[name], self.counts)

    def gap(self, name: str, other: str) -> Estimate:
        return clustered_mean(self.losses[name] - self.losses[other], self.counts)

    def differ(self, name: str, other: str) -> bool:
        gap = self.gap(name, other)
        return abs(gap.value) > max(gap.margin, _ROUNDING * abs(self.loss(name).value))

    def best(self, names: Sequence[str]) -> str:
        return min(names, key=lambda name: self.losses[name].sum())

    def winner(self, names: Sequence[str]) -> str:
        """The first of `names` that is within noise of the best, so that the choice does not flip from run to run."""
        if not len(self.counts):
            return names[0]
        return next(name for name in names if not self.differ(name, self.best(names)))
