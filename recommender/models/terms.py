"""Scores that are a sum: a constant + a user's bias + an item's bias + the user's factors · the item's."""

from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices, Span
from recommender.kernels.products import add_terms
from recommender.kernels.threads import over_range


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
