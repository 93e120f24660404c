"""The gate's limits, and each way in which a run can be worse than an earlier one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from recommender.settings import ModelSettings
from recommender.warehouse.history import Figures
from recommender.warehouse.measuring import Kept

# With no times, a rolling window cannot be told from a loss.
SWAPPED = "The user and item columns seem swapped: the earlier pairs are still there, but reversed."
UNTIMED_PAIRS_DROP = 0.5
# The standard deviation of users' NDCG, as a share of the most that values from 0 to 1 with that mean can have.
NDCG_SPREAD = 0.7
TREND_LIFT = 1.25  # of the best yardstick's NDCG


class GateSettings(ModelSettings):
    """When a run is held back, for differing from the current one or from those of the past week."""

    min_ratings: int = Field(default=1000, ge=0, description="Compare only with runs of at least this many ratings.")
    max_ratings_drop: float = Field(
        default=0.2, ge=0, le=1, description="The share of the ratings or events that may disappear."
    )
    max_users_drop: float | None = Field(
        default=None, ge=0, le=1, description="The share of the users that may disappear. Default: max_ratings_drop."
    )
    max_items_drop: float | None = Field(
        default=None, ge=0, le=1, description="The share of the items that may disappear. Default: max_ratings_drop."
    )
    max_length_drop: float = Field(
        default=0.2, ge=0, le=1, description="The share of their length that lists may lose."
    )
    max_variety_drop: float = Field(
        default=0.5, ge=0, le=1, description="The share of the distinct items in all lists that may be lost."
    )
    max_mean_shift: float = Field(
        default=0.25, ge=0, description="How far the mean rating may move, in standard deviations."
    )
    max_scale_shift: float = Field(
        default=0.2, ge=0, description="How far either end of the scale may move, as a share of it."
    )
    max_gain_drop: float = Field(
        default=0.25, ge=0, description="The share of the gain over `mean`, or of the lists' NDCG, that may be lost."
    )
    gain_errors: float = Field(
        default=4.0, ge=0, description="A loss of gain or NDCG within this many standard errors is noise."
    )

    def limit(self, name: str) -> tuple[float, str]:
        """A limit, and the words that name it."""
        value = self.max_ratings_drop if getattr(self, name) is None else getattr(self, name)
        return value, f"(gate.{name} is {value:g})."


def smaller_data(old: Figures, new: Figures, settings: GateSettings) -> list[str]:
    rows = "ratings" if new.n_rated == new.n_ratings else "events"
    users = _fall("users", old.n_active_users, new.n_active_users, settings, "max_users_drop")
    return [
        *_fall(rows, old.n_ratings, new.n_ratings, settings, "max_ratings_drop"),
        *(users or _fall("users", old.n_users, new.n_users, settings, "max_users_drop")),
    ]


def worse_results(old: Figures, new: Figures, settings: GateSettings) -> list[str]:
    comparisons = (_fewer_offered, _shorter_lists, _less_variety, _worse_lists, _other_ratings, _lost_gain)
    return [reason for compare in comparisons for reason in compare(old, new, settings)]


def lost_rows(kept: Kept, settings: GateSettings, has_times: bool) -> list[str]:
    """The plainest account of what is missing, if too much is."""
    if kept.is_swapped and kept.pairs < 1 - settings.max_ratings_drop:
        return [SWAPPED]
    for what, share, name in (
        ("users", kept.users, "max_users_drop"),
        ("items", kept.items, "max_items_drop"),
        ("user-item pairs", kept.pairs, "max_ratings_drop"),
    ):
        limit, named = settings.limit(name)
        if name == "max_ratings_drop" and not has_times:
            limit = max(limit, UNTIMED_PAIRS_DROP)
        if round(1 - share, 9) > limit:
            return [f"Of the earlier {what}, {1 - share:.0%} are missing or have other ids {named}"]
    limit, named = settings.limit("max_ratings_drop")
    if kept.shuffled and 1 - kept.same > limit:
        return [f"The {kept.shuffled}s' ids seem shuffled: {1 - kept.same:.0%} of the earlier rows have moved {named}"]
    return []


def has_rolled_on(old: Figures, new: Figures) -> bool:
    """Whether the data is a window of about the same length, which has moved forward."""
    if old.first_time is None or old.last_time is None or new.first_time is None or new.last_time is None:
        return False
    span = old.last_time - old.first_time
    return new.first_time - old.first_time > 0.02 * span and new.last_time - new.first_time > 0.9 * span


def _fall(what: str, old: int | None, new: int | None, settings: GateSettings, name: str) -> list[str]:
    limit, named = settings.limit(name)
    if not old or new is None or (drop := (old - new) / old) <= limit:
        return []
    return [f"The {what} fell by {drop:.0%}, from {old:,} to {new:,} {named}"]


def _ratio(old: float | None, new: float | None) -> float:
    """What is left of `old`, as a share of at most 1."""
    return min(1.0, new / old) if old and new is not None else 1.0


def _fewer_offered(old: Figures, new: Figures, settings: GateSettings) -> list[str]:
    """Not where the data itself has fewer items, as a window may, nor where the operator changed --where."""
    left = _ratio(old.n_offered_items, new.n_offered_items) / _ratio(old.n_active_items, new.n_active_items)
    if old.where != new.where or 1 - left <= settings.limit("max_items_drop")[0]:
        return []
    return _fall("items that lists may draw on", old.n_offered_items, new.n_offered_items, settings, "max_items_drop")


def _shorter_lists(old: Figures, new: Figures, settings: GateSettings) -> Iterator[str]:
    if old.list_length and new.list_length is not None and new.top:
        limit, named = settings.limit("max_length_drop")
        if new.list_length < (1 - limit) * min(old.list_length, new.top):
            yield f"The lists hold {new.list_length:.1f} items on average, and held {old.list_length:.1f} {named}"


def _less_variety(old: Figures, new: Figures, settings: GateSettings) -> list[str]:
    """Lists may converge on what is trending, so long as they score no worse for it."""
    if quality := _quality(old, new):
        is_suspect = quality.shortfall > _ndcg_error(old, new)
    else:
        is_suspect = old.ranker == new.ranker and old.repeats == new.repeats
    # Fewer users, fewer items and shorter lists are judged by their own limits.
    expected = math.prod(
        _ratio(getattr(old, name), getattr(new, name)) for name in ("n_users", "n_offered_items", "top")
    )
    left = _ratio(old.n_items_in_lists, new.n_items_in_lists)
    if not is_suspect or left >= expected * (1 - settings.max_variety_drop):
        return []
    return _fall("distinct items in lists", old.n_items_in_lists, new.n_items_in_lists, settings, "max_variety_drop")


def _worse_lists(old: Figures, new: Figures, settings: GateSettings) -> Iterator[str]:
    if (quality := _quality(old, new)) is None:
        return
    if quality.shortfall > max(settings.gain_errors * _ndcg_error(old, new), settings.max_gain_drop * quality.expected):
        yield (
            f"The lists' NDCG fell from {old.ndcg:.3f} ({old.ranker}) to {new.ndcg:.3f} ({new.ranker}), while the best "
            f"yardstick's went from {quality.yardstick_was:.3f} to {quality.yardstick_now:.3f} "
            f"{settings.limit('max_gain_drop')[1]}"
        )


class _Quality(NamedTuple):
    expected: float  # of the new lists' NDCG
    shortfall: float
    yardstick_was: float
    yardstick_now: float


def _quality(old: Figures, new: Figures) -> _Quality | None:
    """A harder test lowers the best yardstick too. A trend lifts it, and lists need then only keep up with it."""
    yardsticks = [{row["model"]: row["ndcg"] for row in run.rankers if row.get("yardstick")} for run in (old, new)]
    shared = [name for name in yardsticks[0] if all(found.get(name) is not None for found in yardsticks)]
    if not (_tested_alike(old, new) and shared) or old.ndcg is None or new.ndcg is None:
        return None
    was, now = (max(found[name] for name in shared) for found in yardsticks)
    is_trend = now > TREND_LIFT * was and now - was > _ndcg_error(old, new)
    expected = min(old.ndcg, now) if is_trend else old.ndcg * _ratio(was, now)
    return _Quality(expected, expected - new.ndcg, was, now)


def _tested_alike(old: Figures, new: Figures) -> bool:
    def manner(run: Figures) -> tuple[object, ...]:
        return run.split, run.repeats, run.mean_rating is None, run.where

    return manner(old) == manner(new)


def _ndcg_error(*runs: Figures) -> float:
    """About the standard error of the difference between the runs' NDCG. They keep only each mean and its count."""
    chosen = [row for run in runs for row in run.rankers if row["chosen"]]
    return NDCG_SPREAD * math.sqrt(sum(row["ndcg"] * (1 - row["ndcg"]) / row.get("n_users", 1) for row in chosen))


