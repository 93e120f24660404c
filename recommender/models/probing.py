"""A few questions for a user's own model as soon as it is fitted: a NaN would otherwise be ranked like a number."""

from typing import Any

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.errors import RecommenderError
from recommender.models.base import SHORTLIST, Model


def probe(model: Model[Any]) -> None:
    """Every item for one user and every user for one item, up to a cap."""
    users, items = (np.arange(min(n, SHORTLIST), dtype=np.int32) for n in (model.train.n_users, model.train.n_items))
    if model.predicts:
        asked = np.r_[users, np.zeros_like(items), UNKNOWN, UNKNOWN, 0], np.r_[0 * users, items, UNKNOWN, 0, UNKNOWN]
        _check(model, "predict", model.predict(*(side.astype(np.int32) for side in asked)), asked[0].shape)
    elif type(model).score is not Model.score:
        _check(model, "score", model.score(users[:2], items), (len(users[:2]), len(items)))


def _check(model: Model[Any], method: str, answer: object, shape: tuple[int, ...]) -> None:
    if not isinstance(answer, np.ndarray) or answer.shape != shape:
        found = f"one of shape {answer.shape}" if isinstance(answer, np.ndarray) else f"a {type(answer).__name__}"
        raise RecommenderError(f"{model.name}.{method} must give a NumPy array of shape {shape} here, not {found}.")
    if not np.isfinite(answer).all():
        raise RecommenderError(
            f"{model.name}.{method} gave a value that is not a finite number. "
            "A user or an item may be unknown, or have no ratings."
        )
