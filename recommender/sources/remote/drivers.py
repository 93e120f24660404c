"""The libraries that only some users need, and their errors."""

from importlib import import_module
from typing import Any

from recommender.errors import RecommenderError
from recommender.sources.remote.urls import without_secrets
from recommender.wording import visible

# By scheme, which is also the name of the extra.
DRIVERS = {"postgresql": "adbc_driver_postgresql.dbapi", "s3": "s3fs", "gs": "gcsfs.core"}


def driver(scheme: str) -> Any:
    try:
        return import_module(DRIVERS[scheme])
    except ImportError:
        raise RecommenderError(
            f"The driver for {scheme}:// is not installed. In recommender's folder, run: pip install '.[{scheme}]'"
        ) from None


def failure(name: object, reason: object) -> str:
    """A driver's complaint about `name`, on one line and with no secret."""
    return visible(f"{name}: {' '.join(without_secrets(str(reason)).split()).rstrip('.')}.")
