"""The examples' tables, which ship with the package."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from recommender.dataset.ratings import Ratings
from recommender.sources.ratings import read_ratings

SCALE = (1.0, 5.0)


def table_path(name: str) -> Path:
    return Path(str(files("recommender.data") / "examples" / f"{name}.csv"))


def read_table(name: str, layout: str = "users-in-rows") -> Ratings:
    return read_ratings(table_path(name), layout=layout, scale=SCALE)


def wide(ratings: Ratings) -> pd.DataFrame:
    """Users in rows and items in columns, with NaN where there is no rating."""
    return ratings.to_frame().pivot(index="user_id", columns="item_id", values="rating")


def long(table: pd.DataFrame) -> Ratings:
    """The reverse of `wide`."""
    rows = table.melt(value_name="rating", ignore_index=False).dropna().reset_index()
    return Ratings.from_frame(rows, scale=SCALE)
