"""What all models of the form mean + user bias + item bias + user factors · item factors share."""

from functools import cached_property

import numpy as np

from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Span
from recommender.models.base import Predictor, S, Vectors
from recommender.models.pairings import Pairings
from recommender.models.profiles import EVEN
from recommender.models.terms import Terms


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

    def vectors(self, side: str) -> Vectors:
        if side == "users":
            return Vectors(self.history.users, self.user_bias, self.user_factors)
        return Vectors(self.train.items, self.item_bias, self.item_factors)

    def terms(self) -> Terms | None:
        """None only in a subclass whose predictions are, with its settings, not exactly this sum."""
        return self._sum()

    def predict(self, users: Indices, items: Indices) -> Floats:
        return self._sum().predict(users, items)

    def score(self, users: Indices, items: Span) -> Floats32:
        return self._sum().user_rows(users) @ self._item_columns[:, items]

    def influence(self, pairings: Pairings) -> Floats32 | None:
        terms = self._sum()
        if not terms.item_factors.size:
            return None
        expected = terms.mean + terms.user_bias[pairings.owners] + terms.item_bias[pairings.liked.items]
        surprise = np.nan_to_num(pairings.values_in(self.history.by_user) - expected, nan=self.train.spread)
        return pairings.by_factors(terms.item_factors, (pairings.liked.weights_in(EVEN) * surprise).astype(np.float32))

    def _sum(self) -> Terms:
        return Terms(self.mean, self.user_bias, self.item_bias, self.user_factors, self.item_factors)

    @cached_property
    def _item_columns(self) -> Floats32:
        return self._sum().item_columns(slice(None))


def _plain(bias: Array, factors: Array | None) -> tuple[Floats, Floats32]:
    factors = np.empty((len(bias), 0), np.float32) if factors is None else factors
    return np.ascontiguousarray(bias, np.float64), np.ascontiguousarray(factors, np.float32)
