"""How one table is read: plain data, which inference fills in and the readers follow."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from recommender.sources.options import LayoutName, TimeUnit

Role = Literal["user", "item", "rating", "time", "event", "order", "quantity", "title"]
Purpose = Literal["log", "pairs", "newcomer"]
DateOrder = Literal["day", "month"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")


class Form(Record):
    """Where the table lies in a text."""

    separator: str
    header_lines: list[int]
    first_line: int
    width: int
    shift: int = 0  # the header lacks this many first fields, as R's does, or has them to spare
    account: str = ""


class Timing(Record):
    """What a table's times show, and how they are read once all the sources have been heard."""

    order: DateOrder | None = None
    unit: TimeUnit | None = None
    example: str = ""  # a date with numbers for its day and month
    is_ambiguous: bool = False
    span: tuple[float, float] | None = None  # of those that are numbers


class Reading(Record):
    """Nothing here depends on where the file is or names a user, so it can be stored by the file's content."""

    member: str = ""  # the table's name inside an archive
    sheet: str = ""
    form: Form | None = None
    layout: LayoutName | None = None  # None for a table that is empty or left out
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
    pinned: dict[str, Any] = {}  # the options that say all of this

    @property
    def is_numbered(self) -> bool:
        """Whether its users have no ids of their own."""
        return self.layout == "users-in-rows" and "user" not in self.roles

    @property
    def is_log(self) -> bool:
        """Whether a row needs no rating."""
        return self.layout == "long" and ("rating" not in self.roles or "event" in self.roles)
