"""Fits each model once on one training set, with its parts and its tuning."""

import fcntl
import json
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.paging import paged
from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import Holdout
from recommender.errors import RecommenderError
from recommender.evaluation.recipe import Recipe
from recommender.evaluation.search import search
from recommender.evaluation.tuning import Trial
from recommender.kernels.threads import serial_blas
from recommender.lists.recommender import Recommender
from recommender.lists.top import Request, nominated
from recommender.models.base import FitContext, Model, Progress, Validation
from recommender.models.intervals import calibrated_edges
from recommender.models.own import is_own
from recommender.models.probing import probe
from recommender.models.registry import fallback_name
from recommender.models.saving import load_model, save_model
from recommender.settings import ModelSettings

_FEWEST_VALIDATION_EVENTS = 5
_ENOUGH_TO_CALIBRATE = 2_000_000  # events
_WORTH_PAGING = 100_000_000  # bytes
_VALIDATION_SEED = 101  # added, as the split's own seed would hold out the same users' luck twice


class Held(NamedTuple):
    """A trainer on the earlier or larger part of some events, and the rest of them."""

    trainer: "Trainer"
    held_out: Events
    holdout: Holdout


class FitRecord(NamedTuple):
    seconds: float
    trials: list[Trial]  # what was tried on validation to settle the settings


