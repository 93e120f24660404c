"""What one model did on the test."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recommender.dataset.arrays_on_disk import load_arrays, save_arrays
from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import Split
from recommender.evaluation.metrics import list_quality, rmse
from recommender.evaluation.trainer import Trainer
from recommender.kernels.arrays import Floats
from recommender.lists.recommender import Recommender
from recommender.lists.rules import Rules

MOST_TRAIN_PREDICTIONS = 1_000_000
_NOTHING = np.empty(0)


class Assessment(NamedTuple):
    """Arrays, so that it can pass between processes as files. What does not apply is empty."""

    train_rmse: Floats = _NOTHING  # per fold
    predicted: Floats = _NOTHING  # per test rating, fold after fold
    edges: Floats = _NOTHING  # (below, above) for the published interval
    interval: Floats = _NOTHING  # (mean width, coverage)
    ndcg: Floats = _NOTHING  # these three per sampled user of the first fold
    recall: Floats = _NOTHING
    precision: Floats = _NOTHING
    coverage: Floats = _NOTHING

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> "Assessment":
        return cls(**load_arrays(folder))


def assess(name: str, trainers: Sequence[Trainer], splits: Sequence[Split], rules: Rules) -> Assessment:
    """`trainers` go with `splits`, or there is one trainer and no split."""
    fitted = [trainer.recommender(trainer.fit(name)) for trainer in trainers]
    assessment = Assessment()
    if fitted[0].predictor:
        edges = trainers[0].edges(name) if splits else None
        fitted = [replace(one, edges=edges) for one in fitted]
        assessment = Assessment(np.array([_train_rmse(one) for one in fitted]), edges=np.array(edges or ()))
    if not splits:
        return assessment
    tested = [
        one if split.known is None else one.fold_in(split.known) for one, split in zip(fitted, splits, strict=True)
    ]
    ndcg, recall, precision, coverage = list_quality(tested[0], splits[0].test, trainers[0].recipe.seed, rules)
    assessment = assessment._replace(ndcg=ndcg, recall=recall, precision=precision, coverage=np.array([coverage]))
    rated = [(one, split.test.ratings) for one, split in zip(tested, splits, strict=True) if split.test.ratings]
    return _with_predictions(assessment, rated) if fitted[0].predictor and rated else assessment


def _train_rmse(recommender: Recommender) -> float:
    train = recommender.ratings
    sample = slice(None, None, -(-len(train) // MOST_TRAIN_PREDICTIONS))
    users, items = (np.ascontiguousarray(index[sample]) for index in (train.user_index, train.item_index))
    times = None if train.times is None else np.ascontiguousarray(train.times[sample])
    return rmse(train.values[sample] - recommender.clip(recommender.unclipped(users, items, times)))


def _with_predictions(assessment: Assessment, tests: Sequence[tuple[Recommender, Ratings]]) -> Assessment:
    predicted, width, inside = [], 0.0, 0
    for recommender, ratings in tests:
        estimates = recommender.estimates(*ratings.indices_in(recommender.ratings), times=ratings.times)
        predicted.append(estimates["predicted"])
        width += (estimates["high"] - estimates["low"]).sum()
        inside += int(np.count_nonzero((estimates["low"] <= ratings.values) & (ratings.values <= estimates["high"])))
    together = np.concatenate(predicted)
    return assessment._replace(predicted=together, interval=np.array([width, inside]) / len(together))
