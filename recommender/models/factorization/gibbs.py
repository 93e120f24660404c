"""The Gibbs sampler behind `bayes`. Everything here is in units of the ratings' spread."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recommender.kernels.arrays import Array, Floats32, Rows
from recommender.kernels.regression import reweigh, sample_weights
from recommender.kernels.simd import LANES
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.kernels.threads import in_parallel

_RELAXATION = 1.5  # overshooting makes the chain mix about twice as fast
_VECTOR_RATE, _WEIGHT_RATE = 0.005, 0.0005  # of the precisions' gamma priors: low, so that noise is switched off
_FIRST_PRECISION, _FIRST_WEIGHT_PRECISION, _FIRST_NOISE_PRECISION = 10.0, 30.0, 1.5
_START_SIZE = 0.1


class Shapes(NamedTuple):
    """Of the gamma priors, with mean 1, on each row's two multipliers. The lower, the more the rows may differ."""

    trust: float  # multiplies the noise's precision: some raters are erratic
    stiffness: float  # multiplies the vector's precision: some have strong tastes


USER_SHAPES, ITEM_SHAPES = Shapes(5.0, 4.0), Shapes(15.0, 15.0)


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

    def __init__(
        self, rows: Rows, groups: Sequence[sparse.sparray], factors: int, shapes: Shapes, random: np.random.Generator
    ) -> None:
        self.rows, self.counts, self._shapes, self._random = rows, np.diff(rows.indptr), shapes, random
        self._rated, self._unrated = (self.counts > 0).astype(np.float32), np.flatnonzero(self.counts == 0)
        self.vectors, self._mean = (blank_vectors(len(self.counts), factors) for _ in range(2))
        self.precision = np.full(factors + 1, _FIRST_PRECISION, np.float32)
        self.trust, self.stiffness = np.ones((2, len(self.counts)), np.float32)

        columns = [sparse.csc_array(group) for group in groups]
        self._unrated_features = sparse.hstack([one[self._unrated] for one in columns], format="csr", dtype=np.float32)
        self._features = features = Rows(
            np.append(0, np.concatenate([np.diff(one.indptr) for one in columns]).cumsum()),
            np.concatenate([one.indices for one in columns], dtype=np.int32),
            np.concatenate([one.data for one in columns], dtype=np.float32),
        )
        self._weighted, self._squares = np.empty_like(features.values), np.empty(len(features.indptr) - 1, np.float32)
        reweigh(*self._features, self._rated, self._weighted, self._squares)
        self._group = np.repeat(np.arange(len(groups), dtype=np.int32), [group.shape[1] for group in groups])
        seen = np.flatnonzero(self._squares > 0)
        cells = np.ones(len(seen), np.float32), (self._group[seen], seen)
        self._membership = sparse.csr_array(cells, shape=(len(groups), len(self._group)))
        self._group_shapes = 1 + self._membership.sum(axis=1)[:, None] / 2
        self.weights = blank_vectors(len(self._group), factors)
        self._group_precision = np.full((len(groups), self.vectors.shape[1]), _FIRST_WEIGHT_PRECISION, np.float32)
        self.noise = Noise(random, max(self.vectors.size, self.weights.size))

    def sample_vectors(self, other: "Side", noise_precision: float) -> float:
        """Draw the vectors and each row's trust, and return the sum of all weighted squared errors."""
        trust = self.trust * np.float32(noise_precision)
        errors = sweep(
            self.rows,
            self.vectors,
            other.vectors,
            Penalty(self.precision, self.stiffness, trust, self._mean, stiff_bias=True),
            other_weight=other.trust,
            noise=self.noise.like(self.vectors),
            relaxation=_RELAXATION,
        )
        self.trust = self._gamma(
            self._shapes.trust + self.counts / 2, self._shapes.trust + noise_precision * errors / 2
        )
        return float(errors.astype(np.float64) @ self.trust)

    def weight_jobs(self) -> list[Callable[[], None]]:
        """Independent jobs that together draw the features' weights."""
        precision = np.ones(self.vectors.shape[1], np.float32)
        precision[: len(self.precision)] = self.precision
        priors = self._weighted, self._squares, self._group, self._group_precision, precision
        state = self.noise.like(self.weights), np.float32(_RELAXATION), self.vectors, self._mean, self.weights
        arguments = *self._features, *priors, *state
        halves = (0,) if len(precision) % (4 * LANES) else (0, 0)  # whole cache lines, where that leaves enough jobs
        firsts = range(0, len(precision), len(halves) * LANES)
        return [partial(sample_weights, *arguments, first, halves) for first in firsts]

    def sample_precisions(self) -> None:
        used, shape = len(self.precision), self._shapes.stiffness
        squares = np.square(self.vectors - self._mean)[:, :used]
        self.stiffness = self._gamma(shape + used / 2, shape + squares @ self.precision / 2)
        say = self._rated * self.stiffness
        self.precision = self._gamma(1 + (len(say) - len(self._unrated)) / 2, _VECTOR_RATE + say @ squares / 2)
        rates = _WEIGHT_RATE + self._membership @ np.square(self.weights) / 2
        self._group_precision = self._gamma(self._group_shapes, rates)
        reweigh(*self._features, say, self._weighted, self._squares)

    def settle(self, vectors: Floats32, weights: Floats32) -> None:
        """Replace what no rating informed, which is only the prior's noise, with its expected value."""
        weights[self._squares == 0] = 0
        vectors[self._unrated] = self._unrated_features @ weights

    def _gamma(self, shape: float | Array, rate: Array) -> Floats32:
        return (self._random.standard_gamma(shape, rate.shape) / rate).astype(np.float32)


class Chain:
    def __init__(self, users: Side, items: Side, random: np.random.Generator) -> None:
        self.users, self.items, self._random = users, items, random
        self.noise_precision = _FIRST_NOISE_PRECISION
        factors = slice(1, len(items.precision))
        items.vectors[:, factors] = _START_SIZE * items.noise.like(items.vectors)[:, factors]

    def step(self) -> None:
        self.users.sample_vectors(self.items, self.noise_precision)
        error = self.items.sample_vectors(self.users, self.noise_precision)
        self.noise_precision = self._random.standard_gamma(1 + len(self.users.rows.indices) / 2) / (1 + error / 2)
        in_parallel(lambda job: job(), self.users.weight_jobs() + self.items.weight_jobs())
        in_parallel(Side.sample_precisions, (self.users, self.items))

    def window(self, length: int) -> list[tuple[Floats32, Floats32]]:
        """Take `length` steps. For the users and then the items, return the mean (vectors, feature weights)."""
        sides = self.users, self.items
        totals = [(np.zeros_like(side.vectors), np.zeros_like(side.weights)) for side in sides]
        for _ in range(length):
            self.step()
            for side, (vectors, weights) in zip(sides, totals, strict=True):
                vectors += side.vectors
                weights += side.weights
        for side, (vectors, weights) in zip(sides, totals, strict=True):
            vectors /= length
            weights /= length
            side.settle(vectors, weights)
        return totals
