"""What one model did on the test ratings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recommender.dataset.arrays_on_disk import load_arrays, save_arrays
from recommender.dataset.splitting import Split
from recommender.evaluation.metrics import list_quality, rmse
from recommender.evaluation.trainer import Trainer
from recommender.kernels.arrays import Floats
from recommender.lists.recommender import Recommender
from recommender.models.base import Predictor
from recommender.models.intervals import calibrated_edges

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


def assess(name: str, trainers: Sequence[Trainer], splits: Sequence[Split]) -> Assessment:
    """`trainers` go with `splits`, or there is one trainer and no split."""
    fitted = [trainer.recommender(trainer.fit(name)) for trainer in trainers]
    tested = [
        one if split.known is None else one.fold_in(split.known) for one, split in zip(fitted, splits, strict=False)
    ]
    assessment = Assessment()
    if splits:
        lists = list_quality(tested[0], splits[0].test, trainers[0].liked, trainers[0].recipe.seed)
        assessment = Assessment(**lists._replace(coverage=np.array([lists.coverage]))._asdict())  # type: ignore[arg-type]
    if isinstance(fitted[0].ranker, Predictor):
        assessment = assessment._replace(train_rmse=np.array([_train_rmse(one) for one in fitted]))
        if splits:
            assessment = _with_predictions(assessment, tested, splits)
    return assessment


def _train_rmse(recommender: Recommender) -> float:
    train = recommender.ratings
    sample = slice(None, None, -(-len(train) // MOST_TRAIN_PREDICTIONS))
    users, items = (np.ascontiguousarray(index[sample]) for index in (train.user_index, train.item_index))
    return rmse(train.values[sample] - recommender.clip(recommender.unclipped(users, items)))


def _with_predictions(assessment: Assessment, tested: Sequence[Recommender], splits: Sequence[Split]) -> Assessment:
    predicted, residuals, widths, spans, inside = [], [], [], [], []
    for recommender, split in zip(tested, splits, strict=True):
        ratings, pairs = split.test.values, split.test.indices_in(recommender.ratings)
        unclipped = recommender.unclipped(*pairs)
        predicted.append(recommender.clip(unclipped))
        residuals.append(ratings - unclipped)
        widths.append(recommender.intervals.widths(*pairs))
        # Each half of the ratings is measured against an interval that only the other half set.
        for half, other in ((np.s_[::2], np.s_[1::2]), (np.s_[1::2], np.s_[::2])):
            edges = recommender.intervals.below, recommender.intervals.above
            if recommender.predictor.deviations() is None:
                edges = calibrated_edges(residuals[-1][other], widths[-1][other])
            low, high = (recommender.clip(unclipped[half] + edge * widths[-1][half]) for edge in edges)
            spans.append(high - low)
            inside.append((low <= ratings[half]) & (ratings[half] <= high))
    return assessment._replace(
        predicted=np.concatenate(predicted),
        edges=np.array(calibrated_edges(np.concatenate(residuals), np.concatenate(widths))),
        interval=np.array([np.concatenate(spans).mean(), np.concatenate(inside).mean()]),
    )
