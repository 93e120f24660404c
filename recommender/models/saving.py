"""A fitted model on disk: FOLDER/NAME/ holds its arrays, its settings and the list of its state."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from recommender.dataset.arrays_on_disk import load_arrays, save_arrays
from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array
from recommender.models.base import Model
from recommender.models.registry import class_address, model_class

_SETTINGS_FILE, _MODEL_FILE = "settings.json", "model.json"


def with_parts(*models: Model[Any]) -> dict[str, Model[Any]]:
    """The models and all that they are built from, parts first."""
    found: dict[str, Model[Any]] = {}
    for model in models:
        found |= with_parts(*model.parts.values()) | {model.name: model}
    return found


def sorted_state(model: Model[Any]) -> tuple[dict[str, Array], dict[str, Any]]:
    """What `model` learned, as arrays and as JSON data. Anything that would not come back the same is an error."""
    arrays, plain = {}, {}
    for name, value in model.learned().items():
        if isinstance(value, np.ndarray | np.generic | int | float) and not np.asarray(value).dtype.hasobject:
            arrays[name] = np.asarray(value)
        elif _survives_json(value):
            plain[name] = value
        else:
            raise RecommenderError(
                f"The model {model.name} cannot be saved: its attribute {name} is a {type(value).__name__}. "
                "Use arrays, numbers, text, lists and dicts, and derive the rest in a cached_property."
            )
    return arrays, plain


def save_model(model: Model[Any], folder: Path) -> None:
    """Save `model` without its parts."""
    arrays, plain = sorted_state(model)
    record = {"class": class_address(type(model)), "parts": list(model.parts), "arrays": list(arrays), "plain": plain}
    save_arrays(folder / model.name, arrays)
    (folder / model.name / _SETTINGS_FILE).write_text(model.settings.model_dump_json(), encoding="utf-8")
    (folder / model.name / _MODEL_FILE).write_text(json.dumps(record), encoding="utf-8")


def load_model(name: str, folder: Path, events: Events, loaded: dict[str, Model[Any]]) -> Model[Any]:
    """Load a model and its parts. Those already in `loaded` are shared, and the rest are added to it."""
    if name not in loaded:
        place = folder / name
        # Format 1 has no record: its models are the product's own, under their own names, with only arrays.
        record = json.loads((place / _MODEL_FILE).read_bytes()) if (place / _MODEL_FILE).exists() else {}
        kind, arrays = model_class(record.get("class", name)), load_arrays(place)
        settings = kind.Settings.model_validate_json((place / _SETTINGS_FILE).read_bytes())
        part_names = record["parts"] if record else kind.part_names(settings, events.shape)
        model = kind(settings, events, {part: load_model(part, folder, events, loaded) for part in part_names}, name)
        if missing := set(record.get("arrays", ())) - arrays.keys():
            raise RecommenderError(f"The saved model in {place} is damaged: {min(missing)}.npy is missing.")
        state = {key: arrays[key] if arrays[key].ndim else arrays[key].item() for key in record.get("arrays", arrays)}
        vars(model).update(state | record.get("plain", {}))
        loaded[name] = model
    return loaded[name]


def _survives_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False
