"""Kernels beside slow, plain ways to the same answer."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from recommender.dataset.events import Events
from recommender.kernels.sorting import nth_largest
from recommender.models.pairings import Pairings
from recommender.models.ranking.links import as_rows, successions


def random_log(seed, size=600):
    users, items, positions = np.random.default_rng(seed).integers(0, [12, 40, 30], (size, 3)).T
    return Events.from_rows(
        pa.table({"user_id": users.astype(str), "item_id": items.astype(str), "position": positions})
    )


@pytest.mark.parametrize("size", [1, 50, 350_000])
def test_the_nth_largest(size):
    random = np.random.default_rng(size)
    for values in (random.integers(0, 10**12, size), random.integers(0, 3, size), np.arange(size) % 4):
        for n in {0, size // 1_000, size // 10, size // 2, size - 1}:
            assert nth_largest(values, n) == np.sort(values)[::-1][n]


@pytest.mark.parametrize("most", [5, 100])
def test_successions_keep_the_strongest_of_the_plainly_counted_links(most):
    events, decays = random_log(most), np.array([0.25, 1, 0.8, 0.5])
    _, items, steps, _ = events.histories
    weights = np.random.default_rng(0).choice([0, 1, 1.7], len(events)).astype(np.float32)
    counted = Counter()
    for one in range(len(events)):
        for other in range(max(one - 3, 0), min(one + 4, len(events))):
            if events.user_index[one] == events.user_index[other] and items[one] != items[other]:
                gap, weight = steps[other] - steps[one], weights[one] * weights[other]
                amounts = [decays[abs(gap)] * (gap >= 0), decays[abs(gap)] * (gap <= 0), gap == 1]
                counted[items[one], items[other]] += weight * np.array(amounts)
    indptr, linked, sums = successions(events, weights, decays, most, rarity=0)
    for item in range(events.n_items):
        own = slice(*indptr[item : item + 2])
        strengths = sorted(found[:2].sum() for (source, _), found in counted.items() if source == item and found.any())
        assert np.allclose(np.sort(sums[own, :2].sum(axis=1)), strengths[-most:])
        assert np.allclose(sums[own], [counted[item, neighbor] for neighbor in linked[own]])
        assert (np.diff(linked[own]) > 0).all()


def test_pairings_look_up_what_plain_indexing_would():
    events, random = random_log(1, 150), np.random.default_rng(1)
    users, listed = np.repeat(np.arange(12, dtype=np.int32), 3), random.integers(0, events.n_items, 36, np.int32)
    pairings = Pairings.of(events, users, listed, 500)
    sources, targets, everything = pairings.sources, pairings.targets, np.arange(events.n_items, dtype=np.int32)
    for place, user in enumerate(users):
        own = sources[pairings.starts[place] : pairings.starts[place + 1]]
        assert sorted(own) == sorted(set(events.item_index[events.user_index == user]))
    matrix = np.maximum(random.standard_normal((events.n_items,) * 2, np.float32), 0)
    assert np.array_equal(pairings.by_matrix(matrix, everything), matrix[targets, sources])
    assert np.array_equal(pairings.by_links(as_rows(sparse.csr_array(matrix))), matrix[targets, sources])
    directions = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = (directions[sources] * directions[targets]).sum(axis=1)
    found = pairings.by_factors(matrix, np.ones(len(pairings.owners), np.float32))
    assert np.allclose(found, cosines**3 * (cosines > 0.25), atol=1e-5)
