"""Keeps a list away from what its user dislikes.

Few users mostly dislike what they take, so trees cannot learn what to do for one who does.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from recommender.dataset.events import Events
from recommender.kernels.arrays import Floats32
from recommender.kernels.sorting import row_sums
from recommender.models.base import Candidates, Model
from recommender.models.profiles import DISLIKED, profiles_of

_USUAL_SHARE = 0.2  # of a history that is disliked: up to this, the other signals have it in hand
_STRENGTH = 5.0  # in log odds, for the candidate that is most like a history of nothing but dislikes


def aversion(parts: Iterable[Model[Any]], events: Events, candidates: Candidates) -> Floats32:
    """What to take from each candidate's score."""
    penalties = np.zeros(len(candidates.items), np.float32)
    if events.values is None:
        return penalties
    profiles, sizes = profiles_of(events, candidates.users), np.diff(candidates.indptr)
    excess = row_sums(profiles.indptr, np.ascontiguousarray(profiles.weights[:, DISLIKED])) - _USUAL_SHARE
    if not (is_averse := (excess > 0) & (sizes > 0)).any():
        return penalties
    theirs, places, sizes = candidates.of(is_averse), np.repeat(is_averse, sizes), sizes[is_averse]
    for part in parts:
        if part.aversion_signal is not None:
            alike = np.maximum(part.signals(theirs)[part.aversion_signal], 0)
            most = np.maximum(np.maximum.reduceat(alike, theirs.indptr[:-1]), 1e-9)
            penalties[places] += alike * np.repeat(_STRENGTH * excess[is_averse] / (1 - _USUAL_SHARE) / most, sizes)
    return penalties
