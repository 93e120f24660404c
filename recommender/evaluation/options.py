"""The settings that decide what is fitted and how it is judged."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator

from recommender.dataset.splitting import METHODS, Method
from recommender.errors import unknown_name
from recommender.evaluation.tuning import grid, searchable
from recommender.models.registry import DEFAULT_MODELS, MODELS, model_class
from recommender.settings import ModelSettings


class _SharedSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    models: list[str] | None = Field(
        None, min_length=1, description=f"The models to compare, preferred first. Default: {', '.join(DEFAULT_MODELS)}."
    )
    split: Method | None = Field(None, description="Default: latest where the ratings have times, else random.")
    test_size: float = Field(0.2, gt=0, lt=1, description="The share of ratings (or of users) held out for the test.")
    folds: int = Field(5, ge=2, le=100, description="The number of folds, for the kfold split.")
    seed: int = Field(0, ge=0, lt=2**32, description="Decides the split and every random start.")
    liked: float | None = Field(None, description="The lowest rating that counts as liked. Default: the median.")

    @field_validator("models")
    @classmethod
    def _known_models(cls, names: list[str] | None) -> list[str] | None:
        for name in names or ():
            if name not in MODELS:
                raise unknown_name("model", name, MODELS)
        return names and list(dict.fromkeys(names))

    @field_validator("split", mode="before")
    @classmethod
    def _known_split(cls, name: Any) -> Any:
        if isinstance(name, str) and name not in METHODS:
            raise unknown_name("split", name, METHODS)
        return name

    def grids(self) -> dict[str, list[ModelSettings]]:
        """For each model, every combination of its settings."""
        return {name: grid(model_class(name).Settings, getattr(self, name).model_dump()) for name in MODELS}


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
