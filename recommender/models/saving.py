"""A fitted model on disk: FOLDER/NAME/ holds its arrays and its settings."""

from pathlib import Path
from typing import Any

from recommender.dataset.arrays_on_disk import load_arrays, save_arrays
from recommender.dataset.ratings import Ratings
from recommender.models.base import Model
from recommender.models.registry import model_class

_SETTINGS_FILE = "settings.json"


def with_parts(*models: Model[Any]) -> dict[str, Model[Any]]:
    """The models and all that they are built from, parts first."""
    found: dict[str, Model[Any]] = {}
    for model in models:
        found |= with_parts(*model.parts.values()) | {model.name: model}
    return found


def save_model(model: Model[Any], folder: Path) -> None:
    """Save `model` without its parts."""
    save_arrays(folder / model.name, model.learned())
    (folder / model.name / _SETTINGS_FILE).write_text(model.settings.model_dump_json(), encoding="utf-8")


def is_saved(name: str, folder: Path) -> bool:
    return (folder / name / _SETTINGS_FILE).exists()


def load_model(name: str, folder: Path, train: Ratings, loaded: dict[str, Model[Any]]) -> Model[Any]:
    """Load a model and its parts. Those already in `loaded` are shared, and the rest are added to it."""
    if name not in loaded:
        kind = model_class(name)
        settings = kind.Settings.model_validate_json((folder / name / _SETTINGS_FILE).read_bytes())
        parts = {part: load_model(part, folder, train, loaded) for part in kind.part_names(settings)}
        model = kind(settings, train, parts)
        model.restore(load_arrays(folder / name))
        loaded[name] = model
    return loaded[name]
