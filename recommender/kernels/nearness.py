"""Averages of a row's values, weighted by how near in time each is to a moment."""

import numpy as np

from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel

_FORGOTTEN = 30.0  # scales away


@kernel
def near_means(
    indptr: Offsets,
    clock: Offsets,
    values: Floats32,
    asked_indptr: Offsets,
    asked: Indices,
    moments: Offsets,
    scales: Floats,
    damping: float,
    out: Floats32,
    start: int,
    stop: int,
) -> None:
    """out[q, k] = Σ w × value ÷ (Σ w + damping) over q's row, with w = exp(−|moments[q] − clock| ÷ scales[k]).

    Row r is asked the questions `asked[asked_indptr[r]:asked_indptr[r + 1]]`. The weights factorize along the clock,
    so one pass each way answers them all. An entry at the lowest integer has no time, and is left out.
    """
    for row in range(start, stop):
        questions = asked[asked_indptr[row] : asked_indptr[row + 1]]
        if not len(questions):
            continue
        first, count = indptr[row], indptr[row + 1] - indptr[row]
        when = np.concatenate((clock[first : first + count], moments[questions]))
        order = np.argsort(when, kind="mergesort")
        order = order[when[order] != np.iinfo(np.int64).min]
        sums, weights = np.zeros((len(questions), len(scales))), np.zeros((len(questions), len(scales)))
        for k in range(len(scales)):
            kept = np.zeros(len(order) + 1)  # over the gap before each place
            for place in range(1, len(order)):
                gap = (when[order[place]] - when[order[place - 1]]) / scales[k]
                if gap < _FORGOTTEN:
                    kept[place] = np.exp(-gap)
            for backward in range(2):
                total = weight = 0.0
                for step in range(len(order)):
                    place = len(order) - 1 - step if backward else step
                    total, weight, entry = total * kept[place + backward], weight * kept[place + backward], order[place]
                    if entry < count:
                        total, weight = total + values[first + entry], weight + 1
                    else:
                        sums[entry - count, k] += total
                        weights[entry - count, k] += weight
            for question in range(len(questions)):
                out[questions[question], k] = sums[question, k] / (weights[question, k] + damping)
