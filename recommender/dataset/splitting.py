"""Train and test. Order, ties and rounding come from a hash of the seed and the ids, never from a rating's value."""

from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError, unknown_name
from recommender.kernels.arrays import Indices, Mask, Offsets
from recommender.kernels.hashing import hash_pairs
from recommender.kernels.holdout import mark_largest
from recommender.kernels.threads import over_range, over_rows

if TYPE_CHECKING:
    import pandas as pd

Method = Literal["latest", "random", "time", "users", "kfold"]
METHODS: tuple[str, ...] = get_args(Method)
_NO_TIMES = np.empty(0, np.int64)


class Split(NamedTuple):
    """`known`, under the `users` method, is the half of the test users' ratings that is folded in."""

    train: Ratings
    test: Ratings
    known: Ratings | None = None


def default_method(ratings: Ratings) -> str:
    return "random" if ratings.times is None else "latest"


def split(
    ratings: "Ratings | pd.DataFrame", method: str | None = None, *, test_size: float = 0.2, seed: int = 0
) -> tuple[Ratings, Ratings]:
    """(train, test), by "latest" (the default where there are times), "random", "time" or "users".

    Under "users", test has all the ratings of the users held out. For "kfold", call `folds`.
    """
    if method == "kfold":
        raise RecommenderError("kfold makes several splits: call folds(ratings, k) instead of split.")
    ratings = Ratings.of(ratings)
    held_out = _held_out(ratings, method or default_method(ratings), test_size, seed)
    return ratings.select(~held_out), ratings.select(held_out)


def folds(ratings: "Ratings | pd.DataFrame", k: int = 5, *, seed: int = 0) -> list[tuple[Ratings, Ratings]]:
    """(train, test) k times over, so that each rating is tested once. Each user's ratings are spread evenly."""
    if k < 2:
        raise RecommenderError(f"kfold needs at least 2 folds, not {k}.")
    ratings = Ratings.of(ratings)
    rows = ratings.by_user
    place = np.empty(len(ratings), np.int64)
    place[np.lexsort((pair_hashes(ratings, seed), ratings.user_index))] = np.arange(len(ratings))
    first_fold = (ratings.users.hashes(seed) % np.uint64(k)).astype(np.int64)
    fold = (place + np.repeat(first_fold - rows.indptr[:-1], rows.counts)) % k
    return [(ratings.select(fold != one), ratings.select(fold == one)) for one in range(k)]


def splits(ratings: Ratings, method: str, *, test_size: float, n_folds: int, seed: int) -> list[Split]:
    """The splits that a method makes, less any with an empty side."""
    if method == "kfold":
        made = [Split(train, test) for train, test in folds(ratings, n_folds, seed=seed)]
    elif method == "users":
        train, held_out = split(ratings, method, test_size=test_size, seed=seed)
        scored = _largest(held_out, held_out.by_user.indptr, (held_out.by_user.counts + 1) // 2, _NO_TIMES, seed)
        made = [Split(train, held_out.select(scored), held_out.select(~scored))]
    else:
        made = [Split(*split(ratings, method, test_size=test_size, seed=seed))]
    return [one for one in made if len(one.train) and len(one.test)]


def given_split(ratings: Ratings, test: Ratings) -> Split:
    """Train is `ratings` without the pairs that `test` also has: `ratings` itself, where they share none."""
    if not len(test):
        raise RecommenderError("The test file has no ratings.")
    users, items = test.indices_in(ratings)
    known = (users != UNKNOWN) & (items != UNKNOWN)
    shared = np.isin(_pair_keys(ratings.user_index, ratings.item_index), _pair_keys(users[known], items[known]))
    if shared.all():
        raise RecommenderError("Every rating in the sources is also in the test file, so none is left to learn from.")
    return Split(ratings.select(~shared) if shared.any() else ratings, test)


def pair_hashes(ratings: Ratings, seed: int) -> Offsets:
    """A number for each rating that depends on the seed and the two ids alone."""
    users, items = ratings.users.hashes(seed), ratings.items.hashes(seed + 1)
    out = np.empty(len(ratings), np.uint64)
    over_range(
        lambda a, b: hash_pairs(ratings.user_index[a:b], ratings.item_index[a:b], users, items, out[a:b]), len(out)
    )
    return out.view(np.int64)


def _held_out(ratings: Ratings, method: str, test_size: float, seed: int) -> Mask:
    if method not in METHODS:
        raise unknown_name("split", method, METHODS)
    if not 0 < test_size < 1:
        raise RecommenderError(f"The test size is a share between 0 and 1, such as 0.2, not {test_size:g}.")
    times = ratings.times if method in ("latest", "time") else _NO_TIMES
    if times is None:
        raise RecommenderError(f"The {method} split needs times, and these ratings have none. Use the random split.")
    if method == "time":
        return _largest(ratings, np.array([0, len(ratings)]), np.array([round(len(ratings) * test_size)]), times, seed)
    counts = ratings.by_user.counts
    luck = ratings.users.hashes(seed) / 2.0**64
    if method == "users":
        raters = np.flatnonzero(counts)
        chosen = np.zeros(ratings.n_users, np.bool_)
        chosen[raters[np.argsort(luck[raters])[: round(len(raters) * test_size)]]] = True
        return np.repeat(chosen, counts)
    # Rounding by luck keeps the share right even where every user has only a few ratings.
    quotas = np.minimum((counts * test_size + luck).astype(np.int64), np.maximum(counts - 1, 0))
    return _largest(ratings, ratings.by_user.indptr, quotas, times, seed)


def _largest(ratings: Ratings, indptr: Offsets, quotas: Offsets, times: Offsets, seed: int) -> Mask:
    hashes, marked = pair_hashes(ratings, seed), np.zeros(len(ratings), np.bool_)
    over_rows(lambda a, b: mark_largest(indptr[a : b + 1], quotas[a:b], times, hashes, marked), indptr)
    return marked


def _pair_keys(users: Indices, items: Indices) -> Offsets:
    return users.astype(np.int64) << 32 | items
