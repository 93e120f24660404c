"""The fits of one run. Each is made when it is first asked for, so they may be asked for in any order."""

import json
import threading
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from recommender.dataset.events import Events
from recommender.dataset.saving import load_events, save_events
from recommender.evaluation.assessment import Assessment, assess
from recommender.evaluation.leaderboard import SMALL_CATALOGUE, Choice, Leaderboard
from recommender.evaluation.options import ExperimentSettings
from recommender.evaluation.plan import GIVEN, make_plan
from recommender.evaluation.trainer import Held, Trainer
from recommender.lists.recommender import Recommender
from recommender.lists.rules import NO_RULES, Rules
from recommender.models.base import Progress
from recommender.models.own import Imports, import_again, imported
from recommender.models.registry import fallback_name


class Experiment:
    """With a `folder`, work is shared through it, and a step may run in another process: pickling passes the path."""

    def __init__(
        self,
        events: Events,
        test: Events | None,
        settings: ExperimentSettings,
        rules: Rules = NO_RULES,
        folder: Path | None = None,
    ) -> None:
        self.plan = make_plan(events, test, settings)
        self._given, self.rules, self._folder = (events, test, settings), rules, folder
        trains = [split.train for split in self.plan.splits] or [self.plan.events]
        self.trainers = [
            Trainer(train, self.plan.recipe, folder and folder / f"fold-{fold}") for fold, train in enumerate(trains)
        ]
        self._assessments: dict[str, Assessment] = {}
        self._sharing = threading.Lock()

    def fit(self, name: str, progress: Progress | None = None) -> None:
        for done, trainer in enumerate(self.trainers):
            trainer.fit(name, progress and _share_of(progress, done, len(self.trainers)))
            # Beside the other parts, and not one after another in the step of the model that they make up.
            if self._folder and name in self.plan.parts_to_validate and trainer.validation:
                trainer.validation.trainer.fit(name)

    def evaluate(self, name: str) -> None:
        place = self._folder and self._folder / "assessments" / name
        if name not in self._assessments and place and place.exists():
            self._assessments[name] = Assessment.load(place)
        if name not in self._assessments:
            self._assessments[name] = assess(name, self.trainers, self.plan.splits, self.rules)
            if place:
                self._assessments[name].save(place)

    @cached_property
    def leaderboard(self) -> Leaderboard:
        for name in self.plan.reported:
            self.evaluate(name)
        for trainer in self.trainers:
            trainer.release()
        return Leaderboard({name: self._assessments[name] for name in self.plan.reported}, self.plan)

    def refit_order(self, choice: Choice) -> list[str]:
        """The published models, parts first."""
        plan = self.plan
        extras = [name for name in plan.named if plan.recipe.kind(name).has_tables]
        names = [fallback_name(plan.shape), *filter(None, [choice.predictor]), choice.ranker, *extras]
        return [name for wave in plan.recipe.waves(names, plan.shape) for name in wave]

    def refit(self, name: str, progress: Progress | None = None) -> None:
        self.final.fit(name, progress)

    @cached_property
    def final(self) -> Trainer:
        """On all the events. What was the test is its validation, unless that was a file of its own."""
        plan, evaluated = self.plan, self.trainers[0]
        if evaluated.train is plan.events:
            return evaluated
        final = Trainer(plan.events, plan.recipe, self._folder and self._folder / "final", previous=evaluated)
        _, test, known = plan.splits[0]
        is_own = plan.split_name != GIVEN and known is None
        final.validation = Held(evaluated, test, plan.recipe.holdout) if is_own and plan.recipe.holdout else None
        return final

    def recommender(self, choice: Choice) -> Recommender:
        """The chosen models, as they are published."""
        published = self.final.recommender(self.final.fit(choice.ranker))
        # In a survey everyone takes nearly everything, so only their ratings can tell what is alike.
        plan, was_named = self.plan, bool(self._given[2].models)
        comparers = [name for name in plan.named if plan.recipe.kind(name).compares_items]
        if comparers and (was_named or plan.events.n_items < SMALL_CATALOGUE):
            published = replace(published, comparer=self.final.fit(comparers[0]))
        if choice.predictor is None:
            return published
        self.evaluate(choice.predictor)
        edges = tuple(self._assessments[choice.predictor].edges.tolist()) or None
        return replace(published, predictor=self.final.fit(choice.predictor), edges=edges)

    def release_evaluated_fits(self) -> None:
        """Once the chosen models are refitted, only their assessments and records are needed."""
        self.final.release()
        for trainer in self.trainers:
            if trainer is not self.final:
                trainer.forget_fits()

    def __reduce__(self) -> tuple[Any, ...]:
        """The events are written only now, when another process first needs them."""
        assert self._folder is not None
        (events, test, settings), file = self._given, self._folder / "settings.json"
        with self._sharing:
            if not file.exists():
                save_events(events, self._folder / "events")
                if test is not None:
                    save_events(test, self._folder / "test")
                self.rules.save(self._folder / "rules")
                file.write_text(settings.model_dump_json(include=set(ExperimentSettings.model_fields)), "utf-8")
        return _reopen, (self._folder, imported())


def _reopen(folder: Path, imports: Imports) -> Experiment:
    import_again(imports)
    test = load_events(folder / "test") if (folder / "test").exists() else None
    settings = ExperimentSettings.model_validate(json.loads((folder / "settings.json").read_bytes()))
    return Experiment(load_events(folder / "events"), test, settings, Rules.load(folder / "rules"), folder)


def _share_of(progress: Progress, done: int, total: int) -> Progress:
    return lambda fraction: progress((done + fraction) / total)
