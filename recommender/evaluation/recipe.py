"""Which models there are in a run, what each is built from, and with which settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recommender.dataset.events import Shape
from recommender.dataset.splitting import Holdout
from recommender.errors import RecommenderError
from recommender.evaluation.tuning import grid
from recommender.models.base import Model
from recommender.models.registry import model_class
from recommender.settings import ModelSettings


@dataclass(frozen=True)
class Recipe:
    """What all the fits of a run share."""

    grids: Mapping[str, Sequence[ModelSettings]] = field(default_factory=dict)  # of models not left at their defaults
    seed: int = 0
    holdout: Holdout | None = None  # the test's, which validation imitates
    classes: Mapping[str, type[Model[Any]]] = field(default_factory=dict)  # of variants, and of users' own models

    def kind(self, name: str) -> type[Model[Any]]:
        return self.classes.get(name) or model_class(name)

    def grid(self, name: str) -> Sequence[ModelSettings]:
        return self.grids.get(name) or grid(self.kind(name).Settings, {})

    def waves(self, names: Sequence[str], shape: Shape) -> list[list[str]]:
        """`names` and their parts, grouped so that a model's parts are all in earlier groups."""
        depths: dict[str, int] = {}

        def depth(name: str, wholes: tuple[str, ...]) -> int:
            if name in wholes:
                raise RecommenderError(f"The model {name} cannot be built from itself.")
            parts = dict.fromkeys(part for one in self.grid(name) for part in self.kind(name).part_names(one, shape))
            depths[name] = max((depth(part, (*wholes, name)) + 1 for part in parts), default=0)
            return depths[name]

        deepest = max(depth(name, ()) for name in names)
        return [[name for name in depths if depths[name] == level] for level in range(deepest + 1)]
