"""The Gibbs sampler behind `bayes`. Everything here is in units of the ratings' spread."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from recommender.kernels.arrays import Array, Floats32
from recommender.kernels.regression import sample_weights
from recommender.kernels.simd import LANES
from recommender.kernels.sweep import Penalty, Rows, blank_vectors, sweep
from recommender.kernels.threads import in_parallel

# Shapes of the gamma priors on each row's noise precision: users differ in how erratic they are more than items do.
USER_STEADINESS, ITEM_STEADINESS = 5.0, 15.0
_RELAXATION = 1.5  # overshooting makes the chain mix about twice as fast
_VECTOR_RATE, _WEIGHT_RATE = 0.1, 0.005  # of the precisions' gamma priors: weak, and near zero variance for weights
_FIRST_PRECISION, _FIRST_WEIGHT_PRECISION, _FIRST_NOISE_PRECISION = 10.0, 30.0, 1.5
_START_SIZE = 0.1


class Noise:
    """Standard normals, as windows onto one pool: drawing afresh would cost more than a sweep of sparse data."""

    def __init__(self, random: np.random.Generator, size: int) -> None:
        self._random = random
        self._pool = random.standard_normal(2 * size + (1 << 18), np.float32)

    def like(self, array: Array) -> Floats32:
        start = self._random.integers(len(self._pool) - array.size)
        return self._pool[start : start + array.size].reshape(array.shape)


class Side:
    """The users or the items: their vectors, and the hierarchy of priors above them.

    `groups` are feature matrices with a row for each vector. Only rows with ratings inform the priors.
    """

    def __init__(self, rows: Rows, groups: Sequence[sparse.sparray], factors: int, steadiness: float) -> None:
        self.rows, self.counts, self._steadiness = rows, np.diff(rows.indptr), steadiness
        self._rated, self._unrated = (self.counts > 0).astype(np.float32), np.flatnonzero(self.counts == 0)
        self.vectors, self._mean = (blank_vectors(len(self.counts), factors) for _ in range(2))
        self.precision = np.full(factors + 1, _FIRST_PRECISION, np.float32)
        self.trust, self._stiffness = np.ones((2, len(self.counts)), np.float32)

        features = sparse.hstack([sparse.csc_array(group) for group in groups], format="csc", dtype=np.float32)
        self._unrated_features = features[self._unrated].tocsr()
        features.data *= self._rated[features.indices]
        self._features = features.indptr.astype(np.int64), features.indices.astype(np.int32, copy=False), features.data
        self._squares = np.asarray(features.power(2).sum(axis=0), np.float32)
        self._group = np.repeat(np.arange(len(groups), dtype=np.int32), [group.shape[1] for group in groups])
        seen = np.flatnonzero(self._squares > 0)
        cells = np.ones(len(seen), np.float32), (self._group[seen], seen)
        self._membership = sparse.csr_array(cells, shape=(len(groups), len(self._group)))
        self._group_sizes = self._membership.sum(axis=1)[:, None]
        self._weights = blank_vectors(len(self._group), factors)
        self._group_precision = np.full((len(groups), self.vectors.shape[1]), _FIRST_WEIGHT_PRECISION, np.float32)

    def sample_vectors(self, other: "Side", noise_precision: float, random: np.random.Generator, noise: Noise) -> float:
        """Draw the vectors and each row's trust, and return the sum of all weighted squared errors."""
        errors = sweep(
            self.rows,
            self.vectors,
            other.vectors,
            Penalty(self.precision, self._stiffness, self.trust * np.float32(noise_precision), self._mean),
            other_weight=other.trust,
            noise=noise.like(self.vectors),
            relaxation=_RELAXATION,
        )
        shape, rate = self._steadiness + self.counts / 2, self._steadiness + noise_precision * errors / 2
        self.trust = (random.standard_gamma(shape) / rate).astype(np.float32)
        return float(errors.astype(np.float64) @ self.trust)

    def weight_jobs(self, noise: Noise) -> list[Callable[[], None]]:
        """Independent jobs that together draw the features' weights."""
        precision = np.ones(self.vectors.shape[1], np.float32)
        precision[: len(self.precision)] = self.precision
        priors = self._squares, self._group, self._group_precision, precision
        state = noise.like(self._weights), np.float32(_RELAXATION), self.vectors, self._mean, self._weights
        return [
            partial(sample_weights, *self._features, *priors, *state, first)
            for first in range(0, len(precision), LANES)
        ]

    def sample_precisions(self, random: np.random.Generator) -> None:
        squares = (self._rated @ np.square(self.vectors - self._mean))[: len(self.precision)]
        shape = 1 + (len(self.counts) - len(self._unrated)) / 2
        self.precision = (random.standard_gamma(shape, len(squares)) / (_VECTOR_RATE + squares / 2)).astype(np.float32)
        rates = _WEIGHT_RATE + self._membership @ np.square(self._weights) / 2
        self._group_precision = (random.standard_gamma(1 + self._group_sizes / 2, rates.shape) / rates).astype(
            np.float32
        )

    def tally(self, vectors: Floats32, weights: Floats32) -> None:
        """Add the current draw to running totals."""
        vectors += self.vectors
        weights += self._weights

    def settle(self, vectors: Floats32, weights: Floats32) -> None:
        """Replace what no rating informed, which is only the prior's noise, with its expected value."""
        weights[self._squares == 0] = 0
        vectors[self._unrated] = self._unrated_features @ weights

    def blank_totals(self) -> tuple[Floats32, Floats32]:
        return np.zeros_like(self.vectors), np.zeros_like(self._weights)


class Chain:
    def __init__(self, users: Side, items: Side, seed: int) -> None:
        self.users, self.items = users, items
        self.noise_precision = _FIRST_NOISE_PRECISION
        self._random = np.random.default_rng(seed)
        self._noise = Noise(self._random, max(one.size for side in (users, items) for one in side.blank_totals()))
        factors = slice(1, len(items.precision))
        items.vectors[:, factors] = _START_SIZE * self._noise.like(items.vectors)[:, factors]

    def step(self) -> None:
        self.users.sample_vectors(self.items, self.noise_precision, self._random, self._noise)
        error = self.items.sample_vectors(self.users, self.noise_precision, self._random, self._noise)
        self.noise_precision = self._random.standard_gamma(1 + len(self.users.rows.targets) / 2) / (1 + error / 2)
        in_parallel(lambda job: job(), self.users.weight_jobs(self._noise) + self.items.weight_jobs(self._noise))
        self.users.sample_precisions(self._random)
        self.items.sample_precisions(self._random)

    def window(self, length: int) -> list[tuple[Floats32, Floats32]]:
        """Take `length` steps. For the users and then the items, return the mean (vectors, feature weights)."""
        sides = self.users, self.items
        totals = [side.blank_totals() for side in sides]
        for _ in range(length):
            self.step()
            for side, total in zip(sides, totals, strict=True):
                side.tally(*total)
        for side, (vectors, weights) in zip(sides, totals, strict=True):
            vectors /= length
            weights /= length
            side.settle(vectors, weights)
        return totals
