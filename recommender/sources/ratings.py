"""Reads files, or a DataFrame, into Events or Ratings, with no warehouse."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from recommender.dataset.events import Events
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError
from recommender.sources.attributes import read_attributes
from recommender.sources.collection import Collection
from recommender.sources.formats import Source
from recommender.sources.gathering import Gatherer
from recommender.sources.input_files import input_files
from recommender.sources.options import FrameOptions, ReadOptions, ReadSettings
from recommender.sources.remote.arguments import QUERIES, requests_for
from recommender.sources.remote.fetching import fetched_for_now, in_fixed_order


def read_events(
    sources: Source | Iterable[str | Path], *, items: Source | None = None, users: Source | None = None, **options: Any
) -> Events:
    """The events in a file, a folder, a glob, a URL, a list of those, or a DataFrame. Repeats are kept.

    `items` and `users` are tables of attributes. A database needs a `query`, `items_query` or `users_query`. The other
    keywords are the reading options, such as `missing=0`, `scale=(1, 5)` or `user_col="customer"`. Rejected rows are
    logged as a warning.
    """
    queries = {name: options.pop(name, None) for name in QUERIES}
    settings, is_frame = ReadSettings.of(**options), hasattr(sources, "columns")
    named = [sources] if is_frame or isinstance(sources, str | PathLike) else cast("Iterable[Path]", sources)
    requests = requests_for(named, items=items, users=users, **queries)
    with fetched_for_now(requests.all) as fetched:
        local, items, users = fetched.locals(requests.sources), *fetched.locals([requests.items, requests.users])
        others = [other for other in (items, users) if isinstance(other, str | Path)]
        collection = read_files(local if is_frame else input_files(local, attributes=others)[0], settings)
        return in_fixed_order(_events(collection, item=items, user=users), requests.sources)


def _events(collection: Collection, **described: Source | None) -> Events:
    given = {role: source for role, source in described.items() if source is not None}
    found = {role: read_attributes(one, role, collection.options, collection.ids(role)) for role, one in given.items()}
    events = collection.events(**{f"{role}s": one.table for role, one in found.items()})
    log = logging.getLogger("recommender")
    for line in collection.forms():
        log.info("%s", line)
    log.log(logging.WARNING if len(collection.rejected()) else logging.INFO, "%s", collection.losses(events))
    return events


def read_ratings(
    sources: Source | Iterable[str | Path], *, items: Source | None = None, users: Source | None = None, **options: Any
) -> Ratings:
    """The latest rating of each user and item among the events that `read_events` gives for these arguments."""
    if (ratings := read_events(sources, items=items, users=users, **options).ratings) is None:
        raise RecommenderError("These are events with no ratings. Use read_events, or name the rating_col.")
    return ratings


def read_frame(frame: Source, **options: Any) -> Events:
    """As `read_events`, but no value is asked about: 0 is a rating like any other."""
    return _events(read_files([frame], FrameOptions.of(**options)))


def read_files(sources: Sequence[Source], options: ReadOptions) -> Collection:
    return Collection(Gatherer(options).gather(sources)[0], options)
