"""Accuracy measures, written plainly and apart from the product's own, so that they can check it."""

from collections.abc import Collection, Mapping, Sequence
from math import log2
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.subtract(actual, predicted, dtype=np.float64) ** 2)))


def ndcg(lists: Mapping[str, Sequence[str]], relevant: Mapping[str, Collection[str]], n: int = 10) -> float:
    """The mean over the users who have a relevant item. One who got no list scores zero."""
    discounts = [1 / log2(rank + 1) for rank in range(1, n + 1)]

    def of_user(user: str) -> float:
        gains = (
            discount for discount, item in zip(discounts, lists.get(user, ()), strict=False) if item in relevant[user]
        )
        return sum(gains) / sum(discounts[: len(relevant[user])])

    return fmean(of_user(user) for user in relevant if relevant[user])
