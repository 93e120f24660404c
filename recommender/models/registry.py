"""Every model, by name. A model's module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recommender.errors import unknown_name

if TYPE_CHECKING:
    from recommender.models.base import Model

MODELS = {
    "mean": "baseline.Mean",
    "baseline": "baseline.Baseline",
    "als": "als.ALS",
    "svd": "svd.SVD",
    "nmf": "nmf.NMF",
    "item_knn": "knn.ItemKNN",
    "user_knn": "knn.UserKNN",
    "slope_one": "slope_one.SlopeOne",
    "co_cluster": "co_cluster.CoCluster",
    "content": "content.Content",
    "hybrid": "hybrid.Hybrid",
    "bayes": "bayes.Bayes",
    "popular": "popular.Popular",
    "ease": "ease.Ease",
    "likely_liked": "likely_liked.LikelyLiked",
}
DEFAULT_MODELS = ("bayes", "als", "item_knn", "baseline", "likely_liked", "popular")


def model_class(name: str) -> "type[Model[Any]]":
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    module, _, class_name = MODELS[name].partition(".")
    found: type[Model[Any]] = getattr(import_module(f"recommender.models.{module}"), class_name)
    return found
