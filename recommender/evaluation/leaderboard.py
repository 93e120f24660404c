"""Compares the assessed models, chooses two, and writes the reports."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import Ids
from recommender.dataset.ratings import Ratings
from recommender.evaluation.assessment import Assessment
from recommender.evaluation.plan import Plan
from recommender.evaluation.significance import Contest
from recommender.kernels.arrays import Floats, Indices
from recommender.models.base import or_zero
from recommender.models.registry import AVERAGE

SMALL_CATALOGUE = 50
_ACTIVITY_BANDS = (0, 1, 5, 20, 100)  # each band's fewest training ratings
_BATCH = 1_000_000
_RMSE_COLUMNS = (
    "model train_rmse test_rmse test_mae improvement_pct n_test fit_seconds chosen rmse_low rmse_high gap beyond_noise "
    "interval_width interval_coverage"
)
_RANKING_COLUMNS = "model ndcg recall precision coverage chosen gap beyond_noise n_users yardstick"


class Choice(NamedTuple):
    """`gain` is the share by which the predictor's RMSE is below `mean`'s, and `gain_error` its standard error."""

    predictor: str | None  # None where there are no ratings
    ranker: str
    verdict: list[str]
    split: str | None = None  # None where nothing was tested
    repeats: bool = False
    gain: float | None = None
    gain_error: float | None = None


class Leaderboard:
    def __init__(self, assessments: Mapping[str, Assessment], plan: Plan) -> None:
        self._assessments, self._plan = assessments, plan
        self._predictors = [name for name in assessments if plan.recipe.kind(name).predicts]
        self._splits = [split for split in plan.splits if split.test.ratings]  # those that test a predictor
        self._tests = [Ratings.of(split.test) for split in self._splits]

    def choose(self) -> Choice:
        plan = self._plan
        predicting = [name for name in plan.named if name in self._predictors]
        predictor = self._errors.winner(predicting or [AVERAGE]) if self._predictors else None
        is_small = plan.events.n_items < SMALL_CATALOGUE and plan.events.is_all_rated and predictor != AVERAGE
        ranker = str(predictor) if is_small else self._lists.winner(sorted(plan.named, key=predicting.__contains__))
        verdict = self._verdict_on_lists(ranker)
        if predictor and self._splits:
            verdict += self._verdict_on(predictor, [name for name in predicting if name != AVERAGE])
        verdict += [f"With fewer than {SMALL_CATALOGUE} items, lists follow the predicted rating."] * is_small
        untested = f"Nothing could be tested, so {predictor or ranker} is used: it is the first model named."
        verdict.append(plan.split_in_words if plan.splits else untested)
        choice = Choice(predictor, ranker, verdict, plan.split_name if plan.splits else None, plan.shape.repeats)
        if not (predictor and self._splits and self._rmse(AVERAGE)):
            return choice
        ratio, gap = self._rmse(predictor) / self._rmse(AVERAGE), self._errors.gap(predictor, AVERAGE)
        error = gap.standard_error / (self._rmse(AVERAGE) * (self._rmse(AVERAGE) + self._rmse(predictor)))
        return choice._replace(gain=1 - ratio, gain_error=error if np.isfinite(error) else None)

    def rmse_report(self, predictor: str | None, fit_seconds: Mapping[str, float]) -> pa.Table:
        rows = []
        for name in self._predictors:
            assessment = self._assessments[name]
            row: dict[str, Any] = {
                "model": name,
                "train_rmse": assessment.train_rmse.mean(),
                "n_test": len(self._ratings),
            }
            row |= {"fit_seconds": fit_seconds[name], "chosen": name == predictor}
            if predictor and self._splits:
                squared, _, margin = self._errors.loss(name)
                row |= {
                    "test_rmse": self._rmse(name),
                    "test_mae": np.abs(self._ratings - assessment.predicted).mean(),
                    "improvement_pct": 100 * (1 - self._rmse(name) / self._rmse(AVERAGE))
                    if self._rmse(AVERAGE)
                    else 0.0,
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
            row: dict[str, Any] = {
                "model": name,
                "chosen": name == ranker,
                "n_users": len(assessment.ndcg),
                "yardstick": name in self._plan.yardsticks,
            }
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
            for test in self._tests:
                for start in range(0, len(test), _BATCH):
                    rows = test.to_table(start, start + _BATCH).drop_columns("rated_at")
                    predicted = self._assessments[name].predicted[done : (done := done + len(rows))]
                    yield rows.append_column("predicted", [predicted]).append_column(
                        "model", pa.repeat(name, len(rows))
                    )

    def _verdict_on_lists(self, ranker: str) -> list[str]:
        if not len(self._lists.counts):
            return ["The lists were not tested: no known user liked anything in the test."] if self._plan.splits else []
        best = self._lists.best(self._plan.yardsticks)
        own, theirs = (float(self._assessments[name].ndcg.mean()) for name in (ranker, best))
        if ranker == best:
            return [
                f"The lists are those of {ranker}, a simple yardstick, with NDCG {own:.4f}: no other model did better."
            ]
        change = f" ({own / theirs - 1:+.0%})" if theirs else ""
        figures = f"the best yardstick, {best}: NDCG {own:.4f} against {theirs:.4f}{change}"
        if not self._lists.differ(ranker, best):
            return [f"The lists of {ranker} are no different, beyond noise, from {figures}."]
        return [
            f"The lists of {ranker} {'beat' if own > theirs else 'are worse than'} {figures}, which is beyond noise."
        ]

    def _verdict_on(self, predictor: str, rivals: Sequence[str]) -> list[str]:
        if not rivals:
            return []
        best = self._errors.best(rivals)
        if self._rmse(best) >= self._rmse(AVERAGE) or not self._errors.differ(best, AVERAGE):
            unbeaten = ["No model is a real improvement on the raw average: no gain is beyond noise."]
            why = f"{predictor} is the predictor only because it is named first, and is within noise of the best."
            return unbeaten + [why] * (predictor != best)
        gain = 1 - self._rmse(best) / self._rmse(AVERAGE)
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
        return np.concatenate([np.empty(0), *(test.values for test in self._tests)])

    @cached_property
    def _errors(self) -> Contest:
        tests = self._tests
        everyone, _ = Ids.encode(pa.chunked_array([test.users.text for test in tests], pa.string()))
        users = np.concatenate([np.empty(0, int), *(everyone.indices(t.users.text)[t.user_index] for t in tests)])
        counts = np.bincount(users)
        losses = {name: np.bincount(users, self._squared_errors(name))[counts > 0] for name in self._predictors}
        return Contest(losses, counts[counts > 0])

    @cached_property
    def _lists(self) -> Contest:
        losses = {name: -assessment.ndcg for name, assessment in self._assessments.items()}
        return Contest(losses, np.ones(len(losses[self._plan.named[0]])))

    def _segmentations(self) -> Iterator[tuple[list[str], Indices]]:
        """Ways to divide the test ratings: the segments' names, and each rating's segment."""
        if not self._splits:
            return
        users, items = [], []
        for (events, _, known), test in zip(self._splits, self._tests, strict=True):
            train = Ratings.of(events)
            history = train if known is None else known.ratings or known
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
            yield [f"fold {number + 1}" for number in numbers], numbers.repeat([len(test) for test in self._tests])


def _table(columns: str, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    return pa.table({column: [row.get(column) for row in rows] for column in columns.split()})
