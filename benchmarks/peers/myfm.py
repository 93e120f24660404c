"""myFM's Gibbs regression with both implicit blocks and any day, in relation blocks: its fast form. One thread."""

from collections.abc import Callable
from typing import Any

import numpy as np
from myfm import MyFMRegressor, RelationBlock  # type: ignore[import-not-found]
from scipy import sparse

from benchmarks.peers.matrices import user_item_matrix
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats, Indices
from recommender.kernels.threads import thread_count

RANK, SWEEPS = 32, 200
_MICROSECONDS_A_DAY = 86_400_000_000


def sampler(train: Ratings, test: Ratings, rank: int = RANK) -> Callable[[int], Floats]:
    """A function that fits in a given number of sweeps, and predicts `test`."""
    rated = (user_item_matrix(train) != 0).astype(np.float64)
    features = _own_and_implicit(rated), _own_and_implicit(rated.T.tocsr())
    train_days, test_days = _days(train, test)
    day_group = [] if train_days is None else [train_days.shape[1]]

    def blocks(*indices: Indices) -> list[Any]:
        return [RelationBlock(index % side.shape[0], side) for index, side in zip(indices, features, strict=True)]

    def predictions(sweeps: int) -> Any:
        model = MyFMRegressor(rank=rank).fit(
            train_days,
            train.values,
            blocks(train.user_index, train.item_index),
            n_iter=sweeps,
            group_shapes=[*day_group, train.n_users, train.n_items, train.n_items, train.n_users],
            callback=lambda *_: (False, None),
        )
        return model.predict(test_days, blocks(*test.indices_in(train)), n_workers=thread_count()).clip(*train.scale)

    return predictions


def _own_and_implicit(rated: Any) -> Any:
    """Each row's own indicator and what it rated, over the root of how much. A last, empty row is for unknown ids."""
    implicit = sparse.diags(1 / np.sqrt(np.maximum(rated.getnnz(axis=1), 1))) @ rated
    known = sparse.hstack([sparse.identity(rated.shape[0]), implicit])
    return sparse.vstack([known, sparse.csr_matrix((1, known.shape[1]))], format="csr")


def _days(train: Ratings, test: Ratings) -> tuple[Any, Any]:
    if train.times is None or test.times is None:
        return None, None
    _, day = np.unique(np.concatenate([train.times, test.times]) // _MICROSECONDS_A_DAY, return_inverse=True)
    indicators = sparse.csr_matrix((np.ones(len(day)), (np.arange(len(day)), day)))
    return indicators[: len(train)], indicators[len(train) :]
