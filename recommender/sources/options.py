"""What a user can say about how their files are read."""

import codecs
import math
import re
from pathlib import PurePath
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from recommender.settings import checked

LayoutName = Literal["long", "users-in-rows", "items-in-rows"]
TimeUnit = Literal["unix", "seconds", "milliseconds", "microseconds", "nanoseconds", "spreadsheet", "digits"]
NONE = "none"  # as a column's name: the table has no such column


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Text = Annotated[str, BeforeValidator(_number_as_text)]
Texts = Annotated[list[Text], BeforeValidator(one_or_many)]


class ReadOptions(BaseModel):
    """How to read ratings and events. Whatever is left unset is worked out from the files."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    doubts_values: ClassVar[bool] = True  # whether to ask about a value that may mean unrated, or nobody

    user_col: Text | None = Field(default=None, description="The user column: its name, or its position from 1.")
    item_col: Text | None = Field(default=None, description="The item column.")
    rating_col: Text | None = Field(default=None, description="The rating column, or 'none' for a log of events.")
    time_col: Text | None = Field(default=None, description="The time column, or 'none'.")
    event_col: Text | None = Field(default=None, description="The column of kinds, such as view and purchase.")
    order_col: Text | None = Field(default=None, description="The column of positions in each user's history.")
    quantity_col: Text | None = Field(default=None, description="The column that is negative for a return.")
    title_col: Text | None = Field(default=None, description="The column of the log that gives its items' titles.")
    layout: LayoutName | None = Field(default=None, description="One rating or event a row (long), or else a sheet.")
    scale: tuple[float, float] | None = Field(default=None, description="The lowest and highest possible rating.")
    missing: Texts = Field(default=[], description="A value that means 'not rated', such as 0. May be repeated.")
    unrated_is_seen: bool = Field(default=False, description="An unrated row keeps its item out of its user's list.")
    guest: Texts = Field(default=[], description="A user id that means 'nobody' in a log, such as 0. May be repeated.")
    ignore_col: Texts = Field(default=[], description="A column to leave out, by name or position. May be repeated.")
    ignore_row: Texts = Field(default=[], description="A row of a sheet to leave out, by its name. May be repeated.")
    keep: Texts = Field(default=[], description="A sheet's row or column, or a file, to be read. May be repeated.")
    time_format: str | None = Field(default=None, description="How times are written, such as %d/%m/%Y.")
    time_unit: TimeUnit | None = Field(default=None, description="What a time counts, where it is a number.")
    zone: Texts = Field(default=[], description="What a zone's abbreviation means, as BST=+01:00. May be repeated.")
    sheet: Text | None = Field(default=None, description="The sheet of a workbook: its name, or its position from 1.")
    encoding: str | None = Field(default=None, description="The text encoding, such as cp1251.")
    separator: str | None = Field(default=None, description="What stands between fields, such as ';', tab or space.")
    header_row: int | None = Field(default=None, ge=0, description="The header's line, or 0 if there is none.")

    def for_table(self, name: str) -> "ReadOptions":
        return self

    @field_validator("zone")
    @classmethod
    def _are_offsets(cls, zones: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[A-Z]+=[-+]\d\d(:?\d\d)?", zone) for zone in zones):
            raise ValueError("give an abbreviation and its offset from UTC, as in --zone BST=+01:00")
        return zones

    @field_validator("separator")
    @classmethod
    def _separates(cls, separator: str | None) -> str | None:
        if separator is not None and not re.fullmatch(r'[^"\r\n]+', separator):
            raise ValueError("give the characters between two fields, or tab or space")
        return {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)

    @field_validator("scale")
    @classmethod
    def _rises(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and not -math.inf < scale[0] < scale[1] < math.inf:
            raise ValueError("give the lowest rating, then a higher one, as in --scale 1 5")
        return scale

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding; try utf-8, cp1252 or shift_jis") from None
        return encoding and codecs.lookup(encoding).name

    @classmethod
    def of(cls, **options: object) -> Self:
        """Options from keywords, with a user's mistake raised as a RecommenderError."""
        return checked(cls, options)


class FrameOptions(ReadOptions):
    """For a DataFrame that is handed to a model. Its values mean what they say, and `fit` has no way to answer."""

    doubts_values: ClassVar[bool] = False


class ReadSettings(ReadOptions):
    """The `[reading]` section of the settings, in which a file may have options of its own."""

    files: dict[str, ReadOptions] = Field(default={}, description="Options for the files that match a name or glob.")

    @model_validator(mode="before")
    @classmethod
    def _from_plain_options(cls, given: object) -> object:
        return given.model_dump(exclude_unset=True) if isinstance(given, ReadOptions) else given

    def for_table(self, name: str) -> ReadOptions:
        own: dict[str, object] = {}
        for pattern, options in self.files.items():
            if pattern and (f"/{name}".endswith(f"/{pattern}") or PurePath(name).match(pattern)):
                own |= options.model_dump(exclude_defaults=True)
        return self.model_copy(update=own)
