"""Events on disk, as plain arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recommender.dataset.arrays_on_disk import load_arrays, load_tables, save_arrays
from recommender.dataset.events import COLUMNS, Events
from recommender.dataset.ids import Ids
from recommender.dataset.paging import release

_FACTS_FILE = "facts.json"
_FACTS = (
    "kind_names",
    "declared_weights",
    "declared_liked",
    "declared_indifference",
    "declared_repeats",
    "items_listed",
)


def save_events(events: Events, folder: Path) -> None:
    for name in COLUMNS:
        save_arrays(folder, {name: getattr(events, name)})
        release(getattr(events, name))
    save_arrays(
        folder,
        {
            **{name: getattr(events, name) for name in ("item_attributes", "user_attributes")},
            "users": pa.table({"id": events.users.text}),
            "items": pa.table({"id": events.items.text}),
            "declared_scale": None if events.declared_scale is None else np.array(events.declared_scale, np.float64),
        },
    )
    (folder / _FACTS_FILE).write_text(json.dumps({name: getattr(events, name) for name in _FACTS}), encoding="utf-8")


def load_events(folder: Path) -> Events:
    arrays, tables = load_arrays(folder), load_tables(folder)
    scale = arrays.pop("declared_scale", None)
    facts = json.loads((folder / _FACTS_FILE).read_bytes()) if (folder / _FACTS_FILE).exists() else {}  # format 1
    users, items = (Ids(tables.pop(side)["id"].combine_chunks()) for side in ("users", "items"))
    columns: dict[str, Any] = arrays | tables | facts | {"kind_names": tuple(facts.get("kind_names", ()))}
    return Events(users, items, declared_scale=None if scale is None else (float(scale[0]), float(scale[1])), **columns)
