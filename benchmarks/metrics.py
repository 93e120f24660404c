"""Accuracy measures, written plainly and apart from the product's own, so that they can check it."""

from collections.abc import Collection, Mapping, Sequence
from math import log2
from statistics import fmean
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Array

Key = TypeVar("Key")

RELEVANT_RATING = 4


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.subtract(actual, predicted, dtype=np.float64) ** 2)))


def ndcg(lists: Mapping[Key, Sequence[Key]], relevant: Mapping[Key, Collection[Key]], n: int = 10) -> float:
    """The mean over the users who have a relevant item. One who got no list scores zero."""
    discounts = [1 / log2(rank + 1) for rank in range(1, n + 1)]

    def of_user(user: Key) -> float:
        gains = (
            discount for discount, item in zip(discounts, lists.get(user, ()), strict=False) if item in relevant[user]
        )
        return sum(gains) / sum(discounts[: len(relevant[user])])

    return fmean(of_user(user) for user in relevant if relevant[user])


def future_ndcg(lists: pd.DataFrame, past: pd.DataFrame, future: pd.DataFrame) -> float:
    """Over the users of the past with a relevant future row: any or, of ratings, the past's median or more."""
    if "rating" in past:
        future = future[future.rating >= past.rating.median()]
    wanted = future[future.user_id.isin(past.user_id)].groupby("user_id").item_id.agg(set)
    listed = lists.sort_values("rank").groupby("user_id").item_id.agg(list)
    return ndcg(listed.to_dict(), wanted.to_dict())


def scores_ndcg(scores: Array, train: Ratings, test: Ratings) -> float:
    """From the scores of every item for train's first users, a row each. It overwrites those of the training pairs."""
    rated = train.user_index < len(scores)
    scores[train.user_index[rated], train.item_index[rated]] = -np.inf
    users, items = train.users.text[: len(scores)].to_pylist(), np.array(train.items.text.to_pylist())
    held = test.to_frame()
    wanted = held[(held.rating >= RELEVANT_RATING) & held.user_id.isin(users)].groupby("user_id", observed=True).item_id
    lists = {user: items[np.argsort(-row)[:10]].tolist() for user, row in zip(users, scores, strict=True)}
    return ndcg(lists, {str(user): set(liked) for user, liked in wanted})
