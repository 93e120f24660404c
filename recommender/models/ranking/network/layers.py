"""From a history's item vectors to a user's vector, and the gradient of the loss back again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.embeddings import drop_out
from recommender.kernels.recurrence import averages_gradient, running_averages
from recommender.kernels.softmax import softmax_gradient

RATES = np.array([0, 0.55, 0.85, 0.98], np.float32)
LENGTH = 4.5  # of a user's vector
SOFTENING = 0.1  # added to a squared length before dividing by its root
_FIRST_GATE = 0.5


class Layers(NamedTuple):
    """The weights other than the items' vectors, or their gradients. Each is a matrix."""

    kind_gates: Floats32
    rate_gates: Floats32
    hidden_weights: Floats32
    hidden_bias: Floats32
    output_weights: Floats32
    output_bias: Floats32

    @classmethod
    def drawn(cls, n_kinds: int, factors: int, hidden: int, rng: np.random.Generator) -> "Layers":
        n_inputs = len(RATES) * factors
        return cls(
            np.ones((n_kinds, factors), np.float32),
            np.full((len(RATES), factors), _FIRST_GATE, np.float32),
            rng.standard_normal((n_inputs, 2 * hidden), np.float32) * n_inputs**-0.5,
            np.zeros((1, 2 * hidden), np.float32),
            rng.standard_normal((hidden, factors), np.float32) * 0.2 * hidden**-0.5,
            np.zeros((1, factors), np.float32),
        )


class Inputs(NamedTuple):
    """Stretches of history end to end, a row for each event. A user's vector is wanted before each of `targets`."""

    vectors: Floats32
    kinds: Indices | None
    marks: Indices  # what each row opens: see `kernels.windows`
    targets: Offsets


class Dropout(NamedTuple):
    pool: Floats32  # of 0 and 1 ÷ (1 − the chance of 0)
    seed: int


class Gradients(NamedTuple):
    layers: Layers
    vectors: Floats32
    negatives: Floats32


def forward(
    layers: Layers, inputs: Inputs, dropout: Dropout | None = None
) -> tuple[Floats32, Callable[[Floats32], tuple[Layers, Floats32]]]:
    """The users' vectors, and a function from their gradient to those of the layers and of the input's vectors."""

    def dropped(values: Floats32, layer: int) -> Floats32:
        if dropout is not None:
            drop_out(values, dropout.pool, dropout.seed + layer)
        return values

    kind_gates = layers.kind_gates[0] if inputs.kinds is None else layers.kind_gates[inputs.kinds]
    averages, scales = running_averages(dropped(inputs.vectors * kind_gates, 0), inputs.marks, inputs.targets, RATES)
    by_rate = averages.reshape(len(averages), *layers.rate_gates.shape)
    both = averages @ layers.hidden_weights
    both += layers.hidden_bias
    gate, value = np.maximum(both[:, : len(layers.output_weights)], 0), both[:, len(layers.output_weights) :]
    hidden = dropped(gate * value, 1)
    raw = hidden @ layers.output_weights + layers.output_bias + np.einsum("trk,rk->tk", by_rate, layers.rate_gates)
    shrink = 1 / np.sqrt(_row_dots(raw, raw) + SOFTENING)[:, None]
    unit = raw * shrink

    def backward(d_users: Floats32) -> tuple[Layers, Floats32]:
        d_raw = (d_users - unit * _row_dots(unit, d_users)[:, None]) * (LENGTH * shrink)
        d_hidden = dropped(d_raw @ layers.output_weights.T, 1)
        d_both = np.hstack([d_hidden * value * (gate > 0), d_hidden * gate])
        d_averages = d_both @ layers.hidden_weights.T
        d_averages += (d_raw[:, None] * layers.rate_gates).reshape(averages.shape)
        d_gated = dropped(averages_gradient(d_averages, scales, inputs.marks, inputs.targets, RATES), 0)
        d_kind_gates = np.zeros_like(layers.kind_gates)
        if inputs.kinds is None:
            d_kind_gates[0] = np.einsum("ek,ek->k", d_gated, inputs.vectors)
        else:
            d_kind_gates += np.eye(len(d_kind_gates), dtype=np.float32)[inputs.kinds].T @ (d_gated * inputs.vectors)
        d_layers = Layers(
            d_kind_gates,
            np.einsum("trk,tk->rk", by_rate, d_raw),
            averages.T @ d_both,
            d_both.sum(axis=0, keepdims=True),
            hidden.T @ d_raw,
            d_raw.sum(axis=0, keepdims=True),
        )
        d_gated *= kind_gates
        return d_layers, d_gated

    return LENGTH * unit, backward


def loss_gradients(
    layers: Layers, inputs: Inputs, negatives: Floats32, draws: Floats32, weights: Floats32, dropout: Dropout | None
) -> Gradients:
    """Of Σ weight × log(1 + Σ draws × exp(user · negative − user · the target's own vector)), over the targets."""
    users, backward = forward(layers, inputs, dropout)
    positives = inputs.vectors[inputs.targets]
    d_others, d_own = users @ negatives.T, _row_dots(users, positives)
    softmax_gradient(d_others, d_own, draws, weights)
    d_layers, d_vectors = backward(d_others @ negatives + d_own[:, None] * positives)
    d_vectors[inputs.targets] += d_own[:, None] * users
    return Gradients(d_layers, d_vectors, d_others.T @ users)


def _row_dots(left: Floats32, right: Floats32) -> Floats32:
    dots: Floats32 = np.einsum("tk,tk->t", left, right)
    return dots
