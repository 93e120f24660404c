"""`recommender.compare`: a run's split, fits and leaderboard, on data in memory. Nothing is refitted or published."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from recommender.api.estimator import Estimator, ModelLike, as_estimator
from recommender.api.lineup import Lineup
from recommender.api.progress import Meter, metered
from recommender.dataset.events import Events
from recommender.display import card
from recommender.errors import RecommenderError
from recommender.evaluation.assessment import assess
from recommender.evaluation.leaderboard import Leaderboard
from recommender.evaluation.meaning import has_one_rating_value, interpreted
from recommender.evaluation.options import ExperimentSettings
from recommender.evaluation.plan import Plan, make_plan
from recommender.evaluation.trainer import Trainer
from recommender.lists.rules import NO_RULES
from recommender.models.registry import AVERAGE, LIST_YARDSTICKS, MODELS, SIGNALS, model_class
from recommender.settings import checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("recommender")

# The columns that rmse_report and ranking_report both have.
_OF_RATINGS = {"chosen": "predictor", "gap": "rmse_gap", "beyond_noise": "rmse_beyond_noise"}
_OF_LISTS = {"chosen": "ranker", "gap": "ndcg_gap", "beyond_noise": "ndcg_beyond_noise"}
_FIRST = ("model", "test_rmse", "ndcg", "rmse_low", "rmse_high", *_OF_RATINGS.values(), *_OF_LISTS.values())


class Comparison(pd.DataFrame):
    """A row for each model. `verdict` says how they were tested and what came of it. A slice is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["verdict"]
    verdict: list[str]

    def figure(self) -> "Figure":
        """The report's chart of each predictor's test RMSE, on its confidence interval."""
        from recommender.report.charts import rmse_intervals  # the charts' library is slow to load

        if "test_rmse" not in self or not len(tested := self.dropna(subset="test_rmse")):
            raise RecommenderError("No predicted rating was tested, so there is no RMSE to draw.")
        rows: Any = tested.rename(columns={"predictor": "chosen"}).to_dict("records")
        return rmse_intervals(rows).figure

    def _repr_html_(self) -> str:
        return card("Comparison", {}, [self], self.verdict)


def compare(
    data: Events | pd.DataFrame,
    models: ModelLike | Iterable[ModelLike] | Mapping[str, ModelLike] | None = None,
    split: str | None = None,
    *,
    test: Events | pd.DataFrame | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    liked: float | None = None,
    weights: Mapping[str, float] | None = None,
    repeats: bool | None = None,
    progress: bool = True,
) -> Comparison:
    """The leaderboard that a run would give: rmse_report and ranking_report, as one DataFrame.

    `models` are names, classes or configured models, preferred first, or a dict of them by the names to show. They
    are left unfitted. The rest is as in a run's settings, and `folds` alone asks for the kfold split.
    """
    if test is not None and (split or test_size or folds):
        raise RecommenderError("test= takes the place of a split: leave out split, test_size and folds.")
    if folds is not None and split not in (None, "kfold"):
        raise RecommenderError(f"folds= is for the kfold split, not for {split!r}.")
    given = {"split": split, "test_size": test_size, "seed": seed, "liked": liked, "repeats": repeats}
    given |= {} if folds is None else {"split": "kfold", "folds": folds}
    settings = checked(ExperimentSettings, given | {"weights": weights or {}})
    entrants = {} if models is None else labelled(models)
    with metered(progress) as meter:
        events, held_out = Events.of(data), None if test is None else Events.of(test)
        events = interpreted(events.without_ratings() if has_one_rating_value(events) else events, settings)
        if held_out is not None and settings.weights:
            held_out = held_out.weighted(settings.weights)
        everyone = Lineup({name: part for one in entrants.values() for name, part in one._parts.items()})
        everyone.update({label: one._member for label, one in entrants.items()})
        plan = make_plan(events, held_out, settings, list(entrants), everyone.recipe(settings.seed), publishes=False)
        for note in (*plan.notes, *plan.warnings):
            log.warning(note)
        return _as_frame(*_assessed(plan, entrants, meter), plan)


