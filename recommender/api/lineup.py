"""A configured model and the parts that were given to it, by the names that a fit knows them by."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

from recommender.errors import RecommenderError
from recommender.evaluation.recipe import Recipe
from recommender.evaluation.tuning import grid
from recommender.models.base import Model
from recommender.models.registry import is_taken


class Member(NamedTuple):
    kind: type[Model[Any]]
    settings: Mapping[str, Any]  # as given: any may be a list to search


class Lineup(dict[str, Member]):
    def include(self, others: Mapping[str, Member]) -> None:
        for name, member in others.items():
            if self.setdefault(name, member) != member:
                raise RecommenderError(f"The part {name} is given twice, with different settings. It can have one set.")

    def free_name(self, name: str, member: Member) -> str:
        """`name`, numbered where that would change another model: `als` is always the one that others build on."""
        if is_taken(name) and not member.settings:
            return name
        names = (f"{name}_{number}" if number > 1 else name for number in count(1))
        return next(one for one in names if not is_taken(one) and self.get(one, member) == member)

    def recipe(self, seed: int = 0) -> Recipe:
        grids = {name: grid(kind.Settings, settings) for name, (kind, settings) in self.items()}
        return Recipe(grids, seed, classes={name: member.kind for name, member in self.items()})
