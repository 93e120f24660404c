"""Boosted trees that order each user's candidates. XGBoost grows them; they are kept, and used, as plain arrays."""

import json
from typing import Any, NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.forest import add_trees, softmax_gradients

DEPTH = 4
_N_NODES = 2**DEPTH - 1


class Examples(NamedTuple):
    """Candidates of users who took some of them."""

    indptr: Offsets
    signals: Floats32  # a row for each candidate
    targets: Floats32  # 0 for those not taken
    offsets: Floats32  # the log of how many candidates each row stands for


class Forest(NamedTuple):
    """Complete trees, a row each. A node sends left what is below its threshold."""

    tested: Indices
    thresholds: Floats32
    leaves: Floats32

    @classmethod
    def empty(cls, n_trees: int = 0) -> "Forest":
        nodes = n_trees, _N_NODES
        return cls(
            np.zeros(nodes, np.int32), np.full(nodes, np.inf, np.float32), np.zeros((n_trees, _N_NODES + 1), "f")
        )

    @classmethod
    def mean(cls, forests: "list[Forest]", shares: list[float]) -> "Forest":
        scaled = [
            one._replace(leaves=one.leaves * np.float32(share)) for one, share in zip(forests, shares, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*scaled, strict=True)))

    def scores(self, signals: Floats32) -> Floats32:
        """`signals` has a row for each signal."""
        out = np.zeros(signals.shape[1], np.float32)
        add_trees(signals, *self, out)
        return out


def grown_booster(examples: Examples, n_trees: int, seed: int, **settings: Any) -> Any:
    """Minimizes the cross-entropy of a softmax over each user's candidates."""
    import xgboost  # slow to import, and only a fit needs it

    def gradients(scores: Floats32, _: object) -> tuple[Floats32, Floats32]:
        first, second = np.empty((2, len(scores)), np.float32)
        softmax_gradients(examples.indptr, scores.copy(), examples.offsets, examples.targets, first, second)
        return first, second

    # One thread, as the order of a sum would change the trees. The caller grows several forests side by side.
    table = xgboost.QuantileDMatrix(examples.signals, max_bin=64, nthread=1)
    parameters = {
        "nthread": 1,
        "seed": seed,
        "max_depth": DEPTH,
        "max_bin": 64,
        "eta": 0.1,
        "lambda": 20.0,
        "min_child_weight": 3.0,
        "max_delta_step": 1.0,
        "colsample_bytree": 0.5,
        "base_score": 0.0,
        "verbosity": 0,
    }
    return xgboost.train(parameters | settings, table, n_trees, obj=gradients)


def as_forest(booster: Any) -> Forest:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    forest = Forest.empty(len(trees))
    for number, tree in enumerate(trees):
        waiting = [(0, 0)]  # XGBoost's node, and ours
        while waiting:
            node, place = waiting.pop()
            value, left = tree["split_conditions"][node], tree["left_children"][node]
            if place >= _N_NODES:
                forest.leaves[number, place - _N_NODES] = value
            elif left < 0:  # an early leaf: its threshold sends everything left
                waiting.append((node, 2 * place + 1))
            else:
                forest.tested[number, place], forest.thresholds[number, place] = tree["split_indices"][node], value
                waiting += [(left, 2 * place + 1), (tree["right_children"][node], 2 * place + 2)]
    return forest
