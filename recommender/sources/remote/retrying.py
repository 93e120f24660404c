"""Tries again after a failure that may pass."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from recommender.errors import RecommenderError

Result = TypeVar("Result")
PAUSES = (0.5, 2.0, 5.0)  # seconds before each further try


class Interrupted(RecommenderError):
    """The connection could not be made, or was lost."""


def retried(attempt: Callable[[], Result]) -> Result:
    """`attempt` must start from the beginning each time, so that nothing of a failed try is kept."""
    for pause in PAUSES:
        try:
            return attempt()
        except Interrupted as error:
            logging.getLogger("recommender").info("%s Trying again.", error)
        time.sleep(pause)
    return attempt()
