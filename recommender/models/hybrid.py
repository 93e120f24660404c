"""A blend of other models."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Span
from recommender.models.base import FitContext, Model, Predictor, Validation, or_zero
from recommender.models.features import smooth_bins
from recommender.models.registry import BIASES, MODELS, model_class
from recommender.settings import ModelSettings

KNOTS = np.array([0, 1, 4, 16, 64, 256, 1024])  # ratings of an item
_IMAGINARY_RATINGS = 200
_CHANCE_GAIN = 1.5  # squared errors that a free weight seems to save, where it saves none
_TIE_BREAK = 1e-6  # parts that agree share their weight evenly


class HybridSettings(ModelSettings):
    models: tuple[str, ...] = Field(
        ("bayes", "autoencoder", "item_knn", BIASES),
        min_length=1,
        description="The models to blend, the most trusted first.",
    )

    @field_validator("models")
    @classmethod
    def _predictors(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name in MODELS and not model_class(name).predicts:
                raise ValueError(f"{name} only ranks, so it has no rating to blend")
        return tuple(dict.fromkeys(names))


class Hybrid(Predictor[HybridSettings]):
    """Σ w_m(n_i) × the prediction of model m, with weights that sum to 1 (Breiman 1996).

    Only `baseline`'s may be negative: each part shrinks toward it to damp its own noise, and their average has less.
    The weights minimize the squared error on validation, at 0, 1, 4, 16, 64, 256 and 1,024 ratings n_i of the item,
    and are interpolated in log(1 + n_i). Where validation has few such ratings they lean on the overall best blend,
    except that unrated items then go to a part that reads attributes. As much of the gain as chance could explain is
    given back to the first part, which has all the weight if there is too little to validate. For a given moment, a
    part that ignores time borrows another's drift. The intervals are those of a part with a posterior, if there is
    one. An unknown id gets the blend of what the parts give it. Memory: the parts'.
    """

    name = "hybrid"
    Settings = HybridSettings
    weights: Floats  # by knot and part

    @classmethod
    def part_names(cls, settings: HybridSettings, shape: Shape) -> tuple[str, ...]:
        return settings.models

    @classmethod
    def validates_parts(cls, settings: HybridSettings, shape: Shape) -> bool:
        return True

    @property
    def scores_by_item(self) -> bool:
        return any(part.scores_by_item for part in self.parts.values())

    def fit(self, context: FitContext) -> None:
        # In a refit, validation is the evaluated split: its parts have seen more ratings, and are fitted already.
        if (validation := context.validation()) is not None and validation.held_out.ratings:
            self.weights = self._learned_weights(validation)
        elif context.previous is not None:
            self.weights = context.previous.learned()["weights"]
        else:
            self.weights = np.tile(np.eye(len(self.parts))[0], (len(KNOTS), 1))

    def fold_in(self) -> None:
        """The parts have taken in the newcomers, and the weights depend on items alone."""

    def predict(self, users: Indices, items: Indices) -> Floats:
        return self._blend(users, items, None)

    def predict_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        return self._blend(users, items, times)

    def deviations(self) -> tuple[Floats, Floats] | None:
        return self._with_posterior.deviations() if self._with_posterior else None

    def widths_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        return self._with_posterior.widths_at(users, items, times) if self._with_posterior else np.ones(len(users))

    def score(self, users: Indices, items: Span) -> Floats32:
        weights = self._weights_at(self.train.item_counts[items]).astype(np.float32)
        blend = np.zeros((len(users), len(weights)), np.float32)
        for part, of_items in zip(self._ordered_parts, weights.T, strict=True):
            blend += of_items * part.score(users, items)
        return blend

    def _weights_at(self, counts: Offsets) -> Floats:
        weights: Floats = _nearness(counts) @ self.weights
        weights /= weights.sum(axis=1, keepdims=True)  # the nearness is only float32
        return weights

    @property
    def _ordered_parts(self) -> list[Model[Any]]:
        return [self.parts[name] for name in self.settings.models]

    @cached_property
    def _with_posterior(self) -> Model[Any] | None:
        return next((part for part in self._ordered_parts if part.deviations() is not None), None)

    def _blend(self, users: Indices, items: Indices, times: Offsets | None) -> Floats:
        weights = self._weights_at(np.append(self.train.item_counts, 0))
        blend = np.zeros(len(users))
        for predicted, of_items in zip(_predictions(self._ordered_parts, users, items, times), weights.T, strict=True):
            blend += of_items[items] * predicted
        return blend

    def _learned_weights(self, validation: Validation) -> Floats:
        parts, held_out = [validation.fit(name) for name in self.settings.models], Ratings.of(validation.held_out)
        users, items = held_out.indices_in(parts[0].train)
        predictions = _predictions(parts, users, items, held_out.times)
        errors = np.column_stack([predicted - held_out.values for predicted in predictions]) / self.train.spread
        counts = or_zero(parts[0].train.item_counts, items)
        corners = np.eye(len(parts))  # of the blends that are allowed
        if BIASES in self.settings.models[1:]:
            corners = np.vstack([corners, 2 * corners[0] - corners[self.settings.models.index(BIASES)]])
        nearness = _nearness(counts).tocsc()
        best = _best_mixes(errors @ corners.T, nearness) @ corners

        blended = np.square(((nearness @ best) * errors).sum(axis=1))
        gain, by_chance = np.square(errors[:, 0]).sum() - blended.sum(), _CHANCE_GAIN * len(parts) * blended.mean()
        share = 1 - by_chance / gain if gain > by_chance else 0.0
        weights: Floats = share * best + (1 - share) * np.eye(len(parts))[0]
        readers = [number for number, part in enumerate(parts) if part.reads_attributes]
        if readers and np.count_nonzero(counts == 0) < _IMAGINARY_RATINGS:
            weights[0] = np.eye(len(parts))[min(readers, key=np.square(errors).sum(axis=0).__getitem__)]
        return weights


def _predictions(parts: list[Model[Any]], users: Indices, items: Indices, times: Offsets | None) -> Iterator[Floats]:
    if times is None:
        return (part.predict(users, items) for part in parts)
    drifts = [part.drift_at(users, items, times) for part in parts]
    lent = next((drift * (times != NO_TIME) for drift in drifts if drift is not None), 0.0)
    return (
        part.predict_at(users, items, times) + (lent if drift is None else 0.0)
        for part, drift in zip(parts, drifts, strict=True)
    )


def _nearness(counts: Offsets) -> Any:
    """Each count, shared between its two nearest knots: a sparse matrix."""
    return smooth_bins(np.log1p(counts), np.log1p(KNOTS))


def _best_mixes(errors: Floats, nearness: Any) -> Floats:
    """For each knot, of the columns of `errors`."""
    overall = errors.T @ errors / len(errors) + _TIE_BREAK * np.eye(errors.shape[1])
    moments = [errors.T @ nearness[:, [knot]].multiply(errors).toarray() for knot in range(len(KNOTS))]
    return np.array([_best_mix(moment + _IMAGINARY_RATINGS * overall) for moment in moments])


def _best_mix(moments: Floats) -> Floats:
    """The w ≥ 0 with Σ w = 1 that minimizes w' × moments × w. Asking for a sum near 1 finds its direction exactly."""
    from scipy.optimize import nnls  # slow to import, and every run loads every model's settings

    root = np.linalg.cholesky(moments / np.trace(moments)).T
    found: Floats = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    return found / float(found.sum())