def _other_ratings(old: Figures, new: Figures, settings: GateSettings) -> Iterator[str]:
    if old.mean_rating is None or old.lowest_rating is None or old.highest_rating is None:
        return
    if old.n_rated is not None and old.n_rated < settings.min_ratings:  # a log's few ratings are mostly noise
        return
    if new.mean_rating is None or new.lowest_rating is None or new.highest_rating is None:
        if old.lowest_rating < old.highest_rating:  # format 1 took a log of equal ratings for ratings
            yield "The data had ratings, and now has none or only equal ones."
        return
    allowed = settings.max_mean_shift * (old.rating_spread or 1.0)
    if not math.isclose(new.mean_rating, old.mean_rating, abs_tol=allowed):
        yield (
            f"The mean rating moved from {old.mean_rating:.4g} to {new.mean_rating:.4g} "
            f"(gate.max_mean_shift allows {allowed:.2g})."
        )
    was, now = (old.lowest_rating, old.highest_rating), (new.lowest_rating, new.highest_rating)
    usual_was, usual_now = _usual(old) or was, _usual(new) or now
    # An end has moved when more than a few strays of one run lie beyond everything in the other.
    shift = max(was[0] - usual_now[0], usual_now[1] - was[1], now[0] - usual_was[0], usual_was[1] - now[1])
    allowed = settings.max_scale_shift * (usual_was[1] - usual_was[0])
    if shift > allowed:
        yield (
            f"The scale was {was[0]:g} to {was[1]:g} and is now {now[0]:g} to {now[1]:g} "
            f"(gate.max_scale_shift allows either end to move by {allowed:.2g})."
        )


def _usual(run: Figures) -> tuple[float, float] | None:
    return None if run.usual_lowest is None or run.usual_highest is None else (run.usual_lowest, run.usual_highest)


def _lost_gain(old: Figures, new: Figures, settings: GateSettings) -> Iterator[str]:
    if old.gain is None or new.gain is None or old.split != new.split:
        return
    noise = settings.gain_errors * math.hypot(old.gain_error or 0.0, new.gain_error or 0.0)
    # With millions of ratings every wobble is beyond noise, so the loss must also be large.
    if old.gain - new.gain > max(noise, settings.max_gain_drop * old.gain):
        yield (
            f"The gain over `mean` fell from {old.gain:.1%} ({old.predictor}) to {new.gain:.1%} ({new.predictor}), "
            f"far beyond noise (gate.max_gain_drop is {settings.max_gain_drop:g})."
        )
