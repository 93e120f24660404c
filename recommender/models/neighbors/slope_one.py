"""Slope One: predictions from the average gaps between items' ratings."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Array, Floats32, Indices
from recommender.kernels.similarity import SLOPE, WEIGHTED_SLOPE, Measure
from recommender.models.levels import Levels, power_of_two_unit
from recommender.models.neighbors.comparison import ALL, Comparison
from recommender.models.neighbors.neighborhood import Neighborhood, Voting, arranged
from recommender.settings import ModelSettings


class SlopeOneSettings(ModelSettings):
    form: Literal["weighted", "unweighted", "user_mean"] = Field(
        "weighted", description="Weigh each gap by its raters; or not; or add the mean gap to the user's mean."
    )
    damping: float = Field(
        40.0, ge=0, description="Pulls a prediction from few ratings toward the baseline. 0 gives the textbook's."
    )


class SlopeOne(Neighborhood[SlopeOneSettings]):
    """Σ n_ij (r_uj + d_ij) ÷ Σ n_ij over the items j ≠ i that u rated (Lemire and Maclachlan 2005),

    where d_ij is the mean of r_vi − r_vj over the n_ij users who rated both. With a `damping`, the prediction keeps
    only the share n ÷ (n + damping) of its distance from the baseline, n being the fewer of the user's and the item's
    ratings, so an unknown id gets the baseline. Gaps are computed a row at a time and never stored.
    Memory: ratings. Time: the sum over users of their number of ratings, squared.
    """

    name = "slope_one"
    Settings = SlopeOneSettings
    rows_are = "items"

    @classmethod
    def part_names(cls, settings: SlopeOneSettings, shape: Shape) -> tuple[str, ...]:
        return ("baseline",) if settings.damping else ()

    def comparison(self) -> Comparison:
        train, unit = self.train, power_of_two_unit(self.train)
        values = Levels.constant(train.mean, train).rounded(unit).residuals(train, unit)
        measure = Measure(WEIGHTED_SLOPE if self.settings.form == "weighted" else SLOPE, 1.0, 1, 0.0)
        sizes = np.zeros(train.n_items)
        by_item, by_user = arranged(train, values, "items"), arranged(train, values, "users")
        return Comparison(measure, by_item, sizes, by_user, sizes, True)

    def voting(self) -> Voting:
        return Voting(ALL, 0.0, with_gaps=True)

    def votes(self) -> Floats32:
        if self.settings.form == "user_mean":
            return np.zeros(len(self.history), np.float32)
        return self._user_means.residuals(self.history, power_of_two_unit(self.train))

    def estimate(self, users: Indices, items: Indices, averages: Array) -> Array:
        voted = ~np.isnan(averages)
        offsets = np.where(voted, averages, 0) * np.float64(power_of_two_unit(self.train))
        textbook = self._user_means.user[users] + offsets
        if not self.settings.damping:
            return self.mean_where_cold(users, items, textbook)
        baseline = self._baseline.at(users, items)
        n = np.minimum(self._counts[0][users], self._counts[1][items]) * voted
        damped: Array = baseline + n / (n + self.settings.damping) * (textbook - baseline)
        return damped

    @cached_property
    def _user_means(self) -> Levels:
        return Levels.of_means("users", self)

    @cached_property
    def _baseline(self) -> Levels:
        return Levels.of_baseline(self.parts["baseline"])
