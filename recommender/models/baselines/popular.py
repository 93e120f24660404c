"""The same list for everyone."""

from typing import Self

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Span
from recommender.kernels.sorting import count
from recommender.models.additive import Terms
from recommender.models.base import FitContext, Model
from recommender.settings import ModelSettings


class Popular(Model[ModelSettings]):
    """Ranks items by how many users liked them. It predicts no rating. Memory: items."""

    name = "popular"
    likes: Floats32

    def fit(self, context: FitContext) -> None:
        train = self.train
        keys = (train.item_index + 1) * (train.values >= context.liked())  # 0 where it is not liked
        self.likes = count(keys, train.n_items + 1)[1:].astype(np.float32)

    def score(self, users: Indices, items: Span) -> Floats32:
        return np.tile(self.likes[items], (len(users), 1))

    def terms(self) -> Terms:
        """The scores as a sum of biases, for which lists are quickest to make. The last user is the unknown one."""
        n_users = self.history.n_users + 1
        no_factors = (np.empty((n, 0), np.float32) for n in (n_users, len(self.likes)))
        return Terms(0.0, np.zeros(n_users), self.likes.astype(float), *no_factors)

    def fold_in(self, original: Self) -> None:
        """Nothing here depends on the user."""
