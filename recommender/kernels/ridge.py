"""A user's profile: a weight for each item feature, which is a sum of the features of the items that they rated.

Keeping one coefficient for each rating, instead of the profiles, holds memory to the number of ratings.
"""

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import inlined, kernel


@kernel
def fit_profiles(
    residuals: Rows, features: Rows, n_features: int, penalty: float, passes: int, start: int, stop: int, out: Floats32
) -> None:
    """Each user's ridge regression of residuals on features, by dual coordinate descent. `out` starts as zeros."""
    indptr, items, targets = residuals
    profile = np.zeros(n_features)
    for user in range(start, stop):
        for _ in range(passes):
            for slot in range(indptr[user], indptr[user + 1]):
                fitted, length = _match(features, items[slot], profile)
                move = (targets[slot] - fitted - penalty * out[slot]) / (length + penalty)
                out[slot] += move
                _blend(features, items[slot], 1.0, move, profile)
        for slot in range(indptr[user], indptr[user + 1]):
            _blend(features, items[slot], 0.0, 0.0, profile)


@kernel
def match_profiles(
    coefficients: Rows,
    features: Rows,
    n_features: int,
    users: Indices,
    asked: tuple[Offsets, Offsets, Indices],
    out: Floats,
) -> None:
    """Profile · features, user by user. `asked` is (starts, stops, items): user k has `items[starts[k]:stops[k]]`."""
    indptr, rated, weights = coefficients
    starts, stops, items = asked
    profile, filled = np.zeros(n_features), 0
    for place, user in enumerate(users):
        for slot in range(indptr[user], indptr[user + 1]):
            _blend(features, rated[slot], 1.0, weights[slot], profile)
        for slot in range(starts[place], stops[place]):
            out[filled] = _match(features, items[slot], profile)[0]
            filled += 1
        for slot in range(indptr[user], indptr[user + 1]):
            _blend(features, rated[slot], 0.0, 0.0, profile)


@inlined
def _match(features: Rows, item: int, profile: Floats) -> tuple[float, float]:
    """(features · profile, features · features)."""
    indptr, indices, values = features
    product = length = 0.0
    for slot in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
        product += values[slot] * profile[np.uint32(indices[slot])]
        length += values[slot] * values[slot]
    return product, length


@inlined
def _blend(features: Rows, item: int, kept: float, added: float, profile: Floats) -> None:
    """On the item's own features, profile = kept × profile + added × features."""
    indptr, indices, values = features
    for slot in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
        feature = np.uint32(indices[slot])
        profile[feature] = kept * profile[feature] + added * values[slot]
