"""The default ranker."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices
from recommender.kernels.forest import standings
from recommender.kernels.sorting import row_sums
from recommender.kernels.threads import in_parallel
from recommender.models.base import Candidates, FitContext, Model, Validation
from recommender.models.baselines.popular import present_moment
from recommender.models.ranking.circumstances import item_signals, user_signals
from recommender.models.ranking.lessons import Lessons, lessons_from
from recommender.models.ranking.profiles import DISLIKED, profiles_of
from recommender.models.ranking.trees import Forest, as_forest, grown_booster
from recommender.settings import ModelSettings

# How many candidates each part offers. One that is not here offers the last number, and one with 0 only scores.
_DEPTHS = {"likely_liked": 60, "ease": 60, "follows": 60, "sequence": 60, "core_ease": 40, "implicit_als": 20, "recent": 60, "alike": 20, "bayes": 0}
_CLOCK_DEPTH, _OTHER_DEPTH = 40, 20
_FEWEST_USERS = 100  # who took one of their candidates: with fewer, trees would learn noise
_N_FORESTS = 2
_AVERSION = 4.0  # in log odds
_EARLIER_SHARE = 0.4  # of the evaluated trees, in a refit


class NextSettings(ModelSettings):
    trees: int = Field(100, ge=1, le=10_000, description="Trees in each of the forests that are averaged.")
    signals: tuple[str, ...] = Field((), description="More models, to offer candidates and to score them.")


class Next(Model[NextSettings]):
    """The best items of several models, ordered by boosted trees on what each model says of them.

    Its parts are `follows`, `ease` on the most taken items, `implicit_als` and `popular` and, as the data allows,
    `sequence`, `trending`, `recent`, `bayes` and the items' attributes. The trees learn on validation, from parts that
    have not seen it, to pick out what each user went on to like. The clock is a signal only where validation is one
    cut-off. With too little to learn from, it follows the part that did best there. It predicts no rating.
    Memory: its parts'.
    """

    name = "next"
    Settings = NextSettings

    uses_clock: bool
    tested: Indices
    thresholds: Floats32
    leaves: Floats32
    leader: str  # the part that did best alone: the trees start from its order
    steepness: float  # how the log odds fall with the log of its rank

    @classmethod
    def part_names(cls, settings: NextSettings, shape: Shape) -> tuple[str, ...]:
        suited = {
            "likely_liked": not shape.has_order and shape.has_ratings,
            "ease": not shape.has_order and not shape.has_ratings,
            "follows": True,
            "sequence": shape.has_order,
            "core_ease": shape.has_order,
            "implicit_als": False,
            "recent": shape.repeats,
            "alike": shape.has_attributes,
            "bayes": shape.has_ratings,
            "trending": shape.has_times,
            "popular": True,
        }
        return tuple(dict.fromkeys([*(name for name, suits in suited.items() if suits), *settings.signals]))

    @classmethod
    def memory(cls, settings: NextSettings, shape: Shape) -> int:
        return min(500_000_000, 50_000 * shape.n_users) + 100 * shape.n_events

    def fit(self, context: FitContext) -> None:
        validation, previous = context.validation(), cast(Self | None, context.previous)
        self.uses_clock = previous.uses_clock if previous else bool(validation and validation.holdout.method == "time")
        self.leader = previous.leader if previous else next(iter(self.parts))
        self.steepness = previous.steepness if previous else 1.0
        forest = previous._forest if previous else Forest.empty()
        if validation and (lessons := self._lessons(validation, context.seed)):
            if previous is None:
                self.leader = list(self._used)[lessons.best_signal(len(self._used))]
                self.steepness = lessons.best_steepness(self._leaders_log_rank(lessons.signals.T))
            if len(forest.leaves) or (previous is None and lessons.n_users >= _FEWEST_USERS):
                grown = self._grown(lessons, context.seed)
                forest = Forest.mean([forest, grown], [_EARLIER_SHARE, 1 - _EARLIER_SHARE]) if previous else grown
        self.tested, self.thresholds, self.leaves = forest

    def nominators(self) -> Sequence[tuple[Model[Any], int]]:
        depths = _DEPTHS | {"trending": _CLOCK_DEPTH}
        return [(part, depth) for name, part in self._used.items() if (depth := depths.get(name, _OTHER_DEPTH))]

    def score_candidates(self, candidates: Candidates) -> Floats32:
        signals = self._signals(candidates)
        features = self.features(candidates, signals)
        start = -self.steepness * self._leaders_log_rank(features)
        return start + self._forest.scores(features) - self._aversion(candidates, signals)

    def features(self, candidates: Candidates, signals: list[Floats32] | None = None) -> Floats32:
        """A row for each thing that the trees may ask. Each part's own score comes first."""
        signals = signals or self._signals(candidates)
        ranks, gaps = np.empty((2, len(signals), len(candidates.items)), np.float32)
        for number, own in enumerate(signals):
            standings(candidates.indptr, np.ascontiguousarray(own[0]), ranks[number], gaps[number])
        of_users = user_signals(self.history_events, candidates.users, self.trained._now)
        return np.vstack(
            [
                *(own[0] for own in signals),
                ranks,
                gaps,
                *(own[1:] for own in signals),
                self.trained._item_signals[:, candidates.items],
                np.repeat(of_users, np.diff(candidates.indptr), axis=1),
            ],
            dtype=np.float32,
        )

    def fold_in(self) -> None:
        """The parts have taken in the newcomers."""

    def _signals(self, candidates: Candidates) -> list[Floats32]:
        return [part.signals(candidates) for part in self._used.values()]

    def _leaders_log_rank(self, features: Floats32) -> Floats32:
        return cast(Floats32, np.log(features[len(self._used) + list(self._used).index(self.leader)] + 2))

    def _aversion(self, candidates: Candidates, signals: list[Floats32]) -> Floats32:
        """Few users mostly dislike what they take, so the trees cannot learn what to keep from one who does."""
        sizes, likeness = np.diff(candidates.indptr), np.zeros(len(candidates.items), np.float32)
        if self.history_events.values is None or not len(likeness):
            return likeness
        for part, own in zip(self._used.values(), signals, strict=True):
            if part.aversion_signal is not None:
                alike = np.maximum(own[part.aversion_signal], 0)
                most = np.maximum.reduceat(alike, candidates.indptr[:-1][sizes > 0])
                likeness += alike / np.repeat(np.maximum(most, 1e-9), sizes[sizes > 0])
        profiles = profiles_of(self.history_events, candidates.users)
        disliked = row_sums(profiles.indptr, np.ascontiguousarray(profiles.weights[:, DISLIKED]))
        return _AVERSION * np.repeat(np.square(disliked), sizes).astype(np.float32) * likeness

    def _lessons(self, validation: Validation, seed: int) -> Lessons | None:
        parts = {name: validation.fit(name) for name in self.parts}
        earlier = type(self)(self.settings, next(iter(parts.values())).train_events, parts, self.name)
        earlier.uses_clock = self.uses_clock
        return lessons_from(validation, earlier, earlier.features, seed)

    def _grown(self, lessons: Lessons, seed: int) -> Forest:
        lessons = lessons._replace(offsets=lessons.offsets - self.steepness * self._leaders_log_rank(lessons.signals.T))

        def grow(number: int) -> Forest:
            return as_forest(grown_booster(lessons.examples(number, _N_FORESTS), self.settings.trees, seed + number))

        return Forest.mean(in_parallel(grow, range(_N_FORESTS)), [1 / _N_FORESTS] * _N_FORESTS)

    @property
    def _used(self) -> dict[str, Model[Any]]:
        """Unless every user is cut at one moment, what is popular by the clock would show the trees the future."""
        return {name: part for name, part in self.parts.items() if self.uses_clock or name != "trending"}

    @property
    def _forest(self) -> Forest:
        return Forest(self.tested, self.thresholds, self.leaves)

    @cached_property
    def _item_signals(self) -> Floats32:
        return item_signals(self.train_events, self.uses_clock)

    @cached_property
    def _now(self) -> int | None:
        return present_moment(self.train_events) if self.uses_clock else None
