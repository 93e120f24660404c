"""similaripy's cosine neighbours, from a float32 CSR matrix that is built beforehand."""

import similaripy  # type: ignore[import-not-found]

from benchmarks.peers.matrices import user_item_matrix
from benchmarks.timing import Measured, fastest
from recommender.dataset.ratings import Ratings
from recommender.kernels.threads import thread_count


def cosine_neighbors(ratings: Ratings, n: int) -> Measured:
    by_user = user_item_matrix(ratings)
    by_item = by_user.T.tocsr()
    # One more, because it counts an item as its own neighbour.
    return fastest(
        lambda: similaripy.cosine(by_item, by_user, k=n + 1, verbose=False, num_threads=thread_count()),
        lambda found: float(found.data[(found.row != found.col) & (found.data > 0)].mean(dtype=float)),
    )
