"""The comparison that holds a suspect run back."""

import math

from pydantic import Field

from recommender.settings import ModelSettings
from recommender.warehouse.history import Attempt, Figures


class GateSettings(ModelSettings):
    """When a run is held back, for differing from the current one."""

    min_ratings: int = Field(
        default=1000, ge=0, description="Compare only with a current run of at least this many ratings."
    )
    max_ratings_drop: float = Field(default=0.2, ge=0, le=1, description="The share of the ratings that may disappear.")
    max_mean_shift: float = Field(
        default=0.25, ge=0, description="How far the mean rating may move, in standard deviations."
    )
    max_scale_shift: float = Field(
        default=0.2, ge=0, description="How far either end of the scale may move, as a share of it."
    )
    max_gain_drop: float = Field(default=0.25, ge=0, description="The share of the gain over `mean` that may be lost.")
    gain_errors: float = Field(
        default=4.0, ge=0, description="A loss of gain within this many standard errors is noise."
    )


def objections(new: Attempt, current: Attempt | None, settings: GateSettings) -> list[str]:
    """Why `new` should not replace `current`: nothing, if it may or if the two cannot be compared."""
    if current is None or set(current.source_arguments) != set(new.source_arguments):
        return []
    if new.figures is None or current.figures is None or current.figures.n_ratings < settings.min_ratings:
        return []
    comparisons = (_fewer_ratings, _moved_mean, _moved_scale, _lost_gain)
    return [reason for compare in comparisons if (reason := compare(current.figures, new.figures, settings))]


def _fewer_ratings(old: Figures, new: Figures, settings: GateSettings) -> str | None:
    drop = (old.n_ratings - new.n_ratings) / old.n_ratings
    if drop <= settings.max_ratings_drop:
        return None
    return (
        f"The ratings fell by {drop:.0%}, from {old.n_ratings:,} to {new.n_ratings:,} "
        f"(gate.max_ratings_drop is {settings.max_ratings_drop:g})."
    )


def _moved_mean(old: Figures, new: Figures, settings: GateSettings) -> str | None:
    allowed = settings.max_mean_shift * old.rating_spread
    if math.isclose(new.mean_rating, old.mean_rating, abs_tol=allowed):
        return None
    return (
        f"The mean rating moved from {old.mean_rating:.4g} to {new.mean_rating:.4g} "
        f"(gate.max_mean_shift allows {allowed:.2g})."
    )


def _moved_scale(old: Figures, new: Figures, settings: GateSettings) -> str | None:
    shift = max(abs(new.lowest_rating - old.lowest_rating), abs(new.highest_rating - old.highest_rating))
    allowed = settings.max_scale_shift * (old.highest_rating - old.lowest_rating)
    if shift <= allowed:
        return None
    return (
        f"The scale was {old.lowest_rating:g} to {old.highest_rating:g} and is now {new.lowest_rating:g} to "
        f"{new.highest_rating:g} (gate.max_scale_shift allows either end to move by {allowed:.2g})."
    )


def _lost_gain(old: Figures, new: Figures, settings: GateSettings) -> str | None:
    if old.gain is None or new.gain is None:
        return None
    noise = settings.gain_errors * math.hypot(old.gain_error or 0.0, new.gain_error or 0.0)
    # With millions of ratings every wobble is beyond noise, so the loss must also be large.
    if old.gain - new.gain <= max(noise, settings.max_gain_drop * old.gain):
        return None
    return (
        f"The gain over `mean` fell from {old.gain:.1%} ({old.predictor}) to {new.gain:.1%} ({new.predictor}), "
        f"far beyond noise (gate.max_gain_drop is {settings.max_gain_drop:g})."
    )
