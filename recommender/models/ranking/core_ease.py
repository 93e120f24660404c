"""EASE as a signal: quick, among the most taken items, and weighted toward the newest of a history."""

from functools import cached_property
from typing import cast

import numpy as np
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats32, Indices, Rows
from recommender.kernels.fading import blend_lanes
from recommender.kernels.linear import invert_in_place
from recommender.kernels.simd import LANES
from recommender.kernels.spreading import gather_for_candidates
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.pairings import Pairings
from recommender.models.profiles import DISLIKED, N_PROFILES, Profiles, profiles_of
from recommender.models.ranking.ease import core_counts, places_in, within_core
from recommender.settings import ModelSettings

_MOST_ITEMS = 4_000
_BLEND = np.array([0, 0.3, 0.5, 0.2, -0.5], np.float32)  # of the profiles


class CoreEase(Model[ModelSettings]):
    """`ease`'s matrix B for the 4,000 most taken items, with a penalty of √pairs, times the user's profiles."""

    name = "core_ease"
    aversion_signal = 1 + DISLIKED

    core: Indices
    links: Floats32

    @classmethod
    def memory(cls, settings: ModelSettings, shape: Shape) -> int:
        return 3 * 4 * min(shape.n_items, _MOST_ITEMS) ** 2 + 40 * shape.n_events

    def fit(self, context: FitContext) -> None:
        train, counts = self.train, self.train.item_counts
        most_taken = np.argsort(-counts, kind="stable")[:_MOST_ITEMS]
        self.core = np.sort(most_taken[counts[most_taken] >= min(2, counts.max())]).astype(np.int32)
        self.links = core_counts(within_core(train.by_user, self._place_of), len(self.core))
        diagonal = np.diag_indices(len(self.core))
        self.links[diagonal] += len(train) ** 0.5
        invert_in_place(self.links)
        self.links /= -self.links[diagonal]
        self.links[diagonal] = 0

    def shortlist(self, users: Indices) -> Rows:
        indptr, places, weights = self._profiles(users).blended(_BLEND)
        cells = weights * (places != UNKNOWN), np.maximum(places, 0), indptr
        profiles = sparse.csr_array(cells, shape=(len(users), len(self.core)))
        profiles.eliminate_zeros()
        scores = (profiles @ self.links).ravel()
        return Rows(np.arange(len(users) + 1) * len(self.core), np.tile(self.core, len(users)), scores)

    def signals(self, candidates: Candidates) -> Floats32:
        sums = np.zeros((len(candidates.items), LANES), np.float32)
        columns = candidates.indptr, self._place_of[candidates.items]
        gather_for_candidates(self._profiles(candidates.users), self.links, columns, sums)
        lanes = sums.T[:N_PROFILES]
        return np.vstack([blend_lanes(sums, _BLEND), lanes])

    def influence(self, pairings: Pairings) -> Floats32:
        return cast(Floats32, pairings.weighted(_BLEND) * pairings.by_matrix(self.links.T, self._place_of))

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    def _profiles(self, users: Indices) -> Profiles:
        profiles = profiles_of(self.history_events, users)
        return profiles._replace(items=self._place_of[profiles.items])

    @cached_property
    def _place_of(self) -> Indices:
        return places_in(self.core, self.train.n_items)
