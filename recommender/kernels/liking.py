"""Weighs events, and the chances of events, by how much they are liked."""

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices
from recommender.kernels.compiler import kernel

_LOGISTIC_SLOPE = 1.702  # the logistic curve that is closest to the normal distribution function
_SQUARINGS = 6


@kernel
def weigh_by_liking(
    rated: Floats32, predicted: Floats32, least: Floats32, edge: float, user_sd: Floats32, item_sd: Floats32
) -> None:
    """Turn `predicted` into (max(rated, 0) + least) × P(rating > edge), for a rating with sd user_sd × item_sd."""
    one, steps = np.float32(1), np.float32(1 << _SQUARINGS)
    for row in range(len(rated)):
        slope = np.float32(_LOGISTIC_SLOPE) / user_sd[row] / steps
        for column in range(rated.shape[1]):
            # exp(x) as (1 + x/64)^64, which vectorizes where a call to exp does not.
            odds_against = one + slope * (np.float32(edge) - predicted[row, column]) / item_sd[column]
            odds_against = min(max(odds_against, np.float32(0.5)), np.float32(1.5))
            for _ in range(_SQUARINGS):
                odds_against *= odds_against
            predicted[row, column] = (max(rated[row, column], np.float32(0)) + least[column]) / (one + odds_against)


@kernel
def weigh_by_opinion(weights: Floats32, opinions: Floats, rows: Indices, liked: float, indifference: float) -> None:
    """A weight stays whole from `liked` up, or with no opinion. It falls to 0 at `indifference` below, and on to −1."""
    for place, row in enumerate(rows):
        shortfall = (liked - opinions[row]) / indifference
        weights[place] *= max(1 - shortfall, -1.0) if shortfall > 0 else 1.0
