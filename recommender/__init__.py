"""Ratings or events in; accuracy reports, predicted ratings and top-N lists out.

Names load on first use, so that a quick command pays for no import that it does not need. Editors read them
from __init__.pyi.
"""

from importlib import import_module
from typing import Any

from recommender.models.registry import MODELS as _MODELS

_EXPORTS = {
    "Comparison": "pipeline.compare.Comparison",
    "Estimator": "api.estimator.Estimator",
    "Events": "dataset.events.Events",
    "FitContext": "models.base.FitContext",
    "Model": "models.base.Model",
    "ModelSettings": "settings.ModelSettings",
    "Predictor": "models.base.Predictor",
    "PublishedRun": "answers.published.PublishedRun",
    "Ratings": "dataset.ratings.Ratings",
    "RecommenderError": "errors.RecommenderError",
    "UNKNOWN": "dataset.ids.UNKNOWN",
    "check_model": "api.contract.check_model",
    "compare": "pipeline.compare.compare",
    "contract_checks": "api.contract.contract_checks",
    "folds": "dataset.splitting.folds",
    "frobenius_norm": "api.frobenius.frobenius_norm",
    "load": "api.estimator.load",
    "open": "answers.published.open_warehouse",
    "or_zero": "models.base.or_zero",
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
