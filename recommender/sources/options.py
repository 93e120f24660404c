"""What a user can say about how their files are read."""

import codecs
import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from recommender.errors import RecommenderError, unknown_name

LayoutName = Literal["long", "users-in-rows", "items-in-rows"]


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Text = Annotated[str, BeforeValidator(_number_as_text)]
Texts = Annotated[list[Text], BeforeValidator(_one_or_many)]


class ReadOptions(BaseModel):
    """How to read rating files. Whatever is left unset is worked out from each file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    user_col: Text | None = Field(default=None, description="The user column: its name, or its position from 1.")
    item_col: Text | None = Field(default=None, description="The item column: its name, or its position from 1.")
    rating_col: Text | None = Field(default=None, description="The rating column: its name, or its position from 1.")
    time_col: Text | None = Field(default=None, description="The time column: its name, or its position from 1.")
    layout: LayoutName | None = Field(
        default=None, description="One rating a row (long), or a sheet of users by items."
    )
    scale: tuple[float, float] | None = Field(default=None, description="The lowest and highest possible rating.")
    missing: Texts = Field(default=[], description="A value that means 'not rated', such as 0. May be repeated.")
    ignore_col: Texts = Field(default=[], description="A column to leave out, by name or position. May be repeated.")
    time_format: str | None = Field(default=None, description="How times are written, such as %d/%m/%Y.")
    sheet: Text | None = Field(default=None, description="The sheet of a workbook: its name, or its position from 1.")
    encoding: str | None = Field(default=None, description="The text encoding, such as cp1251.")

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
        for name in options:
            if name not in cls.model_fields:
                raise unknown_name("reading option", name, cls.model_fields)
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            first = error.errors()[0]
            raise RecommenderError(f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}.") from None
