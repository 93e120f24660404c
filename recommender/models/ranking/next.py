"""The default ranker."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices
from recommender.kernels.forest import standings
from recommender.kernels.pairings import add_shares, strongest
from recommender.kernels.threads import in_parallel
from recommender.models.base import SHORTLIST, Candidates, FitContext, Model, Validation
from recommender.models.baselines.popular import present_moment
from recommender.models.pairings import Pairings
from recommender.models.ranking.aversion import aversion
from recommender.models.ranking.circumstances import item_signals, user_signals
from recommender.models.ranking.follows import Follows
from recommender.models.ranking.lessons import Lessons, lessons_from
from recommender.models.ranking.trees import Forest, as_forest, grown_booster
from recommender.settings import ModelSettings

# How many candidates each part offers. One with 0 only scores.
_DEPTHS = {"follows": 60, "sequence": 60, "recent": 60, "core_ease": 40, "trending": 40, "bayes": 0}
_OTHER_DEPTH, _LEADERS_DEPTH = 20, 100
_FEWEST_USERS = 100  # who took one of their candidates: with fewer, trees would learn noise
_N_FORESTS = 2
_NEAR_THE_TOP = 0.7
_EARLIER_SHARE = 0.4  # of the evaluated trees, in a refit


class NextSettings(ModelSettings):
    trees: int = Field(100, ge=1, le=10_000, description="Trees in each of the forests that are averaged.")
    signals: tuple[str, ...] = Field((), description="More models, to offer candidates and to score them.")


class Next(Model[NextSettings]):
    """The best items of several models, ordered by boosted trees on what each model says of them.

    Its parts are `follows`, `sequence`, `implicit_als`, `ease` on the most taken items and `popular` and, as the data
    allows, `trending`, `recent`, `bayes` and the items' attributes. The trees learn on validation, from parts that
    have not seen it, to pick out what each user went on to like. They start from the order of the part that did best
    there, which is all that it follows where there is too little to learn from. The clock is a signal only where
    validation is one cut-off. With no order and a catalogue that `ease` can rank, trees add nothing: it then follows
    `likely_liked` or, without ratings, its best part. It predicts no rating. Memory: its parts'.
    """

    name = "next"
    Settings = NextSettings
    needs_history = True

    uses_clock: bool
    leader: str  # the part that did best alone
    steepness: float  # how the log odds fall with the log of the leader's rank
    tested: Indices
    thresholds: Floats32
    leaves: Floats32
    now: int | None  # where the clock is a signal
    of_items: Floats32  # the signals that are about the item alone

    @classmethod
    def part_names(cls, settings: NextSettings, shape: Shape) -> tuple[str, ...]:
        plain = _is_plain(settings, shape)
        suited = {
            "likely_liked" if shape.has_ratings else "ease": plain,
            "follows": True,
            "sequence": shape.has_order,
            "core_ease": not plain,
            "implicit_als": not plain,
            "recent": shape.repeats,
            "alike": shape.has_attributes,
            "bayes": shape.has_ratings and not plain,
            "trending": shape.has_times,
            "popular": True,
        }
        return tuple(dict.fromkeys([*(name for name, suits in suited.items() if suits), *settings.signals]))

    @classmethod
    def validates_parts(cls, settings: NextSettings, shape: Shape) -> bool:
        return not (_is_plain(settings, shape) and shape.has_ratings)

    @classmethod
    def memory(cls, settings: NextSettings, shape: Shape) -> int:
        return 0 if _is_plain(settings, shape) else min(500_000_000, 50_000 * shape.n_users) + 100 * shape.n_events

    def fit(self, context: FitContext) -> None:
        if context.previous is None:
            forest = self._first_forest(context)
        else:
            previous = cast(Self, context.previous)
            self.uses_clock, self.leader, self.steepness = previous.uses_clock, previous.leader, previous.steepness
            forest = previous._forest
            # The newest events say most about what comes next, and the earlier trees steady what they teach.
            if len(forest.leaves) and (lessons := self._lessons(context.validation(), context.seed)):
                forest = Forest.mean([forest, self._grown(lessons, context.seed)], [_EARLIER_SHARE, 1 - _EARLIER_SHARE])
        self.tested, self.thresholds, self.leaves = forest
        if len(self.leaves):
            self._describe_items()

    def nominators(self) -> Sequence[tuple[Model[Any], int]]:
        if self._only_follows_its_leader:  # the popular items are for a user who dislikes all of the leader's
            return [(self.parts[self.leader], _LEADERS_DEPTH), (self.parts["popular"], _OTHER_DEPTH)]
        # One search of a huge catalogue for each user is dear enough.
        depths = _DEPTHS | ({"implicit_als": 0} if "sequence" in self.parts and self.train.n_items > SHORTLIST else {})
        return [(part, depth) for name, part in self._used.items() if (depth := depths.get(name, _OTHER_DEPTH))]

    def score_candidates(self, candidates: Candidates) -> Floats32:
        if self._only_follows_its_leader:
            ranks, _ = _standings(candidates, self.parts[self.leader].signals(candidates)[:1])
            scores = -self.steepness * np.log(ranks[0] + 2)
        else:
            features = self.features(candidates)
            scores = self._forest.scores(features) - self.steepness * self._leaders_log_rank(features)
        return cast(Floats32, scores - aversion(self.parts.values(), self.history_events, candidates))

    def features(self, candidates: Candidates) -> Floats32:
        """A row for each thing that the trees may ask. The parts' own scores come first, and then their ranks."""
        signals = [part.signals(candidates) for part in self._used.values()]
        scores = np.array([own[0] for own in signals])
        of_users = user_signals(self.history_events, candidates.users, self.now)
        return np.vstack(
            [
                scores,
                *_standings(candidates, scores),
                *(own[1:] for own in signals),
                self.of_items[:, candidates.items],
                np.repeat(of_users, np.diff(candidates.indptr), axis=1),
            ],
            dtype=np.float32,
        )

    def influence(self, pairings: Pairings) -> Floats32:
        """Each part's vote, as a share. A reason must go with the listed item beyond chance, and be near the top."""
        votes = np.zeros(len(pairings), np.float32)
        for part in [self.parts[self.leader]] if self._only_follows_its_leader else self._used.values():
            if not part.predicts and (found := part.influence(pairings)) is not None:
                add_shares(pairings.starts, np.ascontiguousarray(found, np.float32), votes)
        is_itself, highest = pairings.sources == pairings.targets, votes[strongest(pairings.starts, votes)]
        go_together = cast(Follows, self.parts["follows"]).go_together(pairings)
        counts = go_together & (votes >= pairings.of_listed(_NEAR_THE_TOP * highest))
        return np.where(is_itself, np.float32(len(self.parts)), votes * counts)

    def fold_in(self) -> None:
        """The parts have taken in the newcomers."""

    def _first_forest(self, context: FitContext) -> Forest:
        shape = self.train_events.shape
        is_plain = _is_plain(self.settings, shape)
        validation = context.validation() if self.validates_parts(self.settings, shape) else None
        self.uses_clock = validation is not None and validation.holdout.method == "time"
        self.leader, self.steepness = next(iter(self.parts)), 1.0
        if not (lessons := self._lessons(validation, context.seed)):
            return Forest.empty()
        self.leader = list(self._used)[lessons.best_signal(len(self._used))]
        if is_plain or lessons.n_users < _FEWEST_USERS:
            return Forest.empty()
        self.steepness = lessons.best_steepness(self._leaders_log_rank(lessons.signals.T))
        return self._grown(lessons, context.seed)

    def _lessons(self, validation: Validation | None, seed: int) -> Lessons | None:
        if validation is None:
            return None
        parts = {name: validation.fit(name) for name in self.parts}
        earlier = type(self)(self.settings, parts["popular"].train_events, parts, self.name)
        earlier.uses_clock = self.uses_clock
        earlier._describe_items()
        return lessons_from(validation, earlier, earlier.features, seed)

    def _describe_items(self) -> None:
        self.now = present_moment(self.train_events) if self.uses_clock else None
        self.of_items = item_signals(self.train_events, self.now)

    def _grown(self, lessons: Lessons, seed: int) -> Forest:
        lessons = lessons._replace(offsets=lessons.offsets - self.steepness * self._leaders_log_rank(lessons.signals.T))

        def grow(number: int) -> Forest:
            return as_forest(grown_booster(lessons.examples(number, _N_FORESTS), self.settings.trees, seed + number))

        return Forest.mean(in_parallel(grow, range(_N_FORESTS)), [1 / _N_FORESTS] * _N_FORESTS)

    def _leaders_log_rank(self, features: Floats32) -> Floats32:
        return cast(Floats32, np.log(features[len(self._used) + list(self._used).index(self.leader)] + 2))

    @property
    def _only_follows_its_leader(self) -> bool:
        """Not while it is learning, when it has no trees yet and needs every part's candidates."""
        return hasattr(self, "leaves") and not len(self.leaves)

    @property
    def _used(self) -> dict[str, Model[Any]]:
        """Unless every user is cut at one moment, what is popular by the clock would show the trees the future."""
        return {name: part for name, part in self.parts.items() if self.uses_clock or name != "trending"}

    @property
    def _forest(self) -> Forest:
        return Forest(self.tested, self.thresholds, self.leaves)


def _is_plain(settings: NextSettings, shape: Shape) -> bool:
    return not (shape.has_order or shape.repeats or settings.signals) and shape.n_items <= SHORTLIST


def _standings(candidates: Candidates, scores: Floats32) -> tuple[Floats32, Floats32]:
    """For each row of scores: the ranks among each user's candidates, and the gaps to their best."""
    ranks, gaps = np.empty((2, *scores.shape), np.float32)
    for row, own in enumerate(scores):
        standings(candidates.indptr, np.ascontiguousarray(own), ranks[row], gaps[row])
    return ranks, gaps
