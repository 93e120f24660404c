"""Settings classes, and the errors that name what is wrong with a setting."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from recommender.errors import RecommenderError, unknown_name

Checked = TypeVar("Checked", bound=BaseModel)
MOST_PENALTY = 1e12  # or damping: enough to switch anything off, and far from overflowing a float32


class ModelSettings(BaseModel):
    """A model's settings. Subclass it, with a description on every field: the docs and the Prefect form show it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def checked(settings_class: type[Checked], given: Mapping[str, Any]) -> Checked:
    """`given` as `settings_class`, or an error that names the setting at fault and suggests the nearest name."""
    try:
        return settings_class.model_validate(given)
    except ValidationError as error:
        raise _explained(settings_class, error.errors()[0]) from None


def named_numbers(example: str) -> Callable[[Any], Any]:
    """A validator that also takes a table of numbers as text, or a list of texts, like `example`."""

    def parsed(given: Any) -> Any:
        if not isinstance(given, str | list):
            return given
        pairs = [
            part.rpartition("=") for part in (given if isinstance(given, str) else ",".join(map(str, given))).split(",")
        ]
        if not all(name.strip() for name, _, _ in pairs):
            raise ValueError(f"it should be like {example}")
        return {name.strip(): number.strip() for name, _, number in pairs}

    return parsed


def _explained(owner: type[BaseModel], problem: Mapping[str, Any]) -> RecommenderError:
    path: list[str] = []
    for step in map(str, problem["loc"]):
        if step not in owner.model_fields:
            if problem["type"] == "extra_forbidden":
                known = (".".join([*path, name]) for name in owner.model_fields)
                return unknown_name("setting", ".".join([*path, step]), known)
            break
        path.append(step)
        inner = owner.model_fields[step].annotation
        if not (isinstance(inner, type) and issubclass(inner, BaseModel)):
            break
        owner = inner
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not path:
        return RecommenderError(reason)
    return RecommenderError(f"The setting {'.'.join(path)} cannot be {problem['input']!r}: {reason}.")
