"""User-based and item-based nearest neighbours."""

from functools import cached_property
from typing import Literal, cast

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.dataset.ids import UNKNOWN
from recommender.kernels import similarity as kinds
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Rows
from recommender.kernels.similarity import Measure
from recommender.kernels.sorting import row_sums
from recommender.models.base import Neighbors, Working
from recommender.models.levels import Levels, means, power_of_two_unit
from recommender.models.neighbors.comparison import ALL, Comparison
from recommender.models.neighbors.neighborhood import Neighborhood, Voting, arranged
from recommender.models.pairings import Pairings
from recommender.settings import ModelSettings

Similarity = Literal[
    "pearson_baseline", "pearson", "cosine", "centered_cosine", "adjusted_cosine", "co_rated_cosine", "msd", "jaccard"
]
_KINDS = {
    "pearson_baseline": kinds.CO_RATED_COSINE,
    "pearson": kinds.PEARSON,
    "cosine": kinds.COSINE,
    "centered_cosine": kinds.COSINE,
    "adjusted_cosine": kinds.COSINE,
    "co_rated_cosine": kinds.CO_RATED_COSINE,
    "msd": kinds.MSD,
    "jaccard": kinds.JACCARD,
}
_BASELINE_SHRINKAGE = 100.0
_REASON_NEIGHBORS = 100


class KNNSettings(ModelSettings):
    neighbors: int = Field(40, ge=1, le=ALL, description="The most neighbours that a prediction averages.")
    similarity: Similarity = Field("pearson_baseline", description="How alike two users, or two items, are.")
    centering: Literal["baseline", "mean", "zscore", "none"] = Field(
        "baseline", description="What is taken from the neighbours' ratings before they are averaged."
    )
    min_overlap: int = Field(1, ge=1, le=ALL, description="The fewest ratings in common that make a neighbour.")
    shrinkage: float | None = Field(
        None, ge=0, description="Weakens a similarity with few ratings in common. 100 for pearson_baseline, else 0."
    )
    damping: float = Field(0.3, ge=0, description="Added to the sum of the weights. 0 gives the textbook average.")


