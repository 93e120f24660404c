"""What lists must obey."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, field_validator

from recommender.dataset.arrays_on_disk import load_tables, save_arrays
from recommender.settings import named_numbers


class Variety(BaseModel):
    """Rules on what may be in a list together."""

    model_config = ConfigDict(extra="forbid")

    max_per: dict[str, Annotated[int, Field(ge=1, le=10_000)]] = Field(
        default={}, description="The most items in a list that share a value of an attribute, such as author=2."
    )
    same_item: list[str] = Field(
        default=[], description="Attributes, such as title, by which two items are editions of one thing."
    )
    new_slots: int = Field(
        default=0, ge=0, le=10_000, description="Places in each list for items too new to have a history."
    )

    _caps_from_text = field_validator("max_per", mode="before")(named_numbers("author=2"))

    @field_validator("same_item", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @classmethod
    def among(cls, settings: dict[str, Any]) -> "Variety":
        return cls.model_validate({name: settings[name] for name in cls.model_fields if name in settings})

    def tightened(self, other: "Variety") -> "Variety":
        """Both sets of rules."""
        caps = {name: min(cap, self.max_per.get(name, cap)) for name, cap in other.max_per.items()}
        slots = max(self.new_slots, other.new_slots)
        return Variety(max_per=self.max_per | caps, same_item=[*self.same_item, *other.same_item], new_slots=slots)


class Rules(NamedTuple):
    """In the user's own ids."""

    allowed_items: pa.Array | pa.ChunkedArray | None = None
    excluded_pairs: pa.Table | None = None
    variety: Variety = Variety()
    top: int = 10  # the published length

    def save(self, folder: Path) -> None:
        allowed = None if self.allowed_items is None else pa.table({"item_id": self.allowed_items})
        save_arrays(folder, {"allowed": allowed, "excluded": self.excluded_pairs})
        (folder / "settings.json").write_text(json.dumps(dict(self.variety, top=self.top)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Rules":
        tables, settings = load_tables(folder), json.loads((folder / "settings.json").read_bytes())
        return cls.of(tables["allowed"]["item_id"] if "allowed" in tables else None, tables.get("excluded"), settings)

    @classmethod
    def of(cls, allowed: pa.Array | None, excluded: pa.Table | None, settings: dict[str, Any]) -> "Rules":
        """With the rest from a run's settings."""
        return cls(allowed, excluded, Variety.among(settings), settings["top"])


NO_RULES = Rules()
