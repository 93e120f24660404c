"""The same list for everyone."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from recommender.dataset.events import Events, Shape
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats32, Offsets
from recommender.kernels.sorting import count
from recommender.models.base import FitContext, Model, S
from recommender.models.terms import Terms
from recommender.settings import ModelSettings

DAY = 86_400 * 10**6  # in microseconds
_USUAL_HALF_LIFE = 7.0
_ENOUGH_PAIRS, _ENOUGH_USERS = 1_000, 50
_STRAYS = 0.001


class _SameForAll(Model[S]):
    @property
    @abstractmethod
    def scores(self) -> Floats32: ...

    def terms(self) -> Terms:
        """The last user is the unknown one."""
        n_users = self.history.n_users + 1
        no_factors = (np.empty((n, 0), np.float32) for n in (n_users, len(self.scores)))
        return Terms(0.0, np.zeros(n_users), self.scores.astype(float), *no_factors)

    def fold_in(self) -> None:
        """Nothing here depends on the user."""


class Popular(_SameForAll[ModelSettings]):
    """Ranks items by how many users liked them. It predicts no rating. Memory: items."""

    name = "popular"
    likes: Floats32

    def fit(self, context: FitContext) -> None:
        events = self.train_events
        keys = (events.item_index + 1) * (events.is_liked & events.ends_pair)  # 0 where it does not count
        self.likes = count(keys, events.n_items + 1)[1:].astype(np.float32)

    @property
    def scores(self) -> Floats32:
        return self.likes


class TrendingSettings(ModelSettings):
    half_life: float | None = Field(
        None, ge=0.001, description="Days in which an event loses half its weight. Default: 7, or more if few happen."
    )


class Trending(_SameForAll[TrendingSettings]):
    """Ranks items by Σ ½^(age ÷ half_life) over the users who liked them, each by their latest event and its weight.

    Ages are counted from the newest event, never from the clock. By default the half-life is 7 days, or as long as
    it took for the newest 1,000 of those events, by 50 users, to happen. It predicts no rating. Memory: items.
    """

    name = "trending"
    Settings = TrendingSettings
    half_life: float
    lately: Floats32

    @classmethod
    def lacks(cls, shape: Shape) -> str | None:
        return None if shape.has_times else "times"

    def fit(self, context: FitContext) -> None:
        now = present_moment(self.train_events)
        self.half_life = self.settings.half_life or _settled_half_life(self.train_events, now)
        self.lately = decayed_counts(self.train_events, now, [self.half_life])[0]

    @property
    def scores(self) -> Floats32:
        return self.lately


def present_moment(events: Events) -> int:
    """The newest time, but for a thousandth of them: one mistyped year must not make all else old."""
    assert events.times is not None
    timed = events.times[events.times != NO_TIME]
    place = len(timed) - 1 - int(_STRAYS * len(timed))
    return int(np.partition(timed, place)[place]) if len(timed) else 0


def first_seen(events: Events, now: int) -> Offsets:
    """The time of each item's oldest event, or `now`. An event with no time is older than any other."""
    assert events.times is not None
    first = np.full(events.n_items, now)
    np.minimum.at(first, events.item_index, events.times)
    return first


def days_before(moment: int | Offsets, times: Offsets) -> Floats32:
    return np.maximum((moment - times.astype(np.float64)) / DAY, 0).astype(np.float32)


def decayed_counts(events: Events, now: int, half_lives: list[float], liked_only: bool = True) -> Floats32:
    """A row for each half-life. A user counts once for an item, by the heaviest kind of their events."""
    assert events.times is not None
    ends = np.flatnonzero(events.ends_pair)
    weights = events.weights[ends]
    if events.kinds is not None:
        weights = np.maximum.reduceat(events.weights, np.append(0, ends[:-1] + 1))
    if liked_only:
        weights *= events.is_liked[ends]
    ages, items = days_before(now, events.times[ends]), events.item_index[ends]
    return np.array(
        [np.bincount(items, weights * np.exp2(-ages / life), events.n_items) for life in half_lives], np.float32
    )


def _settled_half_life(events: Events, now: int) -> float:
    assert events.times is not None
    counted = events.ends_pair & events.is_liked & (events.times != NO_TIME)
    ages = days_before(now, events.times[counted])
    idle = np.full(events.n_users, np.inf, np.float32)
    np.minimum.at(idle, events.user_index[counted], ages)
    spans = (
        np.partition(days, place := min(enough, len(days) // 2))[place]
        for days, enough in ((ages, _ENOUGH_PAIRS), (idle[np.isfinite(idle)], _ENOUGH_USERS))
        if len(days)
    )
    return max([_USUAL_HALF_LIFE, *map(float, spans)])