class _KNN(Neighborhood[KNNSettings]):
    Settings = KNNSettings
    has_tables = True

    @classmethod
    def part_names(cls, settings: KNNSettings, shape: Shape) -> tuple[str, ...]:
        return ("baseline",) if settings.centering == "baseline" or settings.similarity == "pearson_baseline" else ()

    def neighbors(self, side: str, n: int) -> Neighbors | None:
        if side != self.rows_are or (side == "users" and self.trained is not self):
            return None  # a fold-in's users are its newcomers, whom this table would not hold
        return self.trained._comparison.strongest(n)

    def similarities(self, item: int) -> Floats | None:
        return self.trained._comparison.matrix(np.array([item], np.int32))[0] if self.rows_are == "items" else None

    @property
    def similarity_is_correlation(self) -> bool:
        return self.settings.similarity in ("pearson_baseline", "pearson", "centered_cosine", "adjusted_cosine")

    def working(self, user: int, item: int) -> Working | None:
        if UNKNOWN in (user, item):
            return None
        row, column = self._rows_first(user, item)
        voters, voting = self._voters, self.voting()
        span = slice(voters.indptr[column], voters.indptr[column + 1])
        similarities = np.nan_to_num(self._comparison.matrix(np.array([row], np.int32))[0][voters.indices[span]])
        chosen = np.argsort(-similarities.astype(np.float32), kind="stable")[: voting.k]
        chosen = chosen[similarities[chosen] > 0]
        rated = self.history.by_user if self.rows_are == "items" else self.train.by_item
        pair = np.array([user], np.int32), np.array([item], np.int32)
        center, unit = (float(self.estimate(*pair, np.array([vote]))[0]) for vote in (0.0, 1.0))
        shares = similarities[chosen] / (similarities[chosen].sum() + voting.damping)
        weights = shares * voters.values[span][chosen] * (unit - center)
        return Working(
            center,
            self.rows_are,
            voters.indices[span][chosen],
            rated.values[span][chosen],
            similarities[chosen],
            weights,
        )

    def influence(self, pairings: Pairings) -> Floats32 | None:
        """Each item's vote, if it is among the listed one's nearest."""
        if self.rows_are == "users":
            return None
        votes = np.nan_to_num(pairings.values_in(self._voters)).astype(np.float32)
        return cast(Floats32, pairings.of_entries(votes) * pairings.by_links(self.trained._nearest))

    @cached_property
    def _nearest(self) -> Rows:
        neighbors, similarity, _ = self._comparison.strongest(_REASON_NEIGHBORS)
        is_found = neighbors != UNKNOWN
        return Rows(np.append(0, is_found.sum(axis=1).cumsum()), neighbors[is_found], similarity[is_found])

    def comparison(self) -> Comparison:
        settings, trained = self.settings, self.trained
        shrinkage = settings.shrinkage
        if shrinkage is None:
            shrinkage = _BASELINE_SHRINKAGE if settings.similarity == "pearson_baseline" else 0.0
        # One shared rating gives no correlation, and shrinks any similarity to nothing.
        overlap = max(settings.min_overlap, 2 if shrinkage or settings.similarity.startswith("pearson") else 1)
        measure = Measure(_KINDS[settings.similarity], power_of_two_unit(self.train), overlap, shrinkage)
        columns = arranged(self.train, trained._compared, self.columns_are)
        return Comparison(measure, *self._own_rows, columns, trained._own_rows[1], trained is self)

    def voting(self) -> Voting:
        return Voting(self.settings.neighbors, self.settings.damping, with_gaps=False)

    def votes(self) -> Floats32:
        centering = self.settings.centering
        if centering == "baseline" and self.settings.similarity == "pearson_baseline":
            return self._compared
        residuals = self._centers.residuals(self.history, power_of_two_unit(self.train))
        if centering == "zscore":
            residuals /= self._spreads[self._rows_first(self.history.user_index, self.history.item_index)[0]]
        return residuals

    def estimate(self, users: Indices, items: Indices, averages: Array) -> Array:
        centering = self.settings.centering
        offsets = np.where(np.isnan(averages), 0, averages) * np.float64(power_of_two_unit(self.train))
        if centering == "zscore":
            offsets *= self._spreads[self._rows_first(users, items)[0]]
        offsets += self._centers.at(users, items)
        return offsets if centering == "baseline" else self.mean_where_cold(users, items, offsets)

    @cached_property
    def _centers(self) -> Levels:
        if self.settings.centering == "baseline":
            return Levels.of_baseline(self.parts["baseline"])
        if self.settings.centering == "none":
            return Levels.constant(self.train.mean, self.history)
        return Levels.of_means(self.rows_are, self)

    @cached_property
    def _spreads(self) -> Floats:
        """Each row's standard deviation as a multiple of everyone's, which stands in where a row has none."""
        if self.trained is not self and self.rows_are == "items":
            return self.trained._spreads
        squares = np.square(self._centers.residuals(self.history, self.train.spread), dtype=np.float64)
        variances = means(self.matrices(self.history)[0], squares, 0.0)
        return np.sqrt(np.where(variances > 0, variances, 1))

    @cached_property
    def _compared(self) -> Floats32:
        """What each rating of `history` counts as in the similarity."""
        unit = power_of_two_unit(self.train)
        match self.settings.similarity:
            case "pearson_baseline":
                levels = Levels.of_baseline(self.parts["baseline"])
            case "centered_cosine":
                levels = Levels.of_means(self.rows_are, self)
            case "adjusted_cosine":
                levels = Levels.of_means(self.columns_are, self)
            # These two do not change under such a shift, and their sums lose fewer digits.
            case "pearson":
                levels = Levels.of_means(self.rows_are, self).rounded(unit)
            case "msd":
                levels = Levels.constant(self.train.mean, self.history).rounded(unit)
            case _:
                return np.multiply(self.history.values, 1 / unit, out=np.empty(len(self.history), np.float32))
        return levels.residuals(self.history, unit)

    @cached_property
    def _own_rows(self) -> tuple[Rows, Floats]:
        rows = arranged(self.history, self._compared, self.rows_are)
        if _KINDS[self.settings.similarity] != kinds.COSINE:
            return rows, np.diff(rows.indptr).astype(np.float64)
        lengths = np.sqrt(row_sums(rows.indptr, rows.values, around=np.zeros(len(rows.indptr) - 1)))
        return rows, 1 / np.where(lengths > 0, lengths, np.nan)


class ItemKNN(_KNN):
    """The user's own ratings of the items most like this one (Sarwar et al. 2001; Koren 2010):

        c_ui + Σ s_ij (r_uj − c_uj) ÷ (Σ s_ij + damping),

    over the `neighbors` items j ≠ i that u rated with the highest positive similarity s_ij. The centre c is the
    baseline by default, and is all that an unknown id gets. Similarities are computed a row at a time and never
    stored. Memory: ratings. Time: the sum over users of their number of ratings, squared.
    """

    name = "item_knn"
    rows_are = "items"
    compares_items = True


class UserKNN(_KNN):
    """The ratings that the users most like this one gave the item (Resnick et al. 1994; Koren 2010):

        c_ui + Σ s_uv (r_vi − c_vi) ÷ (Σ s_uv + damping),

    over the `neighbors` users v ≠ u who rated i with the highest positive similarity s_uv. The centre c is the
    baseline by default, and is all that an unknown id gets. Similarities are computed a row at a time and never
    stored. Memory: ratings. Time: the sum over items of their number of ratings, squared.
    """

    name = "user_knn"
    rows_are = "users"
