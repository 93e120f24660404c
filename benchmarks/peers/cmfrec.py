"""cmfrec's ALS: conjugate gradient, float32, no closing Cholesky pass and nothing precomputed."""

import numpy as np
from cmfrec import CMF  # type: ignore[import-not-found]

from benchmarks.metrics import rmse
from benchmarks.peers.matrices import user_item_matrix
from benchmarks.timing import Measured, fastest
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.kernels.threads import thread_count


def als(train: Ratings, test: Ratings, factors: int, epochs: int) -> Measured:
    matrix = user_item_matrix(train).tocoo()
    model = CMF(
        k=factors,
        niter=epochs,
        lambda_=0.05,  # about its best on the generated ratings
        scale_lam=True,
        use_cg=True,
        use_float=True,
        finalize_chol=False,
        precompute_for_predictions=False,
        nthreads=thread_count(),
    )
    users, items = test.indices_in(train)
    known = (users != UNKNOWN) & (items != UNKNOWN)

    def error(_: object) -> float:
        predicted = np.full(len(test), train.mean)
        predicted[known] = model.predict(users[known], items[known])
        return rmse(test.values, predicted.clip(*train.scale))

    return fastest(lambda: model.fit(matrix), error)
