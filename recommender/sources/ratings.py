"""Reads rating files, or a DataFrame, into Ratings, with no warehouse."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from recommender.dataset.ratings import Ratings
from recommender.sources.attributes import read_items, read_users
from recommender.sources.collection import Collection
from recommender.sources.input_files import input_files
from recommender.sources.options import ReadOptions
from recommender.sources.tidy import read_file, read_one, side_tables

if TYPE_CHECKING:
    import pandas as pd

    from recommender.sources.tidy import Source


def read_ratings(
    sources: Source | Iterable[str | Path], *, items: Source | None = None, users: Source | None = None, **options: Any
) -> Ratings:
    """The ratings in a file, a folder, a glob, a list of those, or a DataFrame.

    `items` and `users` are tables of attributes. The other keywords are the reading options, such as `missing=0`,
    `scale=(1, 5)` or `user_col="customer"`. Rejected rows are logged as a warning.
    """
    settings = ReadOptions.of(**options)
    if hasattr(sources, "columns"):
        collection = Collection.of(read_one(cast("pd.DataFrame", sources), settings), settings)
    else:
        arguments = [Path(sources)] if isinstance(sources, str | PathLike) else list(cast("Iterable[Path]", sources))
        others = [other for other in (items, users) if isinstance(other, str | Path)]
        collection = read_files(input_files(arguments, attributes=others)[0], settings)
    ratings = Ratings.from_rows(
        collection.rows,
        scale=settings.scale,
        item_attributes=None if items is None else read_items(items, settings, collection.ids("item")),
        user_attributes=None if users is None else read_users(users, settings, collection.ids("user")),
    )
    log = logging.getLogger("recommender")
    for line in collection.forms():
        log.info("%s", line)
    if len(collection.rejected()):
        log.warning("%s", collection.losses(ratings))
    return ratings


def read_files(paths: Sequence[Path], options: ReadOptions) -> Collection:
    doubtful = side_tables(paths)
    parts = [(str(path), part) for path in paths for part in read_file(path, options, may_be_other=path in doubtful)]
    return Collection.of(parts, options)
