"""A ranker from counts of what follows what."""

from functools import cached_property

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets, Rows
from recommender.kernels.fading import blend_lanes
from recommender.kernels.simd import LANES
from recommender.kernels.sorting import row_sums, transposed
from recommender.kernels.spreading import spread_to_candidates
from recommender.kernels.succession import AFTER, BEFORE, STRAIGHT_AFTER
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.pairings import Pairings
from recommender.models.profiles import ALL, BALANCED, DISLIKED, LAST, LONG, SHORT, profiles_of
from recommender.models.ranking.links import MOST_LINKS, reached, successions
from recommender.settings import ModelSettings

_TOGETHER = 0.25  # what events of one step count, each way
_LEAST_LIFT, _LEAST_COUNT = 1.5, 0.5
_SCORE, _FORWARD, _BACKWARD, _STRAIGHT = range(4)
_SIGNALS = (
    *((_SCORE, lane) for lane in (LAST, SHORT, LONG, ALL, DISLIKED)),
    *((_FORWARD, lane) for lane in (LAST, SHORT, ALL)),
    *((_BACKWARD, lane) for lane in (LAST, SHORT, ALL)),
    *((_STRAIGHT, lane) for lane in (LAST, SHORT)),
)


class FollowsSettings(ModelSettings):
    window: int = Field(10, ge=1, le=200, description="How many events apart two items may be, and still be linked.")
    decay: float = Field(0.8, ge=0.1, le=1, description="What each further step between them multiplies a link by.")
    neighbors: int = Field(500, ge=1, le=100_000, description="The most links that an item keeps.")


class Follows(Model[FollowsSettings]):
    """Σ_a w_a × log(1 + C_ab + C_ba ÷ 2) ÷ (n_a^¼ n_b^⅛), over the items a of the user's newest 200 events.

    C_ab adds decay^(d − 1) for each time that b came d steps, and at most `window` events, after a. Events of one step
    add ¼ each way, so with no order this counts what goes together. n is an item's number of events, and w is
    larger for newer events and negative for disliked ones. It predicts no rating.
    Memory: 20 bytes a link, and at most 20 million links.
    """

    name = "follows"
    Settings = FollowsSettings
    aversion_signal = 1 + _SIGNALS.index((_SCORE, DISLIKED))

    indptr: Offsets
    linked: Indices
    strengths: Floats32  # four for each link
    beyond_chance: Mask

    @classmethod
    def memory(cls, settings: FollowsSettings, shape: Shape) -> int:
        links = min(2 * settings.window * shape.n_events, settings.neighbors * shape.n_items, MOST_LINKS)
        return 80 * links + 24 * shape.n_events

    def fit(self, context: FitContext) -> None:
        settings, events, counts = self.settings, self.train_events, self.train_events.item_counts
        decays = np.append(_TOGETHER, settings.decay ** np.arange(settings.window))
        weights = np.sqrt(np.maximum(events.affinity(events.histories.order), 0))
        self.indptr, self.linked, sums = successions(events, weights, decays, settings.neighbors, rarity=0.25)
        both_ways = sums[:, AFTER] + sums[:, BEFORE]
        totals = row_sums(self.indptr, both_ways)
        by_chance = np.repeat(totals / max(totals.sum(), 1), np.diff(self.indptr)) * totals[self.linked]
        self.beyond_chance = both_ways >= _LEAST_LIFT * by_chance + _LEAST_COUNT
        own, other = np.repeat(counts, np.diff(self.indptr)).astype(np.float32), counts[self.linked].astype(np.float32)
        self.strengths = np.empty((len(sums), 4), np.float32)
        self.strengths[:, _SCORE] = np.log1p(sums[:, AFTER] + sums[:, BEFORE] / 2) / (own**0.25 * other**0.125)
        self.strengths[:, _FORWARD] = sums[:, AFTER] / np.sqrt(own * other)
        self.strengths[:, _BACKWARD] = sums[:, BEFORE] / np.sqrt(own * other)
        self.strengths[:, _STRAIGHT] = sums[:, STRAIGHT_AFTER] / (own + 5)

    def shortlist(self, users: Indices) -> Rows:
        return reached(profiles_of(self.history_events, users).blended(BALANCED), self._links, self.train.n_items)

    def signals(self, candidates: Candidates) -> Floats32:
        sums = np.zeros((len(candidates.items), self.strengths.shape[1], LANES), np.float32)
        profiles, links = profiles_of(self.history_events, candidates.users), (self.indptr, self.linked, self.strengths)
        spread_to_candidates(profiles, links, candidates[1:], sums)
        own = blend_lanes(sums.reshape(-1, sums.shape[1] * LANES), BALANCED)  # the score's lanes come first
        return np.array([own, *(sums[:, strength, lane] for strength, lane in _SIGNALS)])

    def influence(self, pairings: Pairings) -> Floats32:
        return pairings.weighted(BALANCED) * pairings.by_links(self.trained._incoming[0])

    def go_together(self, pairings: Pairings) -> Mask:
        return pairings.by_links(self.trained._incoming[1]) > 0

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    @cached_property
    def _links(self) -> Rows:
        return Rows(self.indptr, self.linked, np.ascontiguousarray(self.strengths[:, _SCORE]))

    @cached_property
    def _incoming(self) -> tuple[Rows, Rows]:
        """By the item that is linked to: the scores, and the same made negative where a link is not beyond chance."""
        items, links = np.arange(self.train.n_items, dtype=np.int32), self._links
        signed = links._replace(values=np.where(self.beyond_chance, links.values, -links.values))
        indptr, sources, values = transposed(signed, items, len(items))
        return Rows(indptr, sources, np.abs(values)), Rows(indptr, sources, values)
