"""Co-clustering: groups of users, groups of items, and an offset for each pair of groups."""

import numpy as np
from pydantic import Field
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Array, Floats
from recommender.models.additive import AdditiveModel
from recommender.models.base import FitContext
from recommender.models.levels import Levels
from recommender.settings import ModelSettings

_NOISE = 0.7  # the share of the ratings' variance that is taken to be noise
_PATTERNS, _POWER_STEPS = 4, 8
_IMAGINARY_RATINGS = 10  # for each pair of groups


class CoClusterSettings(ModelSettings):
    user_clusters: int = Field(5, ge=1, le=1_000, description="How many groups of users.")
    item_clusters: int = Field(5, ge=1, le=1_000, description="How many groups of items.")
    epochs: int = Field(20, ge=1, le=10_000, description="Rounds of regrouping all users and all items.")
    plain: bool = Field(False, description="The textbook form: one group each, and plain means of ratings.")


class CoCluster(AdditiveModel[CoClusterSettings]):
    """b_ui + Σ m_ug m_ih O_gh: the baseline, plus the mean residual O of user group g on item group h.

    Users and items are regrouped in turn. A membership m is in proportion to exp(−squared error ÷ 1.4 σ²), σ being the
    ratings' spread, so someone with few ratings belongs a little to every group. `plain` is George and Merugu (2005):
    each is in its one best group, and in plain means A of ratings a prediction is A_gh + (A_u − A_g) + (A_i − A_h).
    An unknown id has no bias and no offset. The published factors are a user's offsets and an item's memberships.
    Memory: ratings + (users + items) × groups.
    """

    name = "co_cluster"
    Settings = CoClusterSettings
    offsets: Floats  # in units of the spread

    @classmethod
    def part_names(cls, settings: CoClusterSettings, shape: Shape) -> tuple[str, ...]:
        return () if settings.plain else ("baseline",)

    @classmethod
    def memory(cls, settings: CoClusterSettings, shape: Shape) -> int:
        groups = max(settings.user_clusters, settings.item_clusters)
        return 32 * shape.n_events + 48 * (shape.n_users + shape.n_items) * groups

    def fit(self, context: FitContext) -> None:
        train, settings = self.train, self.settings
        self.mean = train.mean
        residuals, rated = self._matrices()
        averaged = _matrix(train, (train.values - self.mean) / train.spread) if settings.plain else residuals
        users, items = _first_groups(residuals, settings.user_clusters, settings.item_clusters, context.seed)
        self._fit_offsets(users.T @ (averaged @ items), users.T @ (rated @ items))
        for epoch in range(settings.epochs):
            users = _memberships(residuals @ items, rated @ items, self.offsets, settings.plain)
            counts = rated.T @ users
            items = _memberships(residuals.T @ users, counts, self.offsets.T, settings.plain)
            self._fit_offsets((averaged.T @ users).T @ items, counts.T @ items)
            context.progress((epoch + 1) / settings.epochs)
        self.set_items(self._levels().item[:-1], items.astype(np.float32))
        self.fold_in()

    def fold_in(self) -> None:
        residuals, rated = self._matrices()
        users = _memberships(
            residuals @ self.item_factors, rated @ self.item_factors, self.offsets, self.settings.plain
        )
        self.set_users(
            self._levels().user[:-1] - self.mean, (users @ self.offsets * self.train.spread).astype(np.float32)
        )

    def _levels(self) -> Levels:
        if self.settings.plain:
            return Levels(Levels.of_means("users", self).user, Levels.of_means("items", self).item - self.mean)
        return Levels.of_baseline(self.parts["baseline"])

    def _matrices(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The residuals, and a one for each rating."""
        history = self.history
        residuals = self._levels().residuals(history, self.train.spread)
        return _matrix(history, residuals), history.by_user.pattern(history.n_items).astype(np.float64)

    def _fit_offsets(self, totals: Floats, counts: Floats) -> None:
        if self.settings.plain:  # a pair of groups with no rating has the overall mean
            of_users, of_items = (totals.sum(axis) / np.maximum(counts.sum(axis), 1) for axis in (1, 0))
            self.offsets = totals / np.maximum(counts, 1) - of_users[:, None] - of_items
        else:
            self.offsets = totals / (counts + _IMAGINARY_RATINGS)


def _memberships(totals: Floats, counts: Floats, offsets: Floats, hard: bool) -> Floats:
    """From each row's residuals, summed and counted by group of the other side. A row with none is in no group."""
    errors = counts @ np.square(offsets).T - 2 * totals @ offsets.T
    if hard:
        shares = np.eye(len(offsets))[errors.argmin(axis=1)]
    else:
        shares = np.exp((errors.min(axis=1, keepdims=True) - errors) / (2 * _NOISE))
    weights: Floats = shares * counts.any(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    return weights


def _first_groups(residuals: sparse.csr_array, n_user_groups: int, n_item_groups: int, seed: int) -> list[Floats]:
    """Groups by direction in the residuals' strongest patterns. Random ones would all look alike, and stay so."""
    random = np.random.default_rng(seed)
    items = random.standard_normal((residuals.shape[1], min(n_user_groups, n_item_groups, _PATTERNS)))
    for _ in range(_POWER_STEPS):
        users = residuals @ np.linalg.qr(items)[0]
        items = residuals.T @ users
    directions = [random.standard_normal((items.shape[1], n)) for n in (n_user_groups, n_item_groups)]
    return [
        np.eye(toward.shape[1])[(side @ (toward / np.linalg.norm(toward, axis=0))).argmax(axis=1)]
        for side, toward in zip((users, items), directions, strict=True)
    ]


def _matrix(ratings: Ratings, per_rating: Array) -> sparse.csr_array:
    cells = per_rating, ratings.item_index, ratings.by_user.indptr.astype(np.int32)
    return sparse.csr_array(cells, shape=(ratings.n_users, ratings.n_items), dtype=np.float64)
