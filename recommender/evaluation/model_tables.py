"""What the published models learned, as tables."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from recommender.evaluation.tuning import Trial
from recommender.lists.similar import neighbor_table
from recommender.models.additive import AdditiveModel
from recommender.models.base import Model

N_NEIGHBORS = 10


def biases(models: Iterable[Model[Any]], side: str) -> Iterator[pa.Table]:
    for model in models:
        if isinstance(model, AdditiveModel) and model.name != "mean":
            ids, bias, _ = model.side(side)
            yield pa.table({"model": pa.repeat(model.name, len(ids)), f"{side[:-1]}_id": ids.text, "bias": bias})


def factors(models: Iterable[Model[Any]], side: str) -> Iterator[pa.Table]:
    for model in models:
        if isinstance(model, AdditiveModel) and model.item_factors.size:
            ids, _, vectors = model.side(side)
            lists = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1) * vectors.shape[1], vectors.ravel())
            yield pa.table({"model": pa.repeat(model.name, len(ids)), f"{side[:-1]}_id": ids.text, "factors": lists})


def neighbors(models: Iterable[Model[Any]], side: str) -> Iterator[pa.Table]:
    """From the first of `models` that has a similarity."""
    for model in models:
        if (table := neighbor_table(model, side, N_NEIGHBORS)) is not None:
            yield table
            return


def tuning_trials(trials: Mapping[str, list[Trial]]) -> Iterator[pa.Table]:
    for name, tried in trials.items():
        rows = [
            {"model": name, "trial": number, **trial._asdict(), "settings": json.dumps(trial.settings)}
            for number, trial in enumerate(tried, 1)
        ]
        if rows:
            yield pa.Table.from_pylist(rows)
