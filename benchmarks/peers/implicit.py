"""The library implicit."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-not-found]
from threadpoolctl import threadpool_limits

from benchmarks.peers.matrices import user_item_matrix
from benchmarks.timing import Measured, fastest
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats32
from recommender.kernels.threads import thread_count
from recommender.models.terms import Terms


def top_n(ratings: Ratings, terms: Terms, n: int) -> Measured:
    """From the product's own factors, under whichever BLAS thread limit suits it better."""
    with threadpool_limits(1, "blas"):  # it warns otherwise
        model = AlternatingLeastSquares(num_threads=thread_count())
    model.user_factors = np.column_stack([terms.user_factors, np.ones(ratings.n_users)]).astype(np.float32)
    model.item_factors = np.column_stack([terms.item_factors, terms.item_bias]).astype(np.float32)
    users, rated = np.arange(ratings.n_users), user_item_matrix(ratings)
    tried = []
    for blas_threads in {1, thread_count()}:
        with threadpool_limits(blas_threads, "blas"):
            tried.append(
                fastest(lambda: model.recommend(users, rated, N=n)[1], lambda scores: scores.mean(dtype=float))
            )
    best = min(tried)
    return best._replace(quality=float(best.quality + terms.mean + terms.user_bias.mean()))


def als_factors(liked: Any, factors: int, penalty: float, weight: float, sweeps: int = 15) -> tuple[Floats32, Floats32]:
    """The users' and the items', by conjugate gradient in float32, with BLAS on one thread as it asks."""
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factors, penalty, alpha=weight, iterations=sweeps, num_threads=thread_count(), random_state=0
        )
        model.fit(liked, show_progress=False)
    return model.user_factors, model.item_factors
