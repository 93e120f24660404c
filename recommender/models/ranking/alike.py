"""Attributes as a signal: how like an item is to those in a user's history."""

import numpy as np
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.simd import LANES
from recommender.kernels.spreading import match_through_features
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.features import item_vectors
from recommender.models.ranking.links import reached
from recommender.models.ranking.profiles import DISLIKED, N_PROFILES, profiles_of
from recommender.settings import ModelSettings

_MOST_HOLDERS = 100
_BLEND = np.array([0.1, 0.5, 0.3, 0.1, -0.5], np.float32)  # of the profiles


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
        vectors, counts = item_vectors(self.train), self.train.item_counts
        self.indptr, self.features, self.amounts = _as_rows(vectors)
        most_taken = np.argsort(-counts, kind="stable").astype(np.int32)
        indptr, places, amounts = _as_rows(vectors[most_taken].T.tocsr().sorted_indices())
        kept = np.arange(len(places)) - np.repeat(indptr[:-1], np.diff(indptr)) < _MOST_HOLDERS
        self.holder_indptr, self.holders = np.append(0, kept.cumsum())[indptr], most_taken[places[kept]]
        self.holder_amounts = amounts[kept]

    def shortlist(self, users: Indices) -> Rows:
        tastes = reached(profiles_of(self.history_events, users).blended(_BLEND), self._vectors, self._n_features)
        return reached(tastes, Rows(self.holder_indptr, self.holders, self.holder_amounts), self.train.n_items)

    def signals(self, candidates: Candidates) -> Floats32:
        sums = np.zeros((len(candidates.items), LANES), np.float32)
        profiles = profiles_of(self.history_events, candidates.users)
        match_through_features(profiles, self._vectors, self._n_features, candidates[1:], sums)
        lanes = sums.T[:N_PROFILES]
        return np.vstack([(lanes * _BLEND[:, None]).sum(axis=0), lanes])

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    @property
    def _vectors(self) -> Rows:
        return Rows(self.indptr, self.features, self.amounts)

    @property
    def _n_features(self) -> int:
        return len(self.holder_indptr) - 1


def _as_rows(matrix: sparse.csr_array) -> Rows:
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))
