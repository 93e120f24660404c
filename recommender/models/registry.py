"""Every model of the product by name, and the parts that they play. A module is imported only when it is asked for."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from recommender.errors import RecommenderError, unknown_name

if TYPE_CHECKING:
    from recommender.dataset.events import Shape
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
    "autoencoder": "factorization.autoencoder.Autoencoder",
    "popular": "baselines.popular.Popular",
    "trending": "baselines.popular.Trending",
    "recent": "baselines.recent.Recent",
    "follows": "ranking.follows.Follows",
    "next": "ranking.next.Next",
    "ease": "ranking.ease.Ease",
    "likely_liked": "ranking.likely_liked.LikelyLiked",
    "implicit_als": "factorization.implicit_als.ImplicitALS",
    "sequence": "ranking.sequence.Sequence",
}
# Parts of other models, which are no use alone.
SIGNALS = {"core_ease": "ranking.core_ease.CoreEase", "alike": "ranking.alike.Alike"}
AVERAGE = "mean"  # what every predictor must beat
BIASES = "baseline"  # explains a predictor that has no biases of its own
LIST_YARDSTICKS = ("recent", "trending", "popular")  # what every ranker must beat, of those that suit the data


def default_models(shape: "Shape") -> list[str]:
    """Preferred first. A run leaves out those that need something that its data lacks."""
    return ["bayes", "als", "item_knn", "baseline", "next", *LIST_YARDSTICKS]


def fallback_name(shape: "Shape") -> str:
    """The model that makes an unknown user's list."""
    return "trending" if shape.has_times else "popular"


def model_class(name: str) -> "type[Model[Any]]":
    """One of the product's models by its name, or anyone's by `package.module:Class`, which is imported."""
    from recommender.models.base import Model

    if place := MODELS.get(name) or SIGNALS.get(name):
        module, _, class_name = f"{__package__}.{place}".rpartition(".")
    elif ":" in name:
        module, _, class_name = name.partition(":")
    else:
        raise unknown_name("model", name, MODELS)
    try:
        found = getattr(import_module(module), class_name)
    except (ImportError, AttributeError, ValueError) as error:
        raise RecommenderError(f"The model {name} cannot be loaded: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise RecommenderError(f"{name} is not a subclass of recommender.Model.")
    return found


def class_address(kind: "type[Model[Any]]") -> str:
    """What `model_class` would find it by."""
    place = f"{kind.__module__}.{kind.__name__}".removeprefix(f"{__package__}.")
    known = (name for name, own in (MODELS | SIGNALS).items() if own == place)
    return next(known, f"{kind.__module__}:{kind.__name__}")


def loaded_class(address: str) -> "type[Model[Any]]":
    """`model_class` for an address from a file, which must not be able to make anyone's code run."""
    module, is_foreign, _ = address.partition(":")
    if is_foreign and module not in sys.modules:
        raise RecommenderError(f"This was saved with the model {address}. If you trust it, import {module} first.")
    return model_class(address)
