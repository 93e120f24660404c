"""Settings as a flow run's parameters. Prefect gets the numbers, switches and choices, and none of the operator's text.

A file's name, a query or a condition can name a user or hold a password, and thousands of names pass Prefect's limit.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel

from recommender.models.registry import MODELS
from recommender.pipeline.config import RunSettings
from recommender.settings import checked


def shown(settings: BaseModel) -> dict[str, Any]:
    """The part that Prefect may know."""
    values, part = settings.model_dump(mode="json", exclude_unset=True), dict[str, Any]()
    for name, value in settings:
        if name in values and isinstance(value, BaseModel):
            part |= {name: section} if (section := shown(value)) else {}  # the form may have no such section
        elif name in values and _is_ours(values[name]):
            part[name] = values[name]
    return part


def completed(given: Any, own: RunSettings) -> RunSettings:
    """The settings that a run's parameters ask for. Text that they leave empty is that of `own`."""
    return own if given == shown(own) else checked(RunSettings, _filled(given, own))


def _filled(given: Any, own: BaseModel) -> Any:
    if not isinstance(given, dict):
        return given
    filled, withheld = dict(given), own.model_fields_set - shown(own).keys()
    for name, value in own:
        if isinstance(value, BaseModel):
            filled[name] = _filled(given.get(name) or {}, value)
        elif name in withheld and given.get(name) in (None, "", [], {}, type(own).model_fields[name].default):
            filled[name] = value
        elif given.get(name) in ("", []) and type(own).model_fields[name].default is None:  # a field that was emptied
            del filled[name]
    return filled


def _is_ours(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_ours, value))
    return value in _choices() if isinstance(value, str) else not isinstance(value, dict)


@cache
def _choices() -> frozenset[object]:
    return frozenset([*MODELS, *_listed(RunSettings.model_json_schema())])


def _listed(schema: object) -> Iterator[object]:
    if isinstance(schema, dict):
        yield from [schema["const"]] if "const" in schema else schema.get("enum", [])
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _listed(part)