class Trainer:
    """With a `folder`, fits are saved there and shared between processes. With `previous`, this is a refit."""

    def __init__(
        self, train: Events, recipe: Recipe, folder: Path | None = None, previous: "Trainer | None" = None
    ) -> None:
        if not len(train):
            raise RecommenderError("There are no ratings or events to learn from.")
        self.train, self.recipe = train, recipe
        self._folder, self._previous = folder, previous
        self._settings_of: Callable[[str, Progress], ModelSettings] = self._tuned
        self._models: dict[str, Model[Any]] = {}
        self._chosen: dict[str, tuple[ModelSettings, list[Trial]]] = {}
        self._records: dict[str, FitRecord] = {}
        self._locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)

    def fit(self, name: str, progress: Progress | None = None) -> Model[Any]:
        with self._locks[name], self._claimed(name):
            if name not in self._models and self._folder and (self._folder / name).exists():
                load_model(name, self._folder, self.train, self._models)
            if name not in self._models:
                self._fit_anew(name, progress or _quiet)
            return self._models[name]

    def record(self, name: str) -> FitRecord:
        if name not in self._records and not (self._folder and (self._folder / name).exists()):
            self.fit(name)
        if name not in self._records and self._folder:
            seconds, trials = json.loads((self._folder / name / "record.json").read_bytes())
            return FitRecord(seconds, [Trial(*one) for one in trials])
        return self._records[name]

    def recommender(self, model: Model[Any]) -> Recommender:
        """`model` on its own: as the ranker and, if it can be, the predictor."""
        return Recommender(model, self.fit(fallback_name(self.train.shape)), model if model.predicts else None)

    def edges(self, name: str) -> tuple[float, float] | None:
        """Of the predictor's interval, from its errors on validation. None where it has a posterior, or too little."""
        if self.fit(name).deviations() is not None or self._calibration is None:
            return None
        inner, held_out, _ = self._calibration
        if not held_out.ratings:
            return None
        trial, ratings = inner.recommender(inner.fit(name)), Ratings.of(held_out)
        pairs = *ratings.indices_in(inner.train), ratings.times
        return calibrated_edges(ratings.values - trial.unclipped(*pairs), trial.widths(*pairs))

    @cached_property
    def validation(self) -> Held | None:
        """None where there is too little to split. Whoever makes a refit sets it, to the evaluated split."""
        return self._held_from(self.train, self._folder and self._folder / "validation")

    def release(self) -> None:
        """Free the fits on validation, which nothing needs once the models are evaluated."""
        self.validation = self._calibration = None

    def page_out(self, folder: Path) -> None:
        """The fits stay as they are, but their large arrays take memory only while they are read."""
        for model in self._models.values():
            for name, value in model.learned().items():
                if isinstance(value, np.ndarray) and value.nbytes > _WORTH_PAGING and not value.dtype.hasobject:
                    setattr(model, name, paged(value, folder))

    def forget_fits(self) -> None:
        """Their records stay."""
        self._models.clear()

    def fit_with(
        self,
        name: str,
        settings: ModelSettings,
        progress: Progress | None = None,
        earlier: Model[Any] | None = None,
        shared: dict[Any, Any] | None = None,
    ) -> Model[Any]:
        """A fit that is not kept."""
        kind, shape = self.recipe.kind(name), self.train.shape
        kind.memory(settings, shape)
        parts = earlier.parts if earlier else kind.part_names(settings, shape)  # a refit keeps the evaluated form
        model = kind(settings, self.train, {part: self.fit(part) for part in parts}, name)
        with serial_blas():
            model.fit(FitContext(self.recipe.seed, progress or _quiet, self._offer_validation, earlier, shared))
            if is_own(kind):
                probe(model)
        return model

    @contextmanager
    def _claimed(self, name: str) -> Iterator[None]:
        """Waits for another process that is making the same fit."""
        if not self._folder or name in self._models:
            yield
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / f"{name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _fit_anew(self, name: str, progress: Progress) -> None:
        if lacking := self.recipe.kind(name).lacks(self.train.shape):
            raise RecommenderError(f"The model {name} needs {lacking}, which this data does not have.")
        earlier, started = self._previous.fit(name) if self._previous else None, time.perf_counter()
        settings = earlier.settings if earlier else self._settings_of(name, progress)
        model = self._models[name] = self.fit_with(name, settings, progress, earlier)
        self._records[name] = FitRecord(time.perf_counter() - started, self._chosen.get(name, (None, []))[1])
        if self._folder:
            with tempfile.TemporaryDirectory(dir=self._folder) as draft:
                save_model(model, Path(draft))
                Path(draft, name, "record.json").write_text(json.dumps(self._records[name]), encoding="utf-8")
                Path(draft, name).rename(self._folder / name)

    def _offer_validation(self) -> Validation | None:
        if self.validation is None:
            return None
        inner, held_out, holdout = self.validation
        return Validation(held_out, holdout, inner.fit, lambda model, users: nominated(model, Request(users)))

    @cached_property
    def _calibration(self) -> Held | None:
        """Two quantiles need no second fit of all the data."""
        if len(self.train) <= _ENOUGH_TO_CALIBRATE:
            return self.validation
        some = self.train.of_some_users(_ENOUGH_TO_CALIBRATE, self.recipe.seed + 2 * _VALIDATION_SEED)
        return self._held_from(some, self._folder and self._folder / ".calibration")

    def _held_from(self, events: Events, folder: Path | None) -> Held | None:
        holdout = (self.recipe.holdout or Holdout.suited_to(events)).for_validation
        rest, held_out, _ = holdout.divide(events, self.recipe.seed + _VALIDATION_SEED)
        if len(held_out) < _FEWEST_VALIDATION_EVENTS or not len(rest) or bool(rest.ratings) != bool(events.ratings):
            return None
        inner = Trainer(rest.judged_like(self.train), self.recipe, folder)
        inner._settings_of, inner.validation = self._settings_of, None
        return Held(inner, held_out.judged_like(self.train), holdout)

    def _tuned(self, name: str, progress: Progress) -> ModelSettings:
        if name in self._models:
            settled: ModelSettings = self._models[name].settings
            return settled
        if name not in self._chosen:
            ladders = [self.recipe.kind(name).ladder(settings, self.train) for settings in self.recipe.grid(name)]
            if sum(map(len, ladders)) == 1 or self.validation is None:
                self._chosen[name] = ladders[0][len(ladders[0]) // 2], []
            else:
                (inner, held_out, _), shared = self.validation, dict[Any, Any]()
                self._chosen[name] = search(
                    ladders,
                    lambda one: inner.recommender(inner.fit_with(name, one, shared=shared)),
                    held_out,
                    self.recipe.seed,
                    progress,
                )
        return self._chosen[name][0]


def _quiet(fraction: float) -> None:
    pass
