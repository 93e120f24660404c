"""Checks what a user names for an export. It contacts nothing."""

import os
from collections.abc import Sequence
from pathlib import Path

from recommender.errors import RecommenderError, unknown_name
from recommender.sources.remote.urls import BUCKETS, STANDARD_INPUT, WEB, Url, is_url, refuse_broken_url
from recommender.warehouse.schema import TABLES


def destination_name(typed: str) -> str:
    """What a destination is remembered as: the same from any working folder, and with no secret."""
    if not typed.strip() or typed == STANDARD_INPUT:
        raise RecommenderError("An export needs a database's URL, a bucket's URL or a folder.")
    if not is_url(typed):
        refuse_broken_url(typed)
        return os.path.normpath(Path(typed).expanduser().absolute())
    url = Url.parse(typed)
    if url.scheme in WEB:
        raise RecommenderError(f"{url} can be read, but not exported to. Name a database, a bucket or a folder.")
    if url.scheme == "sqlite":
        return f"sqlite:///{os.path.normpath(url.file.absolute())}"
    return str(url).rstrip("/") if url.scheme in BUCKETS else str(url)


def checked_tables(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
    return list(dict.fromkeys(names))
