"""One alternating pass of the baseline."""

import numpy as np

from recommender.kernels.arrays import Floats, Indices, Offsets
from recommender.kernels.compiler import kernel


@kernel
def fit_user_biases(
    indptr: Offsets,
    items: Indices,
    values: Floats,
    item_level: Floats,
    damping: float,
    user_bias: Floats,
    item_totals: Floats,
) -> float:
    """Set each user's bias given `item_level` (mean + item bias), and return the squared error that is left.

    It also adds each rating less its user's bias to `item_totals`, which saves the items a pass of their own.
    """
    squared_error = 0.0
    for user in range(len(user_bias)):
        rated, given = items[indptr[user] : indptr[user + 1]], values[indptr[user] : indptr[user + 1]]
        total = squares = 0.0
        for slot in range(len(rated)):
            residual = given[slot] - item_level[np.uint32(rated[slot])]
            total += residual
            squares += residual * residual
        bias = total / (len(rated) + damping) if len(rated) else 0.0
        user_bias[user] = bias
        squared_error += squares - bias * (2 * total - len(rated) * bias)
        for slot in range(len(rated)):
            item_totals[np.uint32(rated[slot])] += given[slot] - bias
    return squared_error
