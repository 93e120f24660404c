"""Finds the split files in a folder: NAME.train.csv with NAME.test.csv, or NAME.past.csv with NAME.future.csv."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from recommender.errors import RecommenderError, unknown_name

Choice = TypeVar("Choice")

RANDOM, FORWARD = ("train", "test"), ("past", "future")
IDS = {"user_id": str, "item_id": str}


class Split(NamedTuple):
    given: Path
    held_out: Path


def find_splits(folder: Path, parts: tuple[str, str]) -> dict[str, Split]:
    """By name, those that have both their files."""
    names = sorted(path.name.removesuffix(f".{parts[0]}.csv") for path in folder.glob(f"*.{parts[0]}.csv"))
    splits = {name: Split(*(folder / f"{name}.{part}.csv" for part in parts)) for name in names}
    return {name: split for name, split in splits.items() if split.held_out.exists()}


def chosen(found: Mapping[str, Choice], names: Sequence[str], folder: Path) -> dict[str, Choice]:
    """Those that are named, or else all that were found in the folder."""
    if not found:
        raise RecommenderError(f"{folder} has none of the split files that this benchmark reads. See its --help.")
    for name in names:
        if name not in found:
            raise unknown_name("data set", name, found)
    return {name: found[name] for name in names or found}


def read_rows(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=IDS, keep_default_na=False)
