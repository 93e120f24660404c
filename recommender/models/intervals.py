"""The 80% interval around a prediction."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats, Indices
from recommender.kernels.sorting import row_sums
from recommender.models.base import Model

_TAIL = 0.1
_NORMAL_EDGE = NormalDist().inv_cdf(1 - _TAIL)
_FEWEST_RESIDUALS = 30  # fewer say too little about the tails
_IMAGINARY_RATINGS = 10


class Intervals(NamedTuple):
    """low = prediction + below × user_width × item_width, and high likewise. The last widths are for unknown ids."""

    user_width: Floats
    item_width: Floats
    below: float
    above: float

    @classmethod
    def of(cls, predictor: Model[Any], edges: tuple[float, float] | None = None) -> "Intervals":
        """From the users' own spread and the calibrated `edges`; without those, from a posterior if there is one."""
        if edges is None and (deviations := predictor.deviations()) is not None:
            return cls(*deviations, -_NORMAL_EDGE, _NORMAL_EDGE)
        user_width = _user_spread(predictor.history, predictor.train)
        return cls(user_width, np.ones(predictor.train.n_items + 1), *(edges or (-_NORMAL_EDGE, _NORMAL_EDGE)))

    def widths(self, users: Indices, items: Indices) -> Floats:
        return self.user_width[users] * self.item_width[items]

    def around(self, unclipped: Floats, widths: Floats) -> tuple[Floats, Floats]:
        return unclipped + self.below * widths, unclipped + self.above * widths


def calibrated_edges(residuals: Floats, widths: Floats) -> tuple[float, float]:
    """(below, above), such that a tenth of these held-out residuals fall outside on each side."""
    if len(residuals) < _FEWEST_RESIDUALS:
        return -_NORMAL_EDGE, _NORMAL_EDGE
    below, above = np.quantile(residuals / widths, [_TAIL, 1 - _TAIL])
    return min(float(below), 0.0), max(float(above), 0.0)


def widening(misses: Floats) -> float:
    """The multiplier for a posterior's intervals to hold 80% of these held-out errors, in its standard deviations."""
    if len(misses) < _FEWEST_RESIDUALS:
        return 1.0
    ratio = float(np.quantile(np.abs(misses), 1 - 2 * _TAIL)) / _NORMAL_EDGE
    return 1 + (ratio - 1) * len(misses) / (len(misses) + _FEWEST_RESIDUALS)


def _user_spread(history: Ratings, train: Ratings) -> Floats:
    """Each user's standard deviation, pulled toward everyone's, and wider where their mean is little known."""
    counts, squares = _counts_and_squares(history)
    train_counts, train_squares = (counts, squares) if history is train else _counts_and_squares(train)
    overall = train.spread**2
    within = (train_squares.sum() + overall) / (np.maximum(train_counts - 1, 0).sum() + 1)
    own = (squares + _IMAGINARY_RATINGS * within) / (np.maximum(counts - 1, 0) + _IMAGINARY_RATINGS)
    widths: Floats = np.sqrt(own + max(overall - within, 0) / (counts + 1))
    return widths


def _counts_and_squares(ratings: Ratings) -> tuple[Floats, Floats]:
    """Per user, and then for an unknown one: ratings, and squared deviations from their own mean."""
    rows = ratings.by_user
    squares = row_sums(rows.indptr, rows.values, around=rows.sums(rows.values) / np.maximum(rows.counts, 1))
    return np.append(rows.counts, 0.0), np.append(squares, 0.0)
