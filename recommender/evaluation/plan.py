"""What a run will compare, and on which split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from recommender.dataset.events import Events, Shape
from recommender.dataset.paging import is_paged
from recommender.dataset.splitting import Holdout, Split, given_split
from recommender.errors import RecommenderError
from recommender.evaluation.capacity import affordable
from recommender.evaluation.duration import Workload, timely
from recommender.evaluation.options import ExperimentSettings
from recommender.evaluation.recipe import Recipe
from recommender.models.registry import AVERAGE, LIST_YARDSTICKS, default_models

FEWEST_TEST_EVENTS = 10  # unless a split is asked for by name
GIVEN = "given"


class Plan(NamedTuple):
    events: Events  # all that the published models learn from
    splits: list[Split]
    split_name: str
    recipe: Recipe
    named: list[str]  # the models that may be chosen, preferred first
    yardsticks: list[str]  # for lists
    notes: list[str]
    warnings: list[str]  # of slow models, to be said before any fit

    @property
    def reported(self) -> list[str]:
        return list(dict.fromkeys([*self.named, *[AVERAGE] * self.shape.has_ratings, *self.yardsticks]))

    @property
    def shape(self) -> Shape:
        """Of what the evaluated models learn from, which settles their form."""
        return (self.splits[0].train if self.splits else self.events).shape

    @property
    def waves(self) -> list[list[str]]:
        """The order to fit in. The models of one wave do not need each other."""
        return self.recipe.waves(self.reported, self.shape)

    @property
    def parts_to_validate(self) -> set[str]:
        """Those that a model built from them will want fitted on validation too."""
        kind, grid, shape = self.recipe.kind, self.recipe.grid, self.shape
        fits = [(kind(name), settings) for wave in self.waves for name in wave for settings in grid(name)]
        return {
            part for whole, one in fits if whole.validates_parts(one, shape) for part in whole.part_names(one, shape)
        }

    @property
    def split_in_words(self) -> str:
        holdout = self.recipe.holdout
        assert holdout is not None
        rows = "ratings" if self.events.is_all_rated else "events"
        share = f"{holdout.share:.0%} " if holdout.share else ""
        what = {
            GIVEN: "the test file",
            "time": f"the newest {share}of the {rows}, by one cut-off",
            "latest": f"each user's newest {share}".strip() if share else f"each user's newest {rows}",
            "random": f"a random {share}of each user's {rows}",
            "users": f"{share}of the users, with half of their {rows} folded in",
            "kfold": f"{len(self.splits)} folds",
        }[self.split_name]
        return f"Tested on {what}" + (f": {holdout.reason}." if holdout.reason else ".")


def make_plan(
    events: Events,
    test: Events | None,
    settings: ExperimentSettings,
    asked: Sequence[str] = (),
    recipe: Recipe | None = None,
    publishes: bool = True,
) -> Plan:
    """Split, and leave out or refuse the models that do not suit the data or cannot fit in memory or in the time.

    `asked` and `recipe` take the place of the models in `settings`, which can hold only plain data.
    """
    notes = []
    if test is None:
        holdout = Holdout.suited_to(events, settings.split, settings.test_size)
        splits = holdout.splits(events, settings.folds, settings.seed)
        if not settings.split and sum(len(one.test) for one in splits) < FEWEST_TEST_EVENTS:
            splits = []
    else:
        splits = [given_split(events, test)]
        holdout = Holdout.like(splits[0].train, test)
        if shared := len(events) - len(splits[0].train):
            notes.append(f"Test pairs that are also in the sources ({shared:,}) were left out of train.")
    if any(bool(one.train.ratings) != bool(events.ratings) for one in splits):
        splits = []
    if splits:
        # Whether lists hold repeats is learned from train like all else, and the published lists keep that form.
        repeats, whole = splits[0].train.repeats, events
        events = replace(events, declared_repeats=repeats)
        trains = [events if one.train is whole else replace(one.train, declared_repeats=repeats) for one in splits]
        splits = [
            Split(train, one.test.judged_like(train), one.known) for train, one in zip(trains, splits, strict=True)
        ]
    else:
        notes.append("The data is too small to split: it was fitted whole, and nothing was tested.")
    recipe = replace(recipe or Recipe(settings.grids(), settings.seed, classes=settings.classes()), holdout=holdout)
    asked = list(asked) or settings.names()
    named, skipped = _suitable(asked, recipe, events.shape)
    named, too_large = affordable(named, bool(asked), recipe, events.shape, is_paged(events.user_index))
    workload = Workload(recipe, [one.train for one in splits] or [events], events if publishes else None)
    named, too_slow, warnings = timely(named, bool(asked), workload, settings.max_core_hours)
    yardsticks = [name for name in LIST_YARDSTICKS if not recipe.kind(name).lacks(events.shape)]
    split_name = holdout.method if test is None else GIVEN
    return Plan(
        events, splits, split_name, recipe, named, yardsticks, [*skipped, *too_large, *too_slow, *notes], warnings
    )


def _suitable(asked: list[str], recipe: Recipe, shape: Shape) -> tuple[list[str], list[str]]:
    looks_ahead = recipe.holdout is not None and recipe.holdout.looks_ahead
    lacking = {name: recipe.kind(name).lacks(shape) for name in asked or default_models(shape, looks_ahead)}
    suitable = [name for name, need in lacking.items() if not need]
    reasons = [f"{name} needs {need}, which this data does not have." for name, need in lacking.items() if need]
    if not suitable:
        raise RecommenderError(f"{' '.join(reasons)} Leave --models out, to compare those that suit it.")
    return suitable, [f"Skipped: {reason}" for reason in reasons if asked]
