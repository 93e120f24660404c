"""What a fit that ignores time leaves unexplained, along each user's and each item's ratings."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.dataset.sparse import Sparse
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats, Floats32, Indices, Mask, Offsets
from recommender.kernels.nearness import near_means
from recommender.kernels.sorting import group
from recommender.kernels.threads import over_rows
from recommender.models.terms import Terms

_SECOND, _DAY = 1e6, 86_400e6
_USER_SCALES = np.array([10 * _SECOND, 100 * _SECOND, 1_000 * _SECOND, 0.3 * _DAY, 6 * _DAY, 60 * _DAY, np.inf])
_RECENT_SCALES = np.array([100 * _SECOND, 0.3 * _DAY, 60 * _DAY])
_STEP_SCALES = np.array([3, 10, 30, np.inf])
_ITEM_SCALES = np.array([6 * _DAY, 60 * _DAY, np.inf])
_USER_DAMPING, _ITEM_DAMPING = 5.0, 10.0  # imaginary residuals of 0


class _Trail(NamedTuple):
    indptr: Offsets
    clock: Offsets
    residuals: Floats32
    damping: float

    def near(self, owners: Indices, moments: Offsets, scales: Floats) -> Floats32:
        """Each owner's mean residual around that moment, a column for each scale. 0 for UNKNOWN and NO_TIME."""
        asked_indptr, asked = group((owners + 1).astype(np.int32), len(self.indptr))
        out = np.zeros((len(owners), len(scales)), np.float32)
        questions = asked_indptr[1:], asked, np.array(moments)
        arguments = self.indptr, self.clock, self.residuals, *questions, scales, self.damping, out
        over_rows(partial(near_means, *arguments), self.indptr)
        return out

    def lately(self, moments: Offsets, scales: Floats) -> Floats32:
        return self.near(np.arange(len(moments), dtype=np.int32), moments, scales)

    def ends(self) -> Offsets:
        """Each row's latest moment, or NO_TIME."""
        ends, filled = np.full(len(self.indptr) - 1, NO_TIME), np.diff(self.indptr) > 0
        ends[filled] = np.maximum.reduceat(self.clock, self.indptr[:-1][filled])
        return ends


class Traces:
    """Means of the residuals of `terms`, in units of `spread`. Ratings with no time are left out."""

    def __init__(self, ratings: Ratings, terms: Terms, spread: float) -> None:
        self._ratings, self._times = ratings, np.full(len(ratings), NO_TIME) if ratings.times is None else ratings.times
        residuals = ratings.values - terms.predict(ratings.user_index, ratings.item_index)
        self._residuals = (residuals / spread).astype(np.float32)
        self._users = self._trail(ratings.by_user, self._times, _USER_DAMPING)
        self._user_ends = self._users.ends()

    def of_users(self, users: Indices, times: Offsets) -> Floats32:
        return self._users.near(users, times, _USER_SCALES)

    def of_items(self, items: Indices, times: Offsets) -> Floats32:
        return self._items.near(items, times, _ITEM_SCALES)

    def users_lately(self) -> Floats32:
        """For each user, over their last few ratings and over the time before their last, however long ago."""
        steps = np.empty(len(self._times), np.int64)
        steps[self._ratings.histories.order] = self._ratings.histories.steps
        by_step = self._trail(self._ratings.by_user, np.where(self._times == NO_TIME, NO_TIME, steps), _USER_DAMPING)
        recent = self._users.lately(self._user_ends, _RECENT_SCALES)
        return np.hstack([by_step.lately(by_step.ends(), _STEP_SCALES), recent])

    def items_lately(self) -> Floats32:
        """For each item, as of the newest rating of all."""
        return self._items.lately(np.full(self._ratings.n_items, self._times.max()), _ITEM_SCALES)

    def is_ahead(self, users: Indices, times: Offsets) -> Mask:
        """Whether each moment is at or after its user's last rating."""
        ahead: Mask = (users == UNKNOWN) | (times >= np.append(self._user_ends, NO_TIME)[users])
        return ahead

    @cached_property
    def _items(self) -> _Trail:
        return self._trail(self._ratings.by_item, self._times, _ITEM_DAMPING)

    def _trail(self, rows: Sparse, clock: Offsets, damping: float) -> _Trail:
        return _Trail(
            rows.indptr, np.require(rows.arrange(clock), requirements="W"), rows.arrange(self._residuals), damping
        )
