"""The network behind `autoencoder`: an item's ratings in, a code, and the same ratings out. Units are the spread's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.embeddings import adam_correction, adam_rows
from recommender.kernels.sorting import gather, group
from recommender.kernels.sparse_products import add_product, reconstruct
from recommender.kernels.threads import over_range, over_rows

_START_SIZE = 0.02
_RATE, _WARM_UP_STEPS = 0.005, 10
_ROW_COST = 16  # of Adam's step, in ratings


class Network(NamedTuple):
    """The weights, or their gradients. A code's first entry is always 1, so a decoder's is its user's bias."""

    encoder: Floats32  # a row for each user
    decoder: Floats32
    code_bias: Floats32  # one row

    @classmethod
    def drawn(cls, n_users: int, width: int, random: np.random.Generator) -> "Network":
        encoder, decoder = _START_SIZE * random.standard_normal((2, n_users, width), np.float32)
        return cls(encoder, decoder, np.zeros((1, width), np.float32))

    def codes(self, inputs: Rows) -> Floats32:
        """sigmoid(inputs × encoder + bias) − ½, for each row."""
        codes = np.repeat(self.code_bias, len(inputs.indptr) - 1, axis=0)
        _add_product(inputs, self.encoder, codes)
        expit(codes, out=codes)
        codes -= 0.5
        codes[:, 0] = 1
        return codes


class Batch(NamedTuple):
    """Some items' ratings, by item and again by user."""

    inputs: Rows
    targets: Floats32
    by_user: Rows
    order: Indices  # from the first arrangement to the second
    users: Offsets  # those who rated any
    penalties: list[Rows]  # this batch's part of those on the encoder and the decoder, as diagonal matrices

    @classmethod
    def of(cls, inputs: Rows, targets: Floats32, penalties_per_rating: Floats) -> "Batch":
        indptr, order = group(inputs.indices, penalties_per_rating.shape[1])
        items = np.repeat(np.arange(len(inputs.indptr) - 1, dtype=np.int32), np.diff(inputs.indptr))
        by_user, counts = Rows(indptr, gather(items, order), gather(inputs.values, order)), np.diff(indptr)
        users = np.flatnonzero(counts)
        diagonal = np.append(0, np.cumsum(counts > 0)), users.astype(np.int32)
        penalties = [Rows(*diagonal, (one * counts)[users].astype(np.float32)) for one in penalties_per_rating]
        return cls(inputs, targets, by_user, order, users, penalties)


def add_gradient(network: Network, batch: Batch, out: Network) -> None:
    """Of ½ Σ (code · decoder − target)² + ½ Σ penalty × |row|², over the batch."""
    codes = network.codes(batch.inputs)
    errors, slopes = np.empty_like(batch.targets), np.zeros_like(codes)
    indptr, users, _ = batch.inputs
    over_rows(partial(reconstruct, indptr, users, batch.targets, codes, network.decoder, errors, slopes), indptr)
    slopes *= 0.25 - np.square(codes)
    slopes[:, 0] = 0
    out.code_bias[0] += slopes.sum(axis=0)
    _add_product(batch.by_user, slopes, out.encoder)
    _add_product(batch.penalties[0], network.encoder, out.encoder)
    _add_product(batch.by_user._replace(values=gather(errors, batch.order)), codes, out.decoder)
    _add_product(batch.penalties[1], network.decoder, out.decoder)


def train(
    network: Network,
    batches: Sequence[Batch],
    epochs: int,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> None:
    """Adam, in place, at a rate that falls to 0 in a straight line. A step moves only its batch's users."""
    gradient, means, squares = (Network(*map(np.zeros_like, network)) for _ in range(3))
    n_steps = epochs * len(batches)
    for step, number in enumerate(np.concatenate([random.permutation(len(batches)) for _ in range(epochs)]), 1):
        rate = _RATE * (1 - (step - 1) / n_steps) * min(step / _WARM_UP_STEPS, 1) * adam_correction(step)
        add_gradient(network, batches[number], gradient)
        moved = batches[number].users, batches[number].users, np.zeros(1, np.int64)
        for *matrices, rows in zip(network, gradient, means, squares, moved, strict=True):
            _step(matrices, rows, rate)
        progress(step / n_steps)


def _step(matrices: list[Floats32], rows: Offsets, rate: float) -> None:
    weights, gradient, means, squares = matrices
    over_range(lambda a, b: adam_rows(weights, gradient, means, squares, rows[a:b], rate), len(rows), _ROW_COST)


def _add_product(rows: Rows, table: Floats32, out: Floats32) -> None:
    over_rows(partial(add_product, *rows, table, out), rows.indptr)
