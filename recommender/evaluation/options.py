"""The settings that decide what is fitted and how it is judged."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator

from recommender.dataset.splitting import METHODS, Method
from recommender.errors import RecommenderError, unknown_name
from recommender.evaluation.tuning import grid, searchable
from recommender.models.base import Model
from recommender.models.own import NAME, import_own, own_name, with_parts_as
from recommender.models.registry import MODELS, is_taken, model_class, model_name
from recommender.settings import ModelSettings, named_numbers


class Meaning(BaseModel):
    """What the events mean."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    liked: float | None = Field(None, description="The lowest rating that counts as liked. Default: the median.")
    weights: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        default={}, description="How much each kind of event counts; 0 drops it. Default: rarer kinds count more."
    )
    repeats: bool | None = Field(
        None, description="Whether a list may hold what the user already has. Default: if users come back to items."
    )

    _weights_from_text = field_validator("weights", mode="before")(named_numbers("view=1,purchase=5"))


class _SharedSettings(Meaning):
    models: list[str] | None = Field(
        None, min_length=1, description="The models to compare, preferred first. Default: those that suit the data."
    )
    variants: dict[Annotated[str, Field(pattern=NAME)], dict[str, Any]] = Field(
        default={}, description="More names for --models: each has a `model`, and settings of its own."
    )
    split: Method | None = Field(None, description="Default: time if enough users come back, else latest or random.")
    test_size: float | None = Field(
        None, gt=0, lt=1, description="The share of the rows (or of the users) to test on. Default: by the split."
    )
    folds: int = Field(5, ge=2, le=100, description="The number of folds, for the kfold split.")
    seed: int = Field(0, ge=0, lt=2**32, description="Decides the split and every random start.")
    max_core_hours: float = Field(48, gt=0, description="A model that would take one core longer than this is refused.")

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        self.grids()
        return self

    @field_validator("split", mode="before")
    @classmethod
    def _known_split(cls, name: Any) -> Any:
        if isinstance(name, str) and name not in METHODS:
            raise unknown_name("split", name, METHODS)
        return name

    def names(self) -> list[str]:
        """What the tables call each of `models`."""
        return list(dict.fromkeys(map(_label, self.models or ())))

    def classes(self) -> dict[str, type[Model[Any]]]:
        """Of the variants and of the user's own models, by name."""
        found = {_label(address): model_class(address) for address in self.models or () if ":" in address}
        for name, settings in self.variants.items():
            if not isinstance(settings.get("model"), str):
                raise RecommenderError(f"Say what {name} is a variant of, as in variants.{name}.model=als.")
            found[name] = model_class(settings["model"])
            own_name(found[name])  # refuses a class that is not finished
        for name in filter(is_taken, found):
            raise RecommenderError(f"There is already a model or a folder called {name}. Give yours another name.")
        for name in self.names():
            if name not in MODELS | found:
                raise unknown_name("model", name, MODELS | found)
        return found

    def grids(self) -> dict[str, list[ModelSettings]]:
        """For each model that has settings of its own, every combination of them."""
        given = {name: getattr(self, name).model_dump() for name in MODELS if name in self.model_fields_set}
        for name, settings in self.variants.items():
            given[name] = {setting: value for setting, value in settings.items() if setting != "model"}
        classes = self.classes()
        return {name: grid((classes.get(name) or model_class(name)).Settings, own) for name, own in given.items()}


def with_own_models(given: Mapping[str, Any], folders: Sequence[Path], sections: Container[str]) -> dict[str, Any]:
    """Import the models that a user's settings name by address, from `folders` if they are not installed.

    Each becomes a variant under its own name, with the settings of any section of that name that is not one of
    the run's own `sections`.
    """
    settings, addresses = dict(given), dict[str, str]()

    def imported(name: Any) -> Any:
        if isinstance(name, str) and ":" in name:
            import_own(name.partition(":")[0], folders)
        return name

    def named(address: Any) -> Any:
        if not isinstance(address, str) or ":" not in imported(address):
            return address
        name = _label(address)
        if not is_taken(name) and model_class(addresses.setdefault(name, address)) is not model_class(address):
            raise RecommenderError(f"Two models are called {name}. Name one otherwise, under [variants].")
        return name

    def with_names(section: Any) -> Any:
        return with_parts_as(named, section) if isinstance(section, dict) else section

    if isinstance(settings.get("models"), str):
        settings["models"] = settings["models"].replace(",", " ").split()
    settings = with_parts_as(named, settings) | {
        name: with_names(settings[name]) for name in MODELS if name in settings
    }
    if not isinstance(variants := settings.get("variants", {}), dict):
        return settings
    variants = {name: with_names(section) for name, section in variants.items()}
    for section in variants.values():
        imported(isinstance(section, dict) and section.get("model"))
    for name, address in list(addresses.items()):
        has_section = isinstance(settings.get(name), dict) and name not in sections
        variants.setdefault(name, {})
        if isinstance(variants[name], dict):
            variants[name] = {"model": address} | variants[name] | with_names(settings.pop(name) if has_section else {})
    return settings | {"variants": variants} if variants else settings


def _label(name: str) -> str:
    return model_name(model_class(name)) if ":" in name else name


if TYPE_CHECKING:
    _WithModels = _SharedSettings
else:
    _sections = {name: searchable(model_class(name).Settings) for name in MODELS}
    _WithModels = create_model(
        "_WithModels",
        __base__=_SharedSettings,
        **{name: (section, Field(default_factory=section, title=name)) for name, section in _sections.items()},
    )


class ExperimentSettings(_WithModels):
    """The shared settings, and a section for each registered model."""
