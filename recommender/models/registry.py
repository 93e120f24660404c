"""Every model of the product by name, and the parts that they play. A module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from recommender.errors import RecommenderError, unknown_name
from recommender.models.own import own_class, own_name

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
_FOLDERS = ("ratings", "validation")  # beside those of saved models
_MOST_COMPARISONS = 5e8  # ratings × ratings per user
AVERAGE = "mean"  # what every predictor must beat
BIASES = "baseline"  # explains a predictor that has no biases of its own
LIST_YARDSTICKS = ("recent", "trending", "popular")  # what every ranker must beat, of those that suit the data


def default_models(shape: "Shape", looks_ahead: bool) -> list[str]:
    """Preferred first. A run leaves out those that need something that its data lacks."""
    # A test that is taken from all over a history asks what else a user likes, and not what comes next.
    timeless = ["likely_liked" if shape.has_ratings else "ease"] * (shape.has_order and not looks_ahead)
    # `item_knn` is there to be compared with. On long histories it would take longer than all that can beat it.
    neighbors = ["item_knn"] * (shape.n_events**2 <= _MOST_COMPARISONS * shape.n_users)
    return ["bayes", "als", *neighbors, "baseline", "next", *timeless, *LIST_YARDSTICKS]


def fallback_name(shape: "Shape") -> str:
    """The model that makes an unknown user's list."""
    return "trending" if shape.has_times else "popular"


def model_class(name: str) -> "type[Model[Any]]":
    """One of the product's models by its name, or anyone's by `package.module:Class` if that is already imported."""
    from recommender.models.base import Model

    if place := MODELS.get(name) or SIGNALS.get(name):
        module, _, class_name = f"{__package__}.{place}".rpartition(".")
        return cast("type[Model[Any]]", getattr(import_module(module), class_name))
    if ":" not in name:
        raise unknown_name("model", name, MODELS)
    return cast("type[Model[Any]]", own_class(name, Model))


def class_address(kind: "type[Model[Any]]") -> str:
    """What `model_class` would find it by."""
    place = f"{kind.__module__}.{kind.__name__}".removeprefix(f"{__package__}.")
    known = (name for name, own in (MODELS | SIGNALS).items() if own == place)
    return next(known, f"{kind.__module__}:{kind.__qualname__}")


def model_name(kind: "type[Model[Any]]") -> str:
    """What the tables call it."""
    if ":" not in (address := class_address(kind)):
        return address
    if is_taken(name := own_name(kind)):
        raise RecommenderError(f"The name {name} is taken. Give your model another.")
    return name


def is_taken(name: str) -> bool:
    return name in MODELS or name in SIGNALS or name in _FOLDERS
