"""Adam on batches of fixed shards, so that the result is the same on any number of threads."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.embeddings import adam_correction, adam_rows, embed, gather_gradient
from recommender.kernels.threads import in_parallel, serial_blas, thread_count
from recommender.kernels.windows import lay_out, untaken
from recommender.models.ranking.network.examples import CONTEXT, Shard
from recommender.models.ranking.network.layers import Dropout, Gradients, Inputs, Layers, loss_gradients

_NEGATIVES = 512
_LAYERS_RATE = 0.5  # as a share of the table's
_WARM_UP_STEPS = 20
_LARGEST_SHARD, _SMALLEST_SHARD = 700, 64
_POOL = 1 << 14


class Plan(NamedTuple):
    examples: float  # how many predictions to learn from, in all
    batch: float
    rate: float  # at the start; it falls to 0 in a straight line
    dropout: float
    repeats: bool  # False spares a user's earlier items from being negatives, as no list will hold them

    @property
    def n_shards(self) -> int:
        return 2 * int(np.ceil(self.batch / (2 * _LARGEST_SHARD)))

    @property
    def shard_size(self) -> int:
        return max(int(self.batch / self.n_shards), _SMALLEST_SHARD)


class _Adam:
    """A matrix that is being learned. Whoever steps some rows has first added up their `gradient`."""

    def __init__(self, weights: Floats32) -> None:
        self.weights = weights
        self.gradient, self._mean, self._square = np.zeros((3, *weights.shape), np.float32)

    def step(self, rows: Offsets, rate: float) -> None:
        adam_rows(self.weights, self.gradient, self._mean, self._square, rows, rate)


class _Lesson(NamedTuple):
    items: Indices
    negatives: Indices
    gradients: Gradients
    n_targets: int


class Training:
    """Changes `table` and `layers` in place. Items' vectors are `parts` × `table`. Negatives follow `prior`."""

    def __init__(
        self, table: Floats32, parts: Rows, layers: Layers, prior: Floats, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._table, self._parts, self._layers, self._plan = _Adam(table), parts, layers, plan
        self._matrices = [_Adam(matrix) for matrix in layers]
        self._touched = np.zeros(len(table), np.bool_)
        self._cumulative = np.cumsum(prior) / prior.sum()
        self._pool = ((rng.random(_POOL) >= plan.dropout) / (1 - plan.dropout)).astype(np.float32)

    def run(self, shards: Iterator[Shard], progress: Callable[[float], None]) -> None:
        plan, done, step = self._plan, 0, 0
        # A row's sum does not depend on which range it is in, so the ranges may follow the threads.
        ranges = list(pairwise(np.linspace(0, len(self._touched), min(thread_count(), plan.n_shards) + 1, dtype=int)))
        with serial_blas():
            while done < plan.examples and (batch := list(islice(shards, plan.n_shards))):
                lessons, step = in_parallel(self._lesson, batch), step + 1
                rate = plan.rate * (1 - done / plan.examples) * min(step / _WARM_UP_STEPS, 1) * adam_correction(step)
                updates = [partial(self._update_table, lessons, rate, *span) for span in ranges]
                in_parallel(lambda update: update(), [*updates, partial(self._update_layers, lessons, rate)])
                done += sum(lesson.n_targets for lesson in lessons)
                progress(min(done / plan.examples, 1))

    def _lesson(self, shard: Shard) -> _Lesson:
        epoch, origin, start, stop, seed = shard
        events, marks, targets = lay_out(origin, start, stop, epoch.step_starts, epoch.wanted, CONTEXT)
        items, predicted = epoch.items[events], events[targets]
        negatives, draws = self._negatives(seed)
        if self._plan.repeats:
            draws = np.tile(draws, (len(targets), 1))
        else:
            draws = untaken(origin, stop, predicted, epoch.items, negatives, draws)
        vectors, others = (embed(*self._parts, self._table.weights, some) for some in (items, negatives))
        inputs = Inputs(vectors, None if epoch.kinds is None else epoch.kinds[events], marks, targets)
        weights = epoch.weights[predicted] / np.float32(self._plan.batch)
        gradients = loss_gradients(self._layers, inputs, others, draws, weights, Dropout(self._pool, seed))
        return _Lesson(items, negatives, gradients, len(targets))

    def _negatives(self, seed: int) -> tuple[Indices, Floats32]:
        """Distinct items and how often each was drawn. One draw from each equal slice of the prior is less noisy."""
        quantiles = (np.arange(_NEGATIVES) + np.random.default_rng(seed).random(_NEGATIVES)) / _NEGATIVES
        items, draws = np.unique(np.searchsorted(self._cumulative[:-1], quantiles), return_counts=True)
        return items.astype(np.int32), draws.astype(np.float32)

    def _update_table(self, lessons: list[_Lesson], rate: float, start: int, stop: int) -> None:
        for items, negatives, gradients, _ in lessons:
            for some, slopes in ((items, gradients.vectors), (negatives, gradients.negatives)):
                gather_gradient(*self._parts, some, slopes, self._table.gradient, self._touched, start, stop)
        rows = start + np.flatnonzero(self._touched[start:stop])
        self._touched[rows] = False
        self._table.step(rows, rate)

    def _update_layers(self, lessons: list[_Lesson], rate: float) -> None:
        for matrix, *gradients in zip(self._matrices, *(lesson.gradients.layers for lesson in lessons), strict=True):
            for gradient in gradients:
                matrix.gradient += gradient
            matrix.step(np.arange(len(matrix.weights)), rate * _LAYERS_RATE)
