"""Searches over a model's settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Annotated, Any, NamedTuple, TypeVar, get_origin

from pydantic import Field, create_model

from recommender.errors import RecommenderError
from recommender.settings import ModelSettings, checked

Rung = TypeVar("Rung")
MOST_TRIALS = 1_000


class Trial(NamedTuple):
    settings: Mapping[str, Any]  # only those that were searched
    metric: str
    value: float
    chosen: bool


@cache
def searchable(settings_class: type[ModelSettings]) -> type[ModelSettings]:
    """The same settings, where each may also be a list of values to search."""
    fields: dict[str, Any] = {}
    for name, field in settings_class.model_fields.items():
        one: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        either = one if _takes_list(field.annotation) else one | Annotated[list[one], Field(min_length=1)]
        default = field.get_default(call_default_factory=True)
        fields[name] = either, Field(default, description=field.description)
    return create_model(f"{settings_class.__name__}OrLists", __base__=ModelSettings, **fields)


def grid(settings_class: type[ModelSettings], given: Mapping[str, Any]) -> list[ModelSettings]:
    """Every combination of the values in `given`, in which any setting may be a list."""
    values = checked(searchable(settings_class), given).model_dump()
    axes = [
        value if isinstance(value, list) and not _takes_list(settings_class.model_fields[name].annotation) else [value]
        for name, value in values.items()
    ]
    if (size := prod(map(len, axes))) > MOST_TRIALS:
        raise RecommenderError(f"Those lists of settings make {size:,} trials; the limit is {MOST_TRIALS:,}.")
    return [checked(settings_class, dict(zip(values, point, strict=True))) for point in product(*axes)]


def climb(ladder: Sequence[Rung], beats: Callable[[Rung, Rung], bool]) -> Rung:
    """Start on the middle rung, and walk from it for as long as the next rung `beats` the one before."""
    best = start = len(ladder) // 2
    for step in (1, -1):
        while 0 <= best + step < len(ladder) and beats(ladder[best + step], ladder[best]):
            best += step
        if best != start:
            break
    return ladder[best]


def _takes_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple)
