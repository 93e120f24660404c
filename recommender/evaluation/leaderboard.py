"""Compares the assessed models, chooses two, and writes the reports."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import Ids
from recommender.dataset.splitting import Split
from recommender.evaluation.assessment import Assessment
from recommender.evaluation.significance import Contest
from recommender.kernels.arrays import Floats, Indices
from recommender.models.base import Predictor, or_zero
from recommender.models.registry import model_class

SMALL_CATALOGUE = 50
_ACTIVITY_BANDS = (0, 1, 5, 20, 100)  # each band's fewest training ratings
_BATCH = 1_000_000
_RMSE_COLUMNS = (
    "model train_rmse test_rmse test_mae improvement_pct n_test fit_seconds chosen rmse_low rmse_high gap beyond_noise "
    "interval_width interval_coverage"
)
_RANKING_COLUMNS = "model ndcg recall precision coverage chosen gap beyond_noise n_users"


class Choice(NamedTuple):
    """`gain` is the share by which the predictor's RMSE is below `mean`'s, and `gain_error` its standard error."""

    predictor: str
    ranker: str
    verdict: list[str]
    gain: float | None = None
    gain_error: float | None = None
    split: str | None = None  # how the lists were tested
    repeats: bool = False


def predicts(name: str) -> bool:
    return issubclass(model_class(name), Predictor)


class Leaderboard:
    def __init__(self, assessments: Mapping[str, Assessment], splits: Sequence[Split]) -> None:
        self._assessments, self._splits = assessments, splits
        self._predictors = [name for name in assessments if predicts(name)]

    def choose(self, named: Sequence[str], n_items: int) -> Choice:
        predictor = self._errors.winner([name for name in named if predicts(name)] or ["mean"])
        verdict = self._verdict_on(predictor, named) if self._splits else []
        if n_items < SMALL_CATALOGUE and predictor != "mean":
            ranker = predictor
            verdict.append(f"With fewer than {SMALL_CATALOGUE} items, lists follow the predicted rating.")
        else:
            ranker = self._lists.winner(sorted(named, key=predicts))
        if not self._splits or not self._rmse("mean"):
            return Choice(predictor, ranker, verdict)
        ratio, gap = self._rmse(predictor) / self._rmse("mean"), self._errors.gap(predictor, "mean")
        error = gap.standard_error / (self._rmse("mean") * (self._rmse("mean") + self._rmse(predictor)))
        return Choice(predictor, ranker, verdict, 1 - ratio, error if np.isfinite(error) else None)

    def rmse_report(self, predictor: str, fit_seconds: Mapping[str, float]) -> pa.Table:
        rows = []
        for name in self._predictors:
            assessment = self._assessments[name]
            row: dict[str, Any] = {
                "model": name,
                "train_rmse": assessment.train_rmse.mean(),
                "n_test": len(self._ratings),
            }
            row |= {"fit_seconds": fit_seconds[name], "chosen": name == predictor}
            if self._splits:
                squared, _, margin = self._errors.loss(name)
                row |= {
                    "test_rmse": self._rmse(name),
                    "test_mae": np.abs(self._ratings - assessment.predicted).mean(),
                    "improvement_pct": 100 * (1 - self._rmse(name) / self._rmse("mean")) if self._rmse("mean") else 0.0,
                    "gap": self._rmse(name) - self._rmse(predictor),
                    "beyond_noise": self._errors.differ(name, predictor),
                    "interval_width": assessment.interval[0],
                    "interval_coverage": assessment.interval[1],
                }
                if np.isfinite(margin):
                    row |= {"rmse_low": max(squared - margin, 0) ** 0.5, "rmse_high": (squared + margin) ** 0.5}
            rows.append(row)
        return _table(_RMSE_COLUMNS, sorted(rows, key=lambda row: row.get("test_rmse", 0)))

    def ranking_report(self, ranker: str) -> pa.Table:
        rows = []
        for name, assessment in self._assessments.items():
            row: dict[str, Any] = {"model": name, "chosen": name == ranker, "n_users": len(assessment.ndcg)}
            if len(assessment.ndcg):
                row |= {key: getattr(assessment, key).mean() for key in ("ndcg", "recall", "precision", "coverage")}
                row |= {"gap": self._lists.gap(ranker, name).value, "beyond_noise": self._lists.differ(name, ranker)}
            rows.append(row)
        return _table(_RANKING_COLUMNS, sorted(rows, key=lambda row: -row.get("ndcg", 0)))

    def segment_report(self) -> pa.Table:
        rows, segmentations = [], list(self._segmentations())
        for name in self._predictors:
            squared = self._squared_errors(name)
            for labels, segment in segmentations:
                sizes, totals = (np.bincount(segment, weights, len(labels)) for weights in (None, squared))
                for label, n, total in zip(labels, sizes, totals, strict=True):
                    if n:
                        rows.append({"model": name, "segment": label, "n": n, "rmse": (total / n) ** 0.5})
        return _table("model segment n rmse", rows)

    def test_predictions(self) -> Iterator[pa.Table]:
        for name in self._predictors:
            done = 0
            for split in self._splits:
                for start in range(0, len(split.test), _BATCH):
                    rows = split.test.to_table(start, start + _BATCH).drop_columns("rated_at")
                    predicted = self._assessments[name].predicted[done : (done := done + len(rows))]
                    yield rows.append_column("predicted", [predicted]).append_column(
                        "model", pa.repeat(name, len(rows))
                    )

    def _verdict_on(self, predictor: str, named: Sequence[str]) -> list[str]:
        rivals = [name for name in named if predicts(name) and name != "mean"]
        if not rivals:
            return []
        best = self._errors.best(rivals)
        if self._rmse(best) >= self._rmse("mean") or not self._errors.differ(best, "mean"):
            return ["No model is a real improvement on the raw average: no gain is beyond noise."]
        gain = 1 - self._rmse(best) / self._rmse("mean")
        verdict = [f"{best} has the lowest test RMSE, {gain:.1%} below the raw average's, which is beyond noise."]
        if best != predictor:
            verdict.append(f"{predictor} is within noise of it and is named first, so it is the predictor.")
        return verdict

    def _rmse(self, name: str) -> float:
        return float(np.sqrt(self._errors.loss(name).value))

    def _squared_errors(self, name: str) -> Floats:
        return np.square(self._ratings - self._assessments[name].predicted)

    @cached_property
    def _ratings(self) -> Floats:
        return np.concatenate([np.empty(0), *(split.test.values for split in self._splits)])

    @cached_property
    def _errors(self) -> Contest:
        tests = [split.test for split in self._splits]
        everyone, _ = Ids.encode(pa.chunked_array([test.users.text for test in tests], pa.string()))
        users = np.concatenate([np.empty(0, int), *(everyone.indices(t.users.text)[t.user_index] for t in tests)])
        counts = np.bincount(users)
        losses = {name: np.bincount(users, self._squared_errors(name))[counts > 0] for name in self._predictors}
        return Contest(losses, counts[counts > 0])

    @cached_property
    def _lists(self) -> Contest:
        losses = {name: -assessment.ndcg for name, assessment in self._assessments.items()}
        return Contest(losses, np.ones(len(losses["mean"])))

    def _segmentations(self) -> Iterator[tuple[list[str], Indices]]:
        """Ways to divide the test ratings: the segments' names, and each rating's segment."""
        if not self._splits:
            return
        users, items = [], []
        for train, test, known in self._splits:
            history = train if known is None else known
            user_counts = or_zero(history.by_user.counts, history.users.indices(test.users.text))
            item_counts = or_zero(train.item_counts, train.items.indices(test.items.text))
            users.append((np.digitize(user_counts, _ACTIVITY_BANDS) - 1)[test.user_index])
            items.append((np.digitize(item_counts, _ACTIVITY_BANDS) - 1)[test.item_index])
        for side, bands in (("users", users), ("items", items)):
            middle = [f"{low}–{high - 1}" for low, high in pairwise(_ACTIVITY_BANDS[1:])]
            sizes = [*middle, f"{_ACTIVITY_BANDS[-1]}+"]
            yield [f"cold {side}", *(f"{side} with {size} ratings" for size in sizes)], np.concatenate(bands)
        if len(self._splits) > 1:
            numbers = np.arange(len(self._splits), dtype=np.int32)
            yield [f"fold {number + 1}" for number in numbers], numbers.repeat([len(one.test) for one in self._splits])


def _table(columns: str, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    return pa.table({column: [row.get(column) for row in rows] for column in columns.split()})
