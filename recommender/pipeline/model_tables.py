"""What the models learned and how they did, as tables."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from recommender.evaluation.experiment import Experiment
from recommender.evaluation.leaderboard import Choice
from recommender.evaluation.trainer import FitRecord
from recommender.lists.recommender import Recommender
from recommender.lists.similar import neighbor_table, similar_items
from recommender.models.base import Model
from recommender.models.registry import AVERAGE

N_NEIGHBORS = 10


def model_tables(experiment: Experiment, choice: Choice) -> dict[str, Iterable[pa.Table]]:
    """Each table in pieces, of which there may be none. The large ones are computed as they are read."""
    board = experiment.leaderboard
    records = {name: experiment.trainers[0].record(name) for wave in experiment.plan.waves for name in wave}
    published = {name: experiment.final.fit(name) for name in experiment.refit_order(choice)}
    own_tables = [model for model in published.values() if model.has_tables]
    shown = [model for name, model in published.items() if name != AVERAGE]
    return {
        "rmse_report": [board.rmse_report(choice.predictor, {name: one.seconds for name, one in records.items()})],
        "ranking_report": [board.ranking_report(choice.ranker)],
        "segment_report": [board.segment_report()],
        "test_predictions": board.test_predictions(),
        "tuning_trials": _tuning_trials(records),
        "user_biases": _biases(shown, "users"),
        "item_biases": _biases(shown, "items"),
        "user_factors": _factors(shown, "users"),
        "item_factors": _factors(shown, "items"),
        "similar_items": _similar_items(experiment.recommender(choice)),
        "similar_users": _similar_users(own_tables),
    }


def _biases(models: Iterable[Model[Any]], side: str) -> Iterator[pa.Table]:
    for model in models:
        if model.predicts and (vectors := model.vectors(side)):
            ids, bias, _ = vectors
            yield pa.table({"model": pa.repeat(model.name, len(ids)), f"{side[:-1]}_id": ids.text, "bias": bias})


def _factors(models: Iterable[Model[Any]], side: str) -> Iterator[pa.Table]:
    for model in models:
        if (vectors := model.vectors(side)) and vectors.factors.size:
            ids, _, factors = vectors
            lists = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1) * factors.shape[1], factors.ravel())
            yield pa.table({"model": pa.repeat(model.name, len(ids)), f"{side[:-1]}_id": ids.text, "factors": lists})


def _similar_items(recommender: Recommender) -> Iterator[pa.Table]:
    yield similar_items(recommender, N_NEIGHBORS)


def _similar_users(models: Iterable[Model[Any]]) -> Iterator[pa.Table]:
    """From the first of `models` that has a similarity."""
    for model in models:
        if (table := neighbor_table(model, "users", N_NEIGHBORS)) is not None:
            yield table
            return


def _tuning_trials(records: Mapping[str, FitRecord]) -> Iterator[pa.Table]:
    for name, record in records.items():
        rows = [
            {"model": name, "trial": number, **trial._asdict(), "settings": json.dumps(trial.settings)}
            for number, trial in enumerate(record.trials, 1)
        ]
        if rows:
            yield pa.Table.from_pylist(rows)
