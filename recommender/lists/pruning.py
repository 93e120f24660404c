"""Scores that are a sum of biases and factors, with the items ordered so that most need never be scored.

An item's score is at most its bias + |user's factors| × |item's factors|. Once a user's list beats that bound for all
the items still to come, it is final: the lists are exactly those of scoring everything.
"""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Mask
from recommender.models.terms import Terms

_GRID = 12
_ROUNDING = 1e-5


class PromisingFirst:
    """`order` is the items, most promising first. The slices given to the methods are of that order."""

    def __init__(self, terms: Terms, users: Indices, candidates: Indices) -> None:
        """`candidates` are the items that may be listed, in the order that breaks ties."""
        self._terms = terms
        lengths = np.linalg.norm(terms.user_factors[users], axis=1)
        bias, reach = terms.item_bias[candidates], np.linalg.norm(terms.item_factors[candidates], axis=1)
        promising = np.argsort(-(bias + np.median(lengths) * reach), kind="stable")
        self.order = candidates[promising]
        self._columns = terms.item_columns(self.order)
        # The bound is convex in the user's length, so a straight line between two known lengths stays above it.
        self._lengths = np.linspace(0, lengths.max(), _GRID)
        bounds = bias[promising] + self._lengths[:, None] * reach[promising]
        self._ceilings = np.maximum.accumulate(bounds[:, ::-1], axis=1)[:, ::-1]
        self._slack = _ROUNDING * (np.abs(bounds).max(initial=0) + abs(terms.mean) + np.abs(terms.user_bias).max())

    def score(self, users: Indices, places: slice) -> Floats32:
        return self._terms.user_rows(users) @ self._columns[:, places]

    def can_improve(self, users: Indices, floors: Floats32, place: int) -> Mask:
        """Whether some item from `place` on might still enter a list whose last score is the user's floor."""
        terms = self._terms
        if not terms.item_factors.size:  # the order is then every user's own, so a full list is final
            return np.isneginf(floors)
        factors = terms.user_factors[users]
        ceiling = np.interp(np.sqrt(np.einsum("uk,uk->u", factors, factors)), self._lengths, self._ceilings[:, place])
        reachable: Mask = floors <= terms.mean + terms.user_bias[users] + ceiling + self._slack
        return reachable
