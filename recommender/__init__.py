"""Ratings or events in; accuracy reports, predicted ratings and top-N lists out.

Names load on first use, so that a quick command pays for no import that it does not need.
"""

from importlib import import_module
from typing import Any

from recommender.models.registry import MODELS as _MODELS

_EXPORTS = {
    "Events": "dataset.events.Events",
    "Model": "models.base.Model",
    "Predictor": "models.base.Predictor",
    "Ratings": "dataset.ratings.Ratings",
    "RecommenderError": "errors.RecommenderError",
    "folds": "dataset.splitting.folds",
    "frobenius_norm": "api.frobenius.frobenius_norm",
    "load": "api.estimator.load",
    "open": "answers.published.open_warehouse",
    "read_events": "sources.ratings.read_events",
    "read_ratings": "sources.ratings.read_ratings",
    "run": "pipeline.plain.run",
    "similarity_matrix": "api.similarities.similarity_matrix",
    "split": "dataset.splitting.split",
}
_MODEL_NAMES = {place.rpartition(".")[2]: name for name, place in _MODELS.items()}


def __getattr__(name: str) -> Any:
    if name in _MODEL_NAMES:
        return import_module("recommender.api.estimator").estimator_class(_MODEL_NAMES[name])
    if name in _EXPORTS:
        module, _, attribute = _EXPORTS[name].rpartition(".")
        return getattr(import_module(f"recommender.{module}"), attribute)
    raise AttributeError(f"module 'recommender' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_EXPORTS, *_MODEL_NAMES])
