"""How one table is read: plain data, which inference fills in, the readers follow and a user can pin."""

import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from recommender.sources.options import ReadOptions, TimeUnit

Role = Literal["user", "item", "rating", "time", "event", "order", "quantity", "title"]
Purpose = Literal["log", "pairs", "newcomer"]
DateOrder = Literal["day", "month"]


class Timing(BaseModel):
    """What a table's times show, and how they are read once all the sources have been heard."""

    model_config = ConfigDict(defer_build=True)

    order: DateOrder | None = None
    unit: TimeUnit | None = None
    example: str = ""  # a date with numbers for its day and month
    is_ambiguous: bool = False
    span: tuple[float, float] | None = None  # of those that are numbers


class Reading(BaseModel):
    """Nothing here depends on where the file is or names a user, so it can be stored by the file's content."""

    model_config = ConfigDict(defer_build=True)

    member: str = ""  # the table's name inside an archive
    sheet: str = ""
    options: ReadOptions = ReadOptions()  # the user's, with the gaps filled. A table with no layout is not read
    width: int = 0
    roles: dict[Role, int] = {}
    clock: int | None = None  # a column of times of day that goes with the dates
    across: list[int] = []  # a sheet's columns of ratings
    stray_lines: list[int] = []  # a sheet's rows that are not ratings
    two_way: bool = False  # ratings are answers such as yes and no
    timing: Timing = Timing()
    is_plain: bool = False  # its header leaves no doubt that it holds ratings or events
    is_user_sure: bool = True
    problem: str = ""  # why it cannot be read, which stops the run unless the table is left out
    account: list[str] = ["empty"]
    swap: str = ""  # the options that swap users and items, where only position told them apart

    @property
    def is_numbered(self) -> bool:
        """Whether its users have no ids of their own."""
        return self.options.layout == "users-in-rows" and "user" not in self.roles

    @property
    def is_log(self) -> bool:
        """Whether a row needs no rating."""
        return self.options.layout == "long" and ("rating" not in self.roles or "event" in self.roles)


def as_settings(tables: Mapping[str, dict[str, Any]], unshared: tuple[str, ...]) -> dict[str, Any]:
    """The options that all the tables share and, under `files`, those that are only some one's."""
    first, *others = tables.values()
    alike = [key for key in first if key not in unshared and all(other.get(key) == first[key] for other in others)]
    names = [PurePath(path).name for path in tables]
    files = {
        name if names.count(name) == 1 else path: own
        for name, (path, table) in zip(names, tables.items(), strict=True)
        if (own := {key: value for key, value in table.items() if key not in alike})
    }
    return {key: first[key] for key in alike} | ({"files": files} if files else {})


def as_toml(settings: dict[str, Any], section: str = "reading") -> str:
    lines = [f"[{section}]", *(f"{name} = {_toml(value)}" for name, value in settings.items() if name != "files")]
    files = (f"\n{as_toml(own, f'{section}.files.{_toml(name)}')}" for name, own in settings.get("files", {}).items())
    return "\n".join([*lines, *files])


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too. What a terminal might obey is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
