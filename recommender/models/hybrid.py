"""A blend of other models."""

from typing import Any

import numpy as np
from pydantic import Field, field_validator

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Span
from recommender.models.base import FitContext, Predictor, Validation, or_zero
from recommender.models.features import smooth_bins
from recommender.models.registry import MODELS, model_class
from recommender.settings import ModelSettings

KNOTS = np.array([0, 1, 4, 16, 64, 256, 1024])  # ratings of an item
_IMAGINARY_RATINGS = 200
_TIE_BREAK = 1e-6  # parts that agree share their weight evenly


class HybridSettings(ModelSettings):
    models: tuple[str, ...] = Field(("als", "item_knn", "content"), min_length=1, description="The models to blend.")

    @field_validator("models")
    @classmethod
    def _predictors(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name in MODELS and not model_class(name).predicts:
                raise ValueError(f"{name} only ranks, so it has no rating to blend")
        return tuple(dict.fromkeys(names))


class Hybrid(Predictor[HybridSettings]):
    """Σ w_m(n_i) × the prediction of model m, with weights that are at least 0 and sum to 1 (Breiman 1996).

    The weights minimize the squared error on validation, at 0, 1, 4, 16, 64, 256 and 1,024 ratings n_i of the item,
    and are interpolated in log(1 + n_i). Where validation has few such ratings they lean on the overall best blend,
    except that unrated items then go to `content`. With too few ratings to validate, they are equal. An unknown id
    gets the blend of what the parts give it. Memory: the parts'.
    """

    name = "hybrid"
    Settings = HybridSettings
    weights: Floats  # by knot and part

    @classmethod
    def part_names(cls, settings: HybridSettings, shape: Shape) -> tuple[str, ...]:
        return settings.models

    @property
    def scores_by_item(self) -> bool:
        return any(part.scores_by_item for part in self.parts.values())

    def fit(self, context: FitContext) -> None:
        if context.previous is not None:
            self.weights = context.previous.learned()["weights"]
        elif (validation := context.validation()) is not None and validation.held_out.ratings:
            self.weights = self._learned_weights(validation)
        else:
            self.weights = np.full((len(KNOTS), len(self.parts)), 1 / len(self.parts))

    def fold_in(self) -> None:
        """The parts have taken in the newcomers, and the weights depend on items alone."""

    def predict(self, users: Indices, items: Indices) -> Floats:
        weights = self._weights_at(np.append(self.train.item_counts, 0))
        blend = np.zeros(len(users))
        for name, of_items in zip(self.settings.models, weights.T, strict=True):
            blend += of_items[items] * self.parts[name].predict(users, items)
        return blend

    def score(self, users: Indices, items: Span) -> Floats32:
        weights = self._weights_at(self.train.item_counts[items]).astype(np.float32)
        blend = np.zeros((len(users), len(weights)), np.float32)
        for name, of_items in zip(self.settings.models, weights.T, strict=True):
            blend += of_items * self.parts[name].score(users, items)
        return blend

    def _weights_at(self, counts: Offsets) -> Floats:
        weights: Floats = _nearness(counts) @ self.weights
        weights /= weights.sum(axis=1, keepdims=True)  # the nearness is only float32
        return weights

    def _learned_weights(self, validation: Validation) -> Floats:
        names, held_out = self.settings.models, Ratings.of(validation.held_out)
        parts = [validation.fit(name) for name in names]
        users, items = held_out.indices_in(parts[0].train)
        errors = np.column_stack([part.predict(users, items) - held_out.values for part in parts]) / self.train.spread
        counts = or_zero(parts[0].train.item_counts, items)
        overall = errors.T @ errors / len(errors) + _TIE_BREAK * np.eye(len(parts))
        nearness = _nearness(counts).tocsc()
        moments = [errors.T @ nearness[:, [knot]].multiply(errors).toarray() for knot in range(len(KNOTS))]
        weights = np.array([_best_mix(moment + _IMAGINARY_RATINGS * overall) for moment in moments])
        if "content" in names and np.count_nonzero(counts == 0) < _IMAGINARY_RATINGS:
            weights[0] = np.array(names) == "content"
        return weights


def _nearness(counts: Offsets) -> Any:
    """Each count, shared between its two nearest knots: a sparse matrix."""
    return smooth_bins(np.log1p(counts), np.log1p(KNOTS))


def _best_mix(moments: Floats) -> Floats:
    """The w ≥ 0 with Σ w = 1 that minimizes w' × moments × w. Asking for a sum near 1 finds its direction exactly."""
    from scipy.optimize import nnls  # slow to import, and every run loads every model's settings

    root = np.linalg.cholesky(moments / np.trace(moments)).T
    found: Floats = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    return found / float(found.sum())
