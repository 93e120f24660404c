"""One run's modelling, a step at a time: split, fit each model, evaluate, choose, refit."""

import json
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from recommender.dataset.ratings import Ratings
from recommender.dataset.saving import load_events, save_events
from recommender.dataset.splitting import Split, default_method, given_split, splits
from recommender.evaluation import model_tables as parameters
from recommender.evaluation.assessment import Assessment, assess
from recommender.evaluation.capacity import affordable
from recommender.evaluation.leaderboard import Choice, Leaderboard
from recommender.evaluation.options import ExperimentSettings
from recommender.evaluation.trainer import Recipe, Trainer
from recommender.lists.recommender import Recommender
from recommender.models.base import Progress
from recommender.models.registry import DEFAULT_MODELS

FEWEST_TEST_RATINGS = 10  # unless a split is asked for by name
_ALWAYS_FITTED = ("mean", "popular")
_REFITTED_IF_NAMED = ("baseline", "item_knn", "user_knn")  # quick to fit, and they have tables of their own


class Experiment:
    """Steps share their work through `folder`, so each may run in another process: pickling passes only that path."""

    def __init__(
        self, ratings: Ratings, test: Ratings | None, settings: ExperimentSettings, folder: Path, named: list[str]
    ) -> None:
        self.ratings, self._test, self._settings, self._folder, self._named = ratings, test, settings, folder, named
        self.split_name = "given" if test is not None else settings.split or default_method(ratings)
        self.reported = list(dict.fromkeys([*named, "mean"]))
        self.notes: list[str] = []
        self._sharing = threading.Lock()

    @classmethod
    def prepare(
        cls, ratings: Ratings, test: Ratings | None, settings: ExperimentSettings, folder: Path
    ) -> "Experiment":
        """Leave out or refuse what cannot fit in memory, and split."""
        asked = settings.models or DEFAULT_MODELS
        named, notes = affordable(asked, bool(settings.models), Recipe(settings.grids()), ratings.shape)
        experiment = cls(ratings, test, settings, folder, named)
        experiment.notes += notes
        if not experiment.is_split:
            experiment.notes.append("The data is too small to split: it was fitted whole, and there is no test RMSE.")
        elif shared := test is not None and len(ratings) - len(experiment._splits[0].train):
            experiment.notes.append(f"Test pairs that are also in the sources ({shared:,}) were left out of train.")
        return experiment

    @property
    def is_split(self) -> bool:
        return bool(self._splits)

    @property
    def waves(self) -> list[list[str]]:
        """The order to fit in. The models of one wave do not need each other."""
        return self._recipe.waves([*_ALWAYS_FITTED, *self._named])

    def fit(self, name: str, progress: Progress | None = None) -> None:
        started = time.perf_counter()
        for done, trainer in enumerate(self._trainers):
            trainer.fit(name, progress and _share_of(progress, done, len(self._trainers)))
        self._seconds_file(name).write_text(str((time.perf_counter() - started) / len(self._trainers)))

    def evaluate(self, name: str) -> None:
        assess(name, self._trainers, self._splits).save(self._folder / "assessments" / name)

    def choose(self) -> Choice:
        return self._leaderboard.choose(self._named, self.ratings.n_items)._replace(split=self.split_name)

    def refit_order(self, choice: Choice) -> list[str]:
        extras = [name for name in _REFITTED_IF_NAMED if name in self._named]
        waves = self._recipe.waves(["popular", choice.predictor, choice.ranker, *extras])
        return [name for wave in waves for name in wave]

    def refit(self, name: str, progress: Progress | None = None) -> None:
        self._final.fit(name, progress)

    def recommender(self, choice: Choice) -> Recommender:
        edges = Assessment.load(self._folder / "assessments" / choice.predictor).edges
        predicting = self._final.recommender(self._final.fit(choice.predictor))
        return replace(predicting, ranker=self._final.fit(choice.ranker), edges=tuple(edges.tolist()) or None)

    def tables(self, choice: Choice) -> dict[str, Iterable[pa.Table]]:
        """Each table in pieces, of which there may be none. The large ones are computed as they are read."""
        board = self._leaderboard
        seconds = {name: float(self._seconds_file(name).read_text()) for name in self.reported}
        published = {name: self._final.fit(name) for name in self.refit_order(choice)}
        by_items = [published[name] for name in ("item_knn", choice.predictor, *published) if name in published]
        trials = {name: self._trainers[0].trials(name) for wave in self.waves for name in wave}
        return {
            "rmse_report": [board.rmse_report(choice.predictor, seconds)],
            "ranking_report": [board.ranking_report(choice.ranker)],
            "segment_report": [board.segment_report()],
            "test_predictions": board.test_predictions(),
            "tuning_trials": parameters.tuning_trials(trials),
            "user_biases": parameters.biases(published.values(), "users"),
            "item_biases": parameters.biases(published.values(), "items"),
            "user_factors": parameters.factors(published.values(), "users"),
            "item_factors": parameters.factors(published.values(), "items"),
            "similar_items": parameters.neighbors(by_items, "items"),
            "similar_users": parameters.neighbors([published["user_knn"]] if "user_knn" in published else [], "users"),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """The ratings are written only now, when another process first needs them."""
        plan = self._folder / "plan.json"
        with self._sharing:
            if not plan.exists():
                save_events(self.ratings, self._folder / "ratings")
                if self._test is not None:
                    save_events(self._test, self._folder / "test")
                settings = self._settings.model_dump(mode="json", include=set(ExperimentSettings.model_fields))
                plan.write_text(json.dumps({"settings": settings, "named": self._named}), encoding="utf-8")
        return _reopen, (self._folder,)

    @cached_property
    def _recipe(self) -> Recipe:
        # Validation imitates the test: it looks ahead in time only where the test does.
        method = self.split_name if self.split_name in ("latest", "time") else "random"
        return Recipe(self._settings.grids(), self._settings.seed, self._settings.liked, method)

    @cached_property
    def _splits(self) -> list[Split]:
        if self._test is not None:
            return [given_split(self.ratings, self._test)]
        settings = self._settings
        made = splits(
            self.ratings, self.split_name, test_size=settings.test_size, n_folds=settings.folds, seed=settings.seed
        )
        return made if settings.split or sum(len(one.test) for one in made) >= FEWEST_TEST_RATINGS else []

    @cached_property
    def _trainers(self) -> list[Trainer]:
        trains = [split.train for split in self._splits] or [self.ratings]
        return [Trainer(train, self._recipe, self._folder / f"fold-{fold}") for fold, train in enumerate(trains)]

    @cached_property
    def _final(self) -> Trainer:
        evaluated = self._trainers[0]
        if evaluated.train is self.ratings:
            return evaluated
        return Trainer(self.ratings, self._recipe, self._folder / "final", previous=evaluated)

    @cached_property
    def _leaderboard(self) -> Leaderboard:
        assessments = {name: Assessment.load(self._folder / "assessments" / name) for name in self.reported}
        return Leaderboard(assessments, self._splits)

    def _seconds_file(self, name: str) -> Path:
        return self._folder / f"{name}.seconds"


def _reopen(folder: Path) -> Experiment:
    plan = json.loads((folder / "plan.json").read_bytes())
    test = Ratings.of(load_events(folder / "test")) if (folder / "test").exists() else None
    settings = ExperimentSettings.model_validate(plan["settings"])
    return Experiment(Ratings.of(load_events(folder / "ratings")), test, settings, folder, plan["named"])


def _share_of(progress: Progress, done: int, total: int) -> Progress:
    return lambda fraction: progress((done + fraction) / total)
