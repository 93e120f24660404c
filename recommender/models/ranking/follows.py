"""A ranker from counts of what follows what."""

from functools import cached_property

import numpy as np
from pydantic import Field

from recommender.dataset.events import Events, Shape
from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.simd import LANES
from recommender.kernels.sorting import group
from recommender.kernels.spreading import spread_to_candidates
from recommender.kernels.succession import AFTER, BEFORE, STRAIGHT_AFTER, count_successions
from recommender.kernels.threads import over_rows
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.ranking.links import reached
from recommender.models.ranking.profiles import ALL, DISLIKED, LAST, LONG, SHORT, profiles_of
from recommender.settings import ModelSettings

_TOGETHER = 0.25  # what events of one step count, each way
_MOST_LINKS = 20_000_000
_BLEND = np.array([0.1, 0.5, 0.3, 0.1, -0.5], np.float32)  # of the profiles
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

    @classmethod
    def memory(cls, settings: FollowsSettings, shape: Shape) -> int:
        links = min(2 * settings.window * shape.n_events, settings.neighbors * shape.n_items, _MOST_LINKS)
        return 80 * links + 24 * shape.n_events

    def fit(self, context: FitContext) -> None:
        settings, counts = self.settings, self.train_events.item_counts
        decays = np.append(_TOGETHER, settings.decay ** np.arange(settings.window))
        self.indptr, self.linked, sums = successions(self.train_events, decays, settings.neighbors)
        own, other = np.repeat(counts, np.diff(self.indptr)).astype(np.float32), counts[self.linked].astype(np.float32)
        self.strengths = np.empty((len(sums), 4), np.float32)
        self.strengths[:, _SCORE] = np.log1p(sums[:, AFTER] + sums[:, BEFORE] / 2) / (own**0.25 * other**0.125)
        self.strengths[:, _FORWARD] = sums[:, AFTER] / np.sqrt(own * other)
        self.strengths[:, _BACKWARD] = sums[:, BEFORE] / np.sqrt(own * other)
        self.strengths[:, _STRAIGHT] = sums[:, STRAIGHT_AFTER] / (own + 5)

    def shortlist(self, users: Indices) -> Rows:
        return reached(profiles_of(self.history_events, users).blended(_BLEND), self._links, self.train.n_items)

    def signals(self, candidates: Candidates) -> Floats32:
        sums = np.zeros((len(candidates.items), self.strengths.shape[1], LANES), np.float32)
        profiles, links = profiles_of(self.history_events, candidates.users), (self.indptr, self.linked, self.strengths)
        spread_to_candidates(profiles, links, candidates[1:], sums)
        own = (sums[:, _SCORE, : len(_BLEND)] * _BLEND).sum(axis=1)
        return np.array([own, *(sums[:, strength, lane] for strength, lane in _SIGNALS)])

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    @cached_property
    def _links(self) -> Rows:
        return Rows(self.indptr, self.linked, np.ascontiguousarray(self.strengths[:, _SCORE]))


def successions(events: Events, decays: np.ndarray, most: int) -> tuple[Offsets, Indices, Floats32]:
    """(indptr, neighbours, counts) of each item's `most` strongest links, or fewer where there would be too many."""
    _, items, steps, order = events.histories
    weights = np.sqrt(np.maximum(events.affinity(order), 0))
    places = group(items, events.n_items)
    possible = np.minimum(2 * (len(decays) - 1) * events.item_counts, events.n_items)
    while np.minimum(possible, most).sum() > _MOST_LINKS and most > 1:
        most = most * 3 // 4
    room = np.append(0, np.minimum(possible, most).cumsum())
    neighbors, sums, sizes = np.empty(room[-1], np.int32), np.empty((room[-1], 3), np.float32), np.zeros_like(possible)
    rarity = (np.maximum(events.item_counts, 1) ** -0.25).astype(np.float32)
    arguments = (events.user_index, items, steps, weights), places, decays.astype(np.float32), rarity
    over_rows(lambda a, b: count_successions(*arguments, a, b, (room, neighbors, sums, sizes)), places[0] * len(decays))
    indptr = np.append(0, sizes.cumsum())
    filled = np.arange(indptr[-1]) + np.repeat(room[:-1] - indptr[:-1], sizes)
    return indptr, neighbors[filled], sums[filled]
