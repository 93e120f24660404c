"""Attributes as a signal: how like an item is to those in a user's history."""

import numpy as np

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.fading import blend_lanes
from recommender.kernels.lookups import sparse_products
from recommender.kernels.simd import LANES
from recommender.kernels.spreading import match_through_features
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.features import item_vectors
from recommender.models.pairings import Pairings
from recommender.models.profiles import BALANCED, DISLIKED, N_PROFILES, profiles_of
from recommender.models.ranking.links import as_rows, most_taken_holders, reached
from recommender.settings import ModelSettings


class Alike(Model[ModelSettings]):
    """The cosine of an item's attributes with the user's profiles.

    It offers only the 100 most taken items that have each attribute, so its cost does not grow with the catalogue,
    and an item with no events is reached through what is rare about it, such as its author.
    """

    name = "alike"
    aversion_signal = 1 + DISLIKED

    indptr: Offsets
    features: Indices
    amounts: Floats32
    holder_indptr: Offsets
    holders: Indices
    holder_amounts: Floats32

    @classmethod
    def memory(cls, settings: ModelSettings, shape: Shape) -> int:
        return 1_000 * shape.n_items

    def fit(self, context: FitContext) -> None:
        vectors = item_vectors(self.train)
        self.indptr, self.features, self.amounts = as_rows(vectors)
        self.holder_indptr, self.holders, self.holder_amounts = most_taken_holders(vectors, self.train.item_counts)

    def shortlist(self, users: Indices) -> Rows:
        tastes = reached(profiles_of(self.history_events, users).blended(BALANCED), self._vectors, self._n_features)
        return reached(tastes, Rows(self.holder_indptr, self.holders, self.holder_amounts), self.train.n_items)

    def signals(self, candidates: Candidates) -> Floats32:
        sums = np.zeros((len(candidates.items), LANES), np.float32)
        profiles = profiles_of(self.history_events, candidates.users)
        match_through_features(profiles, self._vectors, self._n_features, candidates[1:], sums)
        lanes = sums.T[:N_PROFILES]
        return np.vstack([blend_lanes(sums, BALANCED), lanes])

    def influence(self, pairings: Pairings) -> Floats32:
        alike = sparse_products(self._vectors, self._n_features, pairings.sources, pairings.targets)
        return pairings.weighted(BALANCED) * alike * alike

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    @property
    def _vectors(self) -> Rows:
        return Rows(self.indptr, self.features, self.amounts)

    @property
    def _n_features(self) -> int:
        return len(self.holder_indptr) - 1
