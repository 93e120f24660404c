"""A result may not depend on where in memory its arrays happen to lie."""

import numpy as np

from recommender.kernels.forest import softmax_gradients

SIZE = 4_096


def gradients(gap, order):
    """The five arrays lie `gap` floats apart, in that order."""
    memory = np.zeros((5, SIZE + gap), np.float32)
    scores, offsets, targets, first, second = (memory[place, :SIZE] for place in order)
    scores[:], offsets[:], targets[:] = np.random.default_rng(0).random((3, SIZE), np.float32)
    softmax_gradients(np.arange(0, SIZE + 1, 128), scores, offsets, targets, first, second)
    return first.tobytes(), second.tobytes()


def test_arrays_that_touch_give_the_same_bits_as_arrays_far_apart():
    orders = [np.random.default_rng(seed).permutation(5) for seed in range(12)]
    assert len({gradients(gap, order) for gap in (0, 4, 1_000) for order in orders}) == 1
