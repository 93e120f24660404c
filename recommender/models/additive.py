"""What all models of the form mean + user bias + item bias + user factors · item factors share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.dataset.ids import Ids
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Span
from recommender.kernels.products import add_terms
from recommender.kernels.threads import over_range
from recommender.models.base import Predictor, S


class Terms(NamedTuple):
    """By index and in the ratings' units. An unknown id's terms are zero. The factors may have no columns."""

    mean: float
    user_bias: Floats
    item_bias: Floats
    user_factors: Floats32
    item_factors: Floats32

    def predict(self, users: Indices, items: Indices) -> Floats:
        out = np.empty(len(users))
        over_range(lambda a, b: add_terms(users[a:b], items[a:b], *self, out[a:b]), len(out))
        return out

    def user_rows(self, users: Indices) -> Floats32:
        """The biases ride along as two more factors, so that a block of scores is user_rows · item_columns."""
        extra = [self.mean + self.user_bias[users, None], np.ones((len(users), 1))]
        return np.hstack([self.user_factors[users], *extra], dtype=np.float32)

    def item_columns(self, items: Span) -> Floats32:
        bias = self.item_bias[items, None]
        return np.hstack([self.item_factors[items], np.ones_like(bias), bias], dtype=np.float32).T


class AdditiveModel(Predictor[S]):
    """A fit only has to call `set_users` and `set_items`, and set `mean`; a fold-in, to call `set_users`."""

    mean: float
    user_bias: Floats
    item_bias: Floats
    user_factors: Floats32
    item_factors: Floats32

    def set_users(self, bias: Array, factors: Array | None = None) -> None:
        self.user_bias, self.user_factors = _plain(bias, factors)

    def set_items(self, bias: Array, factors: Array | None = None) -> None:
        self.item_bias, self.item_factors = _plain(bias, factors)

    def side(self, side: str) -> tuple[Ids, Floats, Floats32]:
        """The ids, biases and factors of the "users" or the "items"."""
        if side == "users":
            return self.history.users, self.user_bias, self.user_factors
        return self.train.items, self.item_bias, self.item_factors

    def terms(self) -> Terms | None:
        """None only in a subclass whose predictions are, with its settings, not exactly this sum."""
        return self._sum()

    def predict(self, users: Indices, items: Indices) -> Floats:
        return self._sum().predict(users, items)

    def score(self, users: Indices, items: Span) -> Floats32:
        return self._sum().user_rows(users) @ self._item_columns[:, items]

    def _sum(self) -> Terms:
        return Terms(self.mean, self.user_bias, self.item_bias, self.user_factors, self.item_factors)

    @cached_property
    def _item_columns(self) -> Floats32:
        return self._sum().item_columns(slice(None))


def _plain(bias: Array, factors: Array | None) -> tuple[Floats, Floats32]:
    factors = np.empty((len(bias), 0), np.float32) if factors is None else factors
    return np.ascontiguousarray(bias, np.float64), np.ascontiguousarray(factors, np.float32)
