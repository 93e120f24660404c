"""Fits each model once on one training set, with its parts and its tuning."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import default_method, split
from recommender.errors import RecommenderError
from recommender.evaluation.metrics import list_quality, prediction_errors
from recommender.evaluation.significance import Contest
from recommender.evaluation.tuning import Trial, climb, grid
from recommender.kernels.arrays import Floats
from recommender.kernels.threads import serial_blas
from recommender.lists.recommender import Recommender
from recommender.models.base import FitContext, Model, Predictor, Progress, Validation
from recommender.models.registry import model_class
from recommender.models.saving import is_saved, load_model, save_model
from recommender.settings import ModelSettings

_VALIDATION_SHARE = 0.15
_FEWEST_VALIDATION_RATINGS = 5


@dataclass(frozen=True)
class Recipe:
    """What all the fits of a run share. `grids` has the settings to search, for models not left at their defaults."""

    grids: Mapping[str, Sequence[ModelSettings]]
    seed: int = 0
    liked: float | None = None
    validation_method: str | None = None

    def grid(self, name: str) -> Sequence[ModelSettings]:
        return self.grids.get(name) or grid(model_class(name).Settings, {})

    def parts(self, name: str) -> list[str]:
        return list(dict.fromkeys(part for one in self.grid(name) for part in model_class(name).part_names(one)))

    def waves(self, names: Sequence[str]) -> list[list[str]]:
        """`names` and their parts, grouped so that a model's parts are all in earlier groups."""
        depths: dict[str, int] = {}

        def depth(name: str, wholes: tuple[str, ...]) -> int:
            if name in wholes:
                raise RecommenderError(f"The model {name} cannot be built from itself.")
            depths[name] = max((depth(part, (*wholes, name)) + 1 for part in self.parts(name)), default=0)
            return depths[name]

        deepest = max(depth(name, ()) for name in names)
        return [[name for name in depths if depths[name] == level] for level in range(deepest + 1)]


class Trainer:
    """With a `folder`, fits are saved there and shared between processes. With `previous`, this is a refit."""

    def __init__(
        self, train: Ratings, recipe: Recipe, folder: Path | None = None, previous: "Trainer | None" = None
    ) -> None:
        if not len(train):
            raise RecommenderError("There are no ratings to learn from.")
        self.train, self.recipe = train, recipe
        self._folder, self._previous = folder, previous
        self._settings_of: Callable[[str, Progress], ModelSettings] = self._tuned
        self._models: dict[str, Model[Any]] = {}
        self._chosen: dict[str, ModelSettings] = {}
        self._trials: dict[str, list[Trial]] = {}
        self._locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)

    @cached_property
    def liked(self) -> float:
        return self.train.median if self.recipe.liked is None else self.recipe.liked

    def fit(self, name: str, progress: Progress | None = None) -> Model[Any]:
        with self._locks[name]:
            if name not in self._models and self._folder and is_saved(name, self._folder):
                load_model(name, self._folder, self.train, self._models)
            if name not in self._models:
                progress = progress or _quiet
                earlier = self._previous.fit(name) if self._previous else None
                settings = earlier.settings if earlier else self._settings_of(name, progress)
                self._models[name] = self._fit_with(name, settings, progress, earlier)
                if self._folder:
                    save_model(self._models[name], self._folder)
                    (self._folder / name / "trials.json").write_text(json.dumps(self._trials.get(name, [])))
            return self._models[name]

    def trials(self, name: str) -> list[Trial]:
        """What was tried on validation to settle the model's settings."""
        if name not in self._trials and self._folder:
            return [Trial(*one) for one in json.loads((self._folder / name / "trials.json").read_bytes())]
        return self._trials.get(name, [])

    def recommender(self, model: Model[Any]) -> Recommender:
        """`model` on its own: as the ranker and, if it can be, the predictor."""
        predictor = model if isinstance(model, Predictor) else self.fit("mean")
        assert isinstance(predictor, Predictor)
        return Recommender(predictor, model, self.fit("popular"))

    @cached_property
    def validation(self) -> "tuple[Trainer, Ratings] | None":
        """A trainer on most of train, and the ratings held out from it. None where there are too few."""
        method = self.recipe.validation_method or default_method(self.train)
        seed = self.recipe.seed + 101  # the split's own seed would hold out the same users' luck twice
        rest, held_out = split(self.train, method, test_size=_VALIDATION_SHARE, seed=seed)
        if len(held_out) < _FEWEST_VALIDATION_RATINGS or not len(rest):
            return None
        inner = Trainer(rest, replace(self.recipe, liked=self.liked))
        inner._settings_of = self._settings_of
        return inner, held_out

    def _fit_with(
        self, name: str, settings: ModelSettings, progress: Progress, earlier: Model[Any] | None = None
    ) -> Model[Any]:
        def validation() -> Validation | None:
            return None if self.validation is None else Validation(self.validation[1], self.validation[0].fit)

        kind = model_class(name)
        kind.memory(settings, self.train.shape)
        model = kind(settings, self.train, {part: self.fit(part) for part in kind.part_names(settings)})
        with serial_blas():
            model.fit(FitContext(self.recipe.seed, lambda: self.liked, progress, validation, earlier))
        return model

    def _tuned(self, name: str, progress: Progress) -> ModelSettings:
        if name in self._models:
            settled: ModelSettings = self._models[name].settings
            return settled
        if name not in self._chosen:
            ladders = [model_class(name).ladder(settings, self.train) for settings in self.recipe.grid(name)]
            if sum(map(len, ladders)) == 1 or self.validation is None:
                self._chosen[name] = ladders[0][len(ladders[0]) // 2]
            else:
                self._chosen[name] = self._search(name, ladders, *self.validation, progress)
        return self._chosen[name]

    def _search(
        self, name: str, ladders: list[list[ModelSettings]], inner: "Trainer", held_out: Ratings, progress: Progress
    ) -> ModelSettings:
        predicts = issubclass(model_class(name), Predictor)
        losses: dict[str, Floats] = {}  # per user, by the settings' JSON
        tried: dict[str, ModelSettings] = {}

        def trial(settings: ModelSettings) -> str:
            if (key := settings.model_dump_json()) not in tried:
                candidate = inner.recommender(inner._fit_with(name, settings, _quiet))
                if predicts:
                    losses[key] = held_out.by_user.sums(np.square(prediction_errors(candidate, held_out)))
                else:
                    hit = self.liked if candidate.ranker.ranks_liked else -np.inf
                    losses[key] = -list_quality(candidate, held_out, hit, self.recipe.seed).ndcg
                tried[key] = settings
                progress(len(tried) / (sum(map(len, ladders)) + 1))
            return key

        def beats(challenger: ModelSettings, holder: ModelSettings) -> bool:
            """Only beyond noise: a ladder's middle rung is a good guess, which chance should not overturn."""
            held, challenging = trial(holder), trial(challenger)
            contest = Contest(losses, np.ones(len(losses[held])))
            return contest.winner([held, challenging]) == challenging

        best = min((trial(climb(ladder, beats)) for ladder in ladders), key=lambda key: losses[key].sum())
        varied = {
            field for settings in tried.values() for field, value in settings if value != getattr(tried[best], field)
        }
        self._trials[name] = []
        for key, settings in tried.items():
            total = abs(float(losses[key].sum()))
            value = (total / len(held_out)) ** 0.5 if predicts else total / max(len(losses[key]), 1)
            searched = settings.model_dump(include=varied)
            self._trials[name].append(Trial(searched, "rmse" if predicts else "ndcg", value, key == best))
        return tried[best]


def _quiet(fraction: float) -> None:
    pass
