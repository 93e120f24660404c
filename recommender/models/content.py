"""Content-based filtering: what an item is, against what a user has liked."""

import logging
from functools import cached_property
from typing import cast

import numpy as np
from pydantic import Field
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows, Span
from recommender.kernels.ridge import fit_profiles, match_profiles
from recommender.kernels.sorting import group
from recommender.kernels.threads import over_rows
from recommender.models.base import FitContext, Predictor
from recommender.models.baselines.baseline import Baseline
from recommender.models.features import attribute_features, smooth_bins
from recommender.models.levels import Levels
from recommender.settings import ModelSettings

_PASSES = 15
_FAME_KNOTS, _FAME_FREEDOM = 5, 3.0


class ContentSettings(ModelSettings):
    penalty: float = Field(15.0, gt=0, description="Pull of each user's tastes for attributes toward zero.")
    item_penalty: float = Field(20.0, gt=0, description="The same for what attributes say of everyone's ratings.")


class Content(Predictor[ContentSettings]):
    """μ + b_u + b_i + t_u · x_i, where x_i are the item's attributes as features: categories, lists, numbers and words.

    The user's tastes t_u are a ridge regression of their own residuals on x. The bias b_i is pulled, not toward zero,
    but toward a ridge regression of all items' biases on x, so an item that nobody has rated has both terms. With no
    attributes this is the baseline, which is also what an unknown id gets. Memory: ratings + the items' features.
    """

    name = "content"
    reads_attributes = True
    Settings = ContentSettings
    item_bias: Floats
    coefficients: Floats32  # one for each rating of `history`, in units of the spread

    @classmethod
    def part_names(cls, settings: ContentSettings, shape: Shape) -> tuple[str, ...]:
        return ("baseline",)

    @classmethod
    def memory(cls, settings: ContentSettings, shape: Shape) -> int:
        return 24 * shape.n_events + 1_000 * shape.n_items

    def fit(self, context: FitContext) -> None:
        baseline, features = cast(Baseline, self.parts["baseline"]), self._matrix
        if not features.nnz:
            logging.getLogger("recommender").info("content has no item attributes to use (--items): it is the baseline")
        self.item_bias = baseline.item_bias + (self._from_attributes(baseline) if features.nnz else 0)
        self.fold_in()

    def fold_in(self) -> None:
        rows = self.history.by_user
        residuals = Rows(rows.indptr, rows.indices, self._levels().residuals(self.history, self.train.spread))
        self.coefficients = out = np.zeros(len(self.history), np.float32)
        features, penalty = self._features, self.settings.penalty
        over_rows(lambda a, b: fit_profiles(residuals, *features, penalty, _PASSES, a, b, out), rows.indptr)

    def predict(self, users: Indices, items: Indices) -> Floats:
        known = np.flatnonzero((users != UNKNOWN) & (items != UNKNOWN))
        indptr, order = group(users[known], self.history.n_users)
        asking = np.flatnonzero(np.diff(indptr)).astype(np.int32)
        predicted = self._levels().at(users, items)
        predicted[known[order]] += self._tastes(asking, indptr[asking], indptr[asking + 1], items[known[order]])
        return predicted

    def score(self, users: Indices, items: Span) -> Floats32:
        columns = np.arange(self.train.n_items, dtype=np.int32)[items]
        tastes = self._tastes(users, np.zeros(len(users), np.int64), np.full(len(users), len(columns)), columns)
        return (tastes.reshape(len(users), -1) + self._levels().at(users[:, None], columns)).astype(np.float32)

    def _from_attributes(self, baseline: Baseline) -> Floats:
        """A damped bias is a share of the item's own mean residual. This is the rest, as its attributes predict it."""
        from scipy.sparse.linalg import lsqr  # slow to import, and every run loads every model's settings

        counts, spread = self.train.item_counts, self.train.spread
        share = counts / np.maximum(counts + baseline.item_damping, 1)
        roots = np.sqrt(share)
        # Obscure items are rated differently. Left out, that would be blamed on whatever attributes they have.
        fame = smooth_bins(np.log1p(counts), np.linspace(0, np.log1p(counts.max()), _FAME_KNOTS))
        columns = sparse.hstack([self._matrix, fame * _FAME_FREEDOM], format="csr", dtype=np.float64)
        targets = baseline.item_bias / np.where(roots > 0, roots, 1) / spread
        weights = lsqr(sparse.diags_array(roots) @ columns, targets, np.sqrt(self.settings.item_penalty))[0]
        by_fame = fame @ weights[-_FAME_KNOTS:] * _FAME_FREEDOM
        by_fame[counts == 0] = np.average(by_fame, weights=counts)  # a new item is not yet known to be obscure
        rest: Floats = (1 - share) * (self._matrix @ weights[:-_FAME_KNOTS] + by_fame) * spread
        return rest

    def _tastes(self, users: Indices, starts: Offsets, stops: Offsets, items: Indices) -> Floats:
        coefficients = Rows(self.history.by_user.indptr, self.history.item_index, self.coefficients)
        features, before = self._features, np.append(0, np.cumsum(stops - starts))
        out = np.empty(before[-1])

        def match(a: int, b: int) -> None:
            match_profiles(coefficients, *features, users[a:b], (starts[a:b], stops[a:b], items), out[before[a] :])

        over_rows(match, before)
        out *= self.train.spread
        return out

    def _levels(self) -> Levels:
        return Levels(Levels.of_baseline(self.parts["baseline"]).user, np.append(self.item_bias, 0))

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        groups = attribute_features(self.train.catalogue, self.train.items)
        nothing = sparse.csr_array((self.train.n_items, 0), dtype=np.float32)
        return sparse.hstack([nothing, *(one.matrix for one in groups)], format="csr")

    @cached_property
    def _features(self) -> tuple[Rows, int]:
        matrix = self._matrix
        rows = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))
        return rows, matrix.shape[1]
