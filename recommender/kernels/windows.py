"""Cuts histories into windows, the examples that `sequence` learns from.

Window w predicts some of the events `start[w]:stop[w]` of a history that begins at `origin[w]`.
"""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.hashing import mix

SAME_STEP, NEW_STEP, NEW_WINDOW = 0, 1, 2
_REACH = 2_000  # how far back to look for what was taken, so that a huge history costs no more than a long one


@kernel
def reshuffle_steps(opens: Mask, starts_user: Mask, seed: int) -> tuple[Indices, Mask]:
    """A new order for the events of each step, and the steps' openings once each user's first is cut in two at random.

    Uncut, a first step could be predicted from nothing, and a history with no order would teach nothing.
    """
    order, cut = np.arange(len(opens), dtype=np.int32), opens.copy()
    first, stream = 0, mix(np.uint64(seed))
    for event in range(len(opens)):
        if opens[event]:
            first = event
            continue
        random = mix(stream + np.uint64(event))
        other = first + np.int64(random % np.uint64(event - first + 1))
        order[event], order[other] = order[other], order[event]
        if starts_user[first] and (event + 1 == len(opens) or opens[event + 1]):
            cut[first + 1 + np.int64(mix(random) % np.uint64(event - first))] = True
    return order, cut


@kernel
def step_starts(opens: Mask) -> Indices:
    """For each event, the first event of its step."""
    firsts, first = np.empty(len(opens), np.int32), 0
    for event in range(len(opens)):
        first = event if opens[event] else first
        firsts[event] = first
    return firsts


@kernel
def lay_out(
    origin: Offsets, start: Offsets, stop: Offsets, firsts: Indices, wanted: Mask, context: int
) -> tuple[Offsets, Indices, Offsets]:
    """The windows' events end to end, each after its context; what each opens; and the rows that are predicted.

    The context is up to `context` events before the window's first step, and as many of that step itself.
    """
    most = (stop - start).sum() + 2 * context * len(start)
    events, marks, targets = np.empty(most, np.int64), np.empty(most, np.int32), np.empty(most, np.int64)
    n_rows = n_targets = 0
    for window in range(len(start)):
        first, first_row = firsts[start[window]], n_rows
        event = max(origin[window], first - context)
        while event < stop[window]:
            is_new = firsts[event] == event
            if event == first:
                event = max(first, start[window] - context)
            events[n_rows] = event
            marks[n_rows] = NEW_WINDOW if n_rows == first_row else NEW_STEP if is_new else SAME_STEP
            if event >= start[window] and wanted[event]:
                targets[n_targets] = n_rows
                n_targets += 1
            n_rows += 1
            event += 1
    return events[:n_rows], marks[:n_rows], targets[:n_targets]


@kernel
def untaken(
    origin: Offsets, stop: Offsets, predicted: Offsets, items: Indices, negatives: Indices, draws: Floats32
) -> Floats32:
    """For each predicted event, the negatives' `draws`, with 0 for those among the user's earlier items.

    `negatives` are distinct and ascending.
    """
    beyond = negatives[-1] + 1
    slot = np.full(beyond + 1, len(negatives), np.int16)
    for place in range(len(negatives)):
        slot[negatives[place]] = place
    out, left = np.empty((len(predicted), len(negatives)), np.float32), np.empty(len(negatives) + 1, np.float32)
    target = 0
    for window in range(len(origin)):
        for place in range(len(draws)):
            left[place] = draws[place]
        for event in range(max(origin[window], stop[window] - _REACH), stop[window]):
            if target < len(predicted) and predicted[target] == event:
                row = out[target]
                for place in range(len(draws)):
                    row[place] = left[place]
                target += 1
            left[slot[min(items[event], beyond)]] = 0
    return out