def labelled(models: ModelLike | Iterable[ModelLike] | Mapping[str, ModelLike]) -> dict[str, Estimator]:
    """Each under its own name or, where another row has that, as it was written: `ALS(factors=8)`."""
    if isinstance(models, Mapping):
        entrants = {str(label): as_estimator(one) for label, one in models.items()}
        for label in entrants.keys() & (MODELS | SIGNALS):
            if entrants[label].kind is not model_class(label):
                raise RecommenderError(f"There is already a model called {label}. Give yours another name.")
    else:
        listed = models.replace(",", " ").split() if isinstance(models, str) else models
        given = [as_estimator(one) for one in (listed if isinstance(listed, Iterable) else [listed])]
        rows, entrants = Counter([*(one.name for one in given), AVERAGE, *LIST_YARDSTICKS]), {}
        for one in given:
            label = repr(one) if rows[one.name] > 1 and one._given else one.name
            if entrants.setdefault(label, one).kind is not one.kind:
                raise RecommenderError(f"Two models are called {label}. Give a dict, with a name for each.")
    if not entrants:
        raise RecommenderError("Name at least one model, or leave models out to compare those that suit the data.")
    return entrants


def _assessed(plan: Plan, entrants: Mapping[str, Estimator], meter: Meter) -> tuple[Leaderboard, dict[str, float]]:
    """The models share their parts' fits, but for one that was given parts of its own. None changes another."""

    def trainers_for(lineup: Lineup) -> list[Trainer]:
        recipe = replace(lineup.recipe(plan.recipe.seed), holdout=plan.recipe.holdout)
        return [Trainer(train, recipe) for train in [split.train for split in plan.splits] or [plan.events]]

    names = {label: repr(one) if label in MODELS and one._given else label for label, one in entrants.items()}
    shared = trainers_for(Lineup({names[label]: one._member for label, one in entrants.items() if not one._parts}))
    assessments, seconds = {}, {}
    for label in plan.reported:
        name, trainers = names.get(label, label), shared
        if label in entrants and entrants[label]._parts:
            name, trainers = entrants[label].name, trainers_for(entrants[label]._lineup)
        for fold, trainer in enumerate(trainers, 1):
            where = f", fold {fold} of {len(trainers)}" if len(trainers) > 1 else ""
            for wave in trainer.recipe.waves([name], plan.shape):
                for part in wave:
                    trainer.fit(part, meter.step(f"fit {part}{where}"))
        meter.step(f"evaluate {label}")
        assessments[label] = assess(name, trainers, plan.splits, NO_RULES)
        seconds[label] = trainers[0].record(name).seconds
    return Leaderboard(assessments, plan), seconds


def _as_frame(board: Leaderboard, seconds: Mapping[str, float], plan: Plan) -> Comparison:
    choice = board.choose()
    frame = board.ranking_report(choice.ranker).to_pandas().rename(columns=_OF_LISTS)
    if choice.predictor:
        errors = board.rmse_report(choice.predictor, seconds).to_pandas().rename(columns=_OF_RATINGS)
        frame = frame.merge(errors, "left", "model").sort_values("test_rmse", kind="stable", ignore_index=True)
        frame = frame.assign(predictor=frame.model == choice.predictor, n_test=frame.n_test.astype("Int64"))
    frame["fit_seconds"] = frame.model.map(seconds)
    tests = {name: "boolean" for name in frame if name.endswith("beyond_noise")}
    frame = frame.astype({name: float for name in frame if frame[name].isna().all()} | tests)
    comparison = Comparison(frame[list(dict.fromkeys([*(name for name in _FIRST if name in frame), *frame]))])
    comparison.verdict = [*choice.verdict, *plan.notes]
    return comparison
