"""The library implicit."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-not-found]
from threadpoolctl import threadpool_limits

from benchmarks.peers.matrices import user_item_matrix
from benchmarks.timing import Measured, fastest
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats
from recommender.kernels.threads import thread_count
from recommender.models.terms import Terms


def top_n(ratings: Ratings, terms: Terms, n: int) -> Measured:
    """From the product's own factors, under whichever BLAS thread limit suits it better."""
    with threadpool_limits(1, "blas"):  # it warns otherwise
        model = AlternatingLeastSquares(num_threads=thread_count())
    model.user_factors = np.column_stack([terms.user_factors, np.ones(ratings.n_users)]).astype(np.float32)
    model.item_factors = np.column_stack([terms.item_factors, terms.item_bias]).astype(np.float32)
    users, rated = np.arange(ratings.n_users), user_item_matrix(ratings)
    times = []
    for blas_threads in {1, thread_count()}:
        with threadpool_limits(blas_threads, "blas"):
            seconds, (_, scores) = fastest(lambda: model.recommend(users, rated, N=n))
        times.append(seconds)
    return Measured(min(times), float(scores.mean(dtype=float) + terms.mean + terms.user_bias.mean()))


def als_scores(rated: Any, factors: int, penalty: float, weight: float) -> Floats:
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, penalty, alpha=weight, num_threads=thread_count(), random_state=0)
        model.fit(rated, show_progress=False)
    scores: Floats = model.user_factors @ model.item_factors.T
    return scores
