"""Every model, by name. A model's module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recommender.errors import unknown_name

if TYPE_CHECKING:
    from recommender.models.base import Model

MODELS = {
    "mean": "baselines.baseline.Mean",
    "baseline": "baselines.baseline.Baseline",
    "als": "factorization.als.ALS",
    "svd": "factorization.svd.SVD",
    "nmf": "factorization.nmf.NMF",
    "item_knn": "neighbors.knn.ItemKNN",
    "user_knn": "neighbors.knn.UserKNN",
    "slope_one": "neighbors.slope_one.SlopeOne",
    "co_cluster": "factorization.co_cluster.CoCluster",
    "content": "content.Content",
    "hybrid": "hybrid.Hybrid",
    "bayes": "factorization.bayes.Bayes",
    "popular": "baselines.popular.Popular",
    "ease": "ranking.ease.Ease",
    "likely_liked": "ranking.likely_liked.LikelyLiked",
}
DEFAULT_MODELS = ("bayes", "als", "item_knn", "baseline", "likely_liked", "popular")


def model_class(name: str) -> "type[Model[Any]]":
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    module, _, class_name = MODELS[name].rpartition(".")
    found: type[Model[Any]] = getattr(import_module(f"recommender.models.{module}"), class_name)
    return found
