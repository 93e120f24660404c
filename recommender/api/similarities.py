"""The whole table of similarities, for data small enough to check by hand."""

from typing import Any, cast

import numpy as np
import pandas as pd

from recommender.api.estimator import estimator_class
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError, unknown_name
from recommender.models.neighbors.neighborhood import Neighborhood

MOST_ROWS = 10_000


def similarity_matrix(
    ratings: Ratings | pd.DataFrame, side: str = "items", similarity: str = "pearson", **settings: Any
) -> pd.DataFrame:
    """The similarity of every two "items" or "users", negative ones too, and NaN where there is none.

    `similarity` and the other settings are those of ItemKNN and UserKNN. The diagonal is 1.
    """
    if side not in ("users", "items"):
        raise unknown_name("side", side, ("users", "items"))
    ratings = Ratings.of(ratings)
    ids = ratings.users if side == "users" else ratings.items
    if len(ids) > MOST_ROWS:
        raise RecommenderError(
            f"There are {len(ids):,} {side}; the limit for a whole table is {MOST_ROWS:,}. Call similar_{side} instead."
        )
    model = estimator_class(f"{side[:-1]}_knn")(similarity=similarity, **settings).fit(ratings)._model
    matrix = cast(Neighborhood[Any], model).comparison().matrix()
    np.fill_diagonal(matrix, 1)
    return pd.DataFrame(matrix, ids.text.to_pylist(), ids.text.to_pylist(), copy=False)
