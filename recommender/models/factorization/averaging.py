"""Low-rank matrices as pairs of factor matrices: their principal axes, and the average of many."""

import numpy as np

from recommender.kernels.arrays import Array, Floats, Floats32
from recommender.kernels.threads import in_parallel

_NEGLIGIBLE = 1e-6


class ProductAverage:
    """The mean of the products left · rightᵀ that were added, cut back to `rank` whenever the factors grow wide.

    Each cut is the best for the rows' `importance`. The left rows' prior variances go through the same changes of
    basis, so that a new left row can later be fitted against the result.
    """

    def __init__(self, rank: int, left_importance: Floats, right_importance: Floats) -> None:
        self._rank = rank
        self._importance = left_importance, right_importance
        self._stacks: list[list[Floats32]] = [[], []]
        self._covariance = np.empty((0, 0))
        self._count = 0

    def add(self, left: Floats32, right: Floats32, left_variances: Array) -> None:
        if len(self._covariance) >= 2 * self._rank:
            self._cut()
        self._stacks[0].append(left)
        self._stacks[1].append(right)
        self._covariance = np.pad(self._covariance, (0, len(left_variances)))
        self._covariance[-len(left_variances) :, -len(left_variances) :] = np.diag(left_variances)
        self._count += 1

    def result(self) -> tuple[Floats32, Floats32, Floats]:
        """(left, right, the left columns' prior variances), in the basis where those columns are independent."""
        self._cut()
        variances, axes = np.linalg.eigh(self._covariance)
        turn = (axes[:, ::-1] / np.sqrt(self._count)).astype(np.float32)
        return self._stacks[0][0] @ turn, self._stacks[1][0] @ turn, variances[::-1]

    def _cut(self) -> None:
        stacked = in_parallel(np.hstack, self._stacks)
        left_gram, right_gram = in_parallel(lambda side: _weighted_gram(stacked[side], self._importance[side]), (0, 1))
        # The prior stands in for rows yet to come, which a handful of known rows would not span.
        turns = [turn[:, : self._rank] for turn in principal_axes(left_gram + self._covariance, right_gram)]
        self._stacks = in_parallel(lambda side: [stacked[side] @ turns[side].astype(np.float32)], (0, 1))
        self._covariance = turns[0].T @ self._covariance @ turns[0]


def _weighted_gram(factors: Floats32, importance: Array) -> Floats:
    weighted = factors * np.sqrt(importance, dtype=np.float32)[:, None]
    gram: Floats = (weighted.T @ weighted).astype(np.float64)
    return gram


def principal_axes(left_gram: Floats, right_gram: Floats) -> tuple[Floats, Floats]:
    """Turns for two factor matrices that keep their product, and leave the columns orthogonal, strongest first."""
    left_root, right_root = _root(left_gram), _root(right_gram)
    u, strengths, vt = np.linalg.svd(left_root.T @ right_root)
    kept = strengths > max(_NEGLIGIBLE * strengths[0], np.finfo(np.float32).eps)
    return right_root @ vt[kept].T / np.sqrt(strengths[kept]), left_root @ u[:, kept] / np.sqrt(strengths[kept])


def _root(gram: Floats) -> Floats:
    """R such that R · Rᵀ = gram, which may be singular."""
    values, vectors = np.linalg.eigh(gram)
    root: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return root
