"""How good predictions and lists are, kept per user so that two models can be compared user by user."""

from typing import NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Array, Floats, Mask
from recommender.lists.recommender import Recommender
from recommender.lists.rules import NO_RULES, Rules
from recommender.models.base import or_zero

LIST_LENGTH = 10
MOST_RANKED_USERS = 10_000


def rmse(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).mean()))


def prediction_errors(recommender: Recommender, ratings: Ratings) -> Floats:
    """Each rating minus its clipped prediction."""
    unclipped = recommender.unclipped(*ratings.indices_in(recommender.ratings), ratings.times)
    return ratings.values - recommender.clip(unclipped)


def ndcg(hits: Mask, n_liked: Array) -> Floats:
    """For each user, from whether they liked each place of their list, and how many items they liked in all."""
    discounts = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    ideal = discounts.cumsum()[np.minimum(n_liked, LIST_LENGTH) - 1]
    scores: Floats = (hits * discounts[: hits.shape[1]]).sum(axis=1) / ideal
    return scores


class ListQuality(NamedTuple):
    """Per sampled user, but for `coverage`: the share of the catalogue that is in somebody's list."""

    ndcg: Floats
    recall: Floats
    precision: Floats
    coverage: float


def list_quality(recommender: Recommender, test: Events, seed: int, rules: Rules = NO_RULES) -> ListQuality:
    """Top-10 lists against the liked items of `test`, for a sample of the known users who have any.

    The lists are made as published ones are. A liked item that cannot be listed counts as missed.
    """
    known, is_liked = recommender.events, test.is_liked & test.ends_pair
    n_liked = test.by_user.sums(is_liked).astype(np.int64)
    eligible = np.flatnonzero(n_liked * or_zero(known.by_user.counts, known.users.indices(test.users.text)))
    sample = np.sort(eligible[np.argsort(test.users.hashes(seed + 2)[eligible])[:MOST_RANKED_USERS]])
    items = recommender.lists(test.users.take(sample), LIST_LENGTH, rules).items

    test_items = np.append(test.items.indices(known.items.text), UNKNOWN)[items]
    # The test events are sorted by user and item, so their keys are too.
    liked_keys = test.user_index[is_liked].astype(np.int64) << 32 | test.item_index[is_liked]
    listed_keys = sample[:, None] << 32 | test_items
    hits = liked_keys.take(np.searchsorted(liked_keys, listed_keys), mode="clip") == listed_keys
    return ListQuality(
        ndcg(hits, n_liked[sample]),
        hits.sum(axis=1) / n_liked[sample],
        hits.sum(axis=1) / LIST_LENGTH,
        len(np.unique(items[items != UNKNOWN])) / known.n_items,
    )
