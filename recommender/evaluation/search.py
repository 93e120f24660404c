"""Settles a model's settings on validation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from recommender.dataset.events import Events
from recommender.evaluation.metrics import list_quality, prediction_errors
from recommender.evaluation.significance import Contest
from recommender.evaluation.tuning import Trial, climb
from recommender.kernels.arrays import Floats
from recommender.lists.recommender import Recommender
from recommender.models.base import Progress
from recommender.settings import ModelSettings


def search(
    ladders: list[list[ModelSettings]],
    fit: Callable[[ModelSettings], Recommender],
    held_out: Events,
    seed: int,
    progress: Progress,
) -> tuple[ModelSettings, list[Trial]]:
    """The best rung of the best ladder, by RMSE for a predictor and by NDCG for a ranker, and all that was tried."""
    losses: dict[str, Floats] = {}  # per user, by the settings' JSON
    measures: dict[str, tuple[str, float]] = {}
    tried: dict[str, ModelSettings] = {}

    def trial(settings: ModelSettings) -> str:
        if (key := settings.model_dump_json()) not in tried:
            candidate = fit(settings)
            if candidate.predictor and (ratings := held_out.ratings):
                losses[key] = ratings.by_user.sums(np.square(prediction_errors(candidate, ratings)))
                measures[key] = "rmse", float(losses[key].sum() / len(ratings)) ** 0.5
            else:
                wanted = held_out if candidate.ranker.ranks_liked else replace(held_out, declared_liked=-np.inf)
                losses[key] = -list_quality(candidate, wanted, seed).ndcg
                measures[key] = "ndcg", abs(float(losses[key].sum())) / max(len(losses[key]), 1)
            tried[key] = settings
            progress(len(tried) / (sum(map(len, ladders)) + 1))
        return key

    def beats(challenger: ModelSettings, holder: ModelSettings) -> bool:
        """Only beyond noise: a ladder's middle rung is a good guess, which chance should not overturn."""
        held, challenging = trial(holder), trial(challenger)
        return Contest(losses, np.ones(len(losses[held]))).winner([held, challenging]) == challenging

    best = min((trial(climb(ladder, beats)) for ladder in ladders), key=lambda key: losses[key].sum())
    varied = {field for settings in tried.values() for field, value in settings if value != getattr(tried[best], field)}
    return tried[best], [
        Trial(one.model_dump(include=varied), *measures[key], key == best) for key, one in tried.items()
    ]
