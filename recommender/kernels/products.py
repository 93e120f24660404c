"""Predictions that are a sum of biases and an inner product."""

from recommender.kernels.arrays import Floats, Floats32, Indices
from recommender.kernels.compiler import kernel
from recommender.kernels.sums import dot_of_rows


@kernel
def add_terms(
    users: Indices,
    items: Indices,
    mean: float,
    user_bias: Floats,
    item_bias: Floats,
    user_factors: Floats32,
    item_factors: Floats32,
    out: Floats,
) -> None:
    """A negative index is an unknown id, whose terms are zero."""
    for row in range(len(out)):
        user, item = users[row], items[row]
        total = mean
        if user >= 0:
            total += user_bias[user]
        if item >= 0:
            total += item_bias[item]
        if user >= 0 and item >= 0:
            total += float(dot_of_rows(user_factors, user, item_factors, item))
        out[row] = total
