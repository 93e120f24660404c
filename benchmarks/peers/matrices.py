"""Ratings in the forms that peers take."""

from typing import Any

import numpy as np
from scipy import sparse

from recommender.dataset.ratings import Ratings


def user_item_matrix(ratings: Ratings) -> Any:
    """A SciPy CSR matrix of float32."""
    cells = ratings.values.astype(np.float32), (ratings.user_index, ratings.item_index)
    return sparse.csr_matrix(cells, shape=(ratings.n_users, ratings.n_items))
