"""The row sweep against NumPy's and SciPy's own solvers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from recommender.kernels.arrays import Rows
from recommender.kernels.sweep import Penalty, blank_vectors, sweep


def problem(random, factors, count):
    other = blank_vectors(60, factors)
    other[:, : factors + 1] = random.normal(0, 0.5, (60, factors + 1))
    rated = np.sort(random.choice(60, count, replace=False)).astype(np.int32)
    targets = random.normal(size=count).astype(np.float32)
    design = np.column_stack([np.ones(count), other[rated, 1 : factors + 1]])
    return other, rated, targets, design, targets - other[rated, 0]


@given(st.integers(0, 999), st.integers(1, 20), st.integers(0, 50), st.booleans())
def test_many_passes_reach_the_weighted_ridge_solution(seed, factors, count, non_negative):
    random = np.random.default_rng(seed)
    other, rated, targets, design, remaining = problem(random, factors, count)
    weights, precision = (random.uniform(0.5, 2, n).astype(np.float32) for n in (60, factors + 1))
    own, mean = blank_vectors(1, factors), blank_vectors(1, factors)
    mean[0, : factors + 1] = random.normal(size=factors + 1)
    penalty = Penalty(precision, np.float32([3]), np.float32([2]), mean)
    rows = Rows(np.array([0, count]), rated, targets)
    errors = sweep(rows, own, other, penalty, other_weight=weights, non_negative=non_negative, passes=400)

    data, prior = np.sqrt(2 * weights[rated]), np.sqrt(precision * ([1] + [3] * factors))
    lowest = [-np.inf] + [0 if non_negative else -np.inf] * factors
    stacked = np.vstack([design * data[:, None], np.diag(prior)])
    wanted = np.concatenate([remaining * data, prior * mean[0, : factors + 1]])
    expected = lsq_linear(stacked, wanted, (lowest, np.inf), "bvls").x
    np.testing.assert_allclose(own[0, : factors + 1], expected, atol=1e-3)
    assert errors[0] == pytest.approx(weights[rated] @ (remaining - design @ expected) ** 2, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("relaxation", [1, 1.5])
def test_noisy_sweeps_draw_from_the_exact_posterior(relaxation):
    random, chains = np.random.default_rng(0), 20_000
    other, rated, targets, design, remaining = problem(random, 3, 9)
    rows = Rows(np.arange(chains + 1) * 9, np.tile(rated, chains), np.tile(targets, chains))
    own, ones = blank_vectors(chains, 3), np.ones(chains, np.float32)
    for _ in range(25):
        noise = random.standard_normal(own.shape, np.float32)
        sweep(rows, own, other, Penalty(np.ones(4, np.float32), ones, 2 * ones), noise=noise, relaxation=relaxation)
    covariance = np.linalg.inv(2 * design.T @ design + np.eye(4))
    np.testing.assert_allclose(own[:, :4].mean(axis=0), covariance @ (2 * design.T @ remaining), atol=0.015)
    np.testing.assert_allclose(np.cov(own[:, :4].T), covariance, atol=0.01)
