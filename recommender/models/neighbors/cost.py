"""How long a neighbourhood model takes, from the numbers of ratings alone."""

import math

import numpy as np

from recommender.dataset.ratings import Ratings
from recommender.models.base import SHORTLIST

# Seconds of one core, measured from 100,000 to 10 million ratings.
_PER_SHARED_COLUMN = 1.5e-9  # of two rows
_PER_PAIR_OF_ROWS = 5e-9  # that have any in common
_PER_VOTE = 1e-9  # that a neighbour offers to a list
_PER_SCORE = 15e-9
_LISTS_PER_BATCH = 10_000


def neighborhood_seconds(ratings: Ratings, rows_are_users: bool, n_lists: int) -> float:
    """A call of `predict` compares all the rows. Lists compare their own users, or all the items in every batch."""
    of_users, of_items = ratings.by_user.counts.astype(np.float64), ratings.item_counts.astype(np.float64)
    rows, columns = (of_users, of_items) if rows_are_users else (of_items, of_users)
    n_shared = np.square(columns).sum()
    n_pairs = np.minimum(rows * n_shared / max(len(ratings), 1), len(rows)).sum()
    comparing = _PER_SHARED_COLUMN * n_shared + _PER_PAIR_OF_ROWS * n_pairs
    n_comparisons = n_lists / len(rows) if rows_are_users else math.ceil(n_lists / _LISTS_PER_BATCH)
    votes_per_score = len(ratings) / len(columns) * n_pairs / len(rows) ** 2
    n_scores = n_lists * min(ratings.n_items, SHORTLIST)
    return float((1 + n_comparisons) * comparing + n_scores * (_PER_SCORE + _PER_VOTE * votes_per_score))
