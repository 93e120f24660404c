"""What is taken from each rating before neighbours are compared or averaged."""

from typing import Any, NamedTuple

import numpy as np

from recommender.dataset.ratings import Ratings
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Array, Floats, Floats32, Indices
from recommender.kernels.threads import over_range
from recommender.models.base import Model

_PIECE = 1 << 16
_ROUNDING = 1e-12  # a rating this near its level equals it: a cosine would blow the difference up to ±1


class Levels(NamedTuple):
    """A rating's level is its user's plus its item's. Each array has one more entry at its end, for unknown ids."""

    user: Floats
    item: Floats

    @classmethod
    def of_baseline(cls, baseline: Model[Any]) -> "Levels":
        terms = baseline.terms()
        assert terms is not None
        return cls(terms.mean + np.append(terms.user_bias, 0), np.append(terms.item_bias, 0))

    @classmethod
    def constant(cls, level: float, ratings: Ratings) -> "Levels":
        return cls(np.full(ratings.n_users + 1, level), np.zeros(ratings.n_items + 1))

    @classmethod
    def of_means(cls, side: str, model: Model[Any]) -> "Levels":
        """The means of the model's "users" or "items"."""
        history, train = model.history, model.train
        if side == "users":
            return cls(means(history.by_user, history.values, train.mean), np.zeros(train.n_items + 1))
        return cls(np.zeros(history.n_users + 1), means(train.by_item, train.values, train.mean))

    def at(self, users: Indices, items: Indices) -> Floats:
        return self.user[users] + self.item[items]

    def rounded(self, unit: float) -> "Levels":
        """To whole units, so that what is left of whole and half stars is exact in float32."""
        return Levels(np.round(self.user / unit) * unit, np.round(self.item / unit) * unit)

    def residuals(self, ratings: Ratings, unit: float = 1.0) -> Floats32:
        """(rating − level) ÷ unit, for each rating."""
        out = np.empty(len(ratings), np.float32)

        def fill(start: int, stop: int) -> None:
            for first in range(start, stop, _PIECE):
                piece = slice(first, min(first + _PIECE, stop))
                levels = self.user.take(ratings.user_index[piece]) + self.item.take(ratings.item_index[piece])
                left = (ratings.values[piece] - levels) / unit
                out[piece] = np.where(np.abs(left) > _ROUNDING * np.abs(levels / unit), left, 0)

        over_range(fill, len(out))
        return out


def means(matrix: Sparse, per_rating: Array, otherwise: float) -> Floats:
    """Each row's mean, and `otherwise` for an empty row and, at the end, for an unknown one."""
    found = matrix.sums(matrix.arrange(per_rating)) / np.maximum(matrix.counts, 1)
    return np.append(np.where(matrix.counts > 0, found, otherwise), otherwise)


def power_of_two_unit(train: Ratings) -> float:
    """About the ratings' spread. Dividing by it rounds nothing, and keeps squares within float32's range."""
    return float(2.0 ** np.floor(np.log2(train.spread)))
