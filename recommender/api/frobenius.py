"""How far a factorization is from the ratings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recommender.api.estimator import Estimator
from recommender.dataset.ids import UNKNOWN, Ids
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Floats, Offsets

Factors = pd.DataFrame | Mapping[Any, Sequence[float]]
_PIECE = 100_000


def frobenius_norm(
    ratings: Ratings | pd.DataFrame,
    model: Estimator | None = None,
    *,
    user_factors: Factors | None = None,
    item_factors: Factors | None = None,
) -> float:
    """√Σ (rating − estimate)² over the rated cells only. Estimates are not clipped to the scale.

    They come from a fitted `model`, or are the inner products of factors given by hand: a dict from id to vector, or
    a DataFrame with a row for each id as its index.
    """
    ratings = Ratings.of(ratings)
    if isinstance(model, Estimator) and user_factors is None and item_factors is None:
        fitted = model._predicting(intervals=False)
        return float(np.linalg.norm(ratings.values - fitted.unclipped(*ratings.indices_in(fitted.ratings))))
    if model is not None or user_factors is None or item_factors is None:
        raise RecommenderError("Give a fitted model, or else both user_factors= and item_factors=.")
    users = _by_index(user_factors, "user", ratings.users, ratings.by_user.counts)
    items = _by_index(item_factors, "item", ratings.items, ratings.item_counts)
    if users.shape[1] != items.shape[1]:
        raise RecommenderError(f"A user has {users.shape[1]} factors and an item {items.shape[1]}; they must match.")
    squares = 0.0
    for start in range(0, len(ratings), _PIECE):
        piece = slice(start, start + _PIECE)
        estimates = (users[ratings.user_index[piece]] * items[ratings.item_index[piece]]).sum(axis=1)
        squares += np.square(ratings.values[piece] - estimates).sum()
    return float(np.sqrt(squares))


def _by_index(factors: Factors, kind: str, ids: Ids, counts: Offsets) -> Floats:
    if not isinstance(factors, pd.DataFrame | Mapping):
        raise RecommenderError(f"{kind}_factors must say whose each vector is: give a dict or a DataFrame, by id.")
    frame = (
        factors if isinstance(factors, pd.DataFrame) else pd.DataFrame({k: pd.Series(factors[k]) for k in factors}).T
    )
    vectors = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    if not np.isfinite(vectors).all() or frame.index.has_duplicates:
        raise RecommenderError(f"{kind}_factors must hold one vector of numbers for each {kind}, all of one length.")
    indices = ids.indices(list(frame.index))
    if len(missing := np.setdiff1d(np.flatnonzero(counts), indices)):
        raise RecommenderError(f"{kind}_factors has no vector for the {kind} {ids.text[missing[0]].as_py()!r}.")
    aligned = np.zeros((len(ids), vectors.shape[1]))
    aligned[indices[indices != UNKNOWN]] = vectors[indices != UNKNOWN]
    return aligned
