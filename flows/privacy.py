"""The wall between the library and Prefect, from which nothing can be deleted for sure.

The library's errors and log lines may quote a row, so none of them crosses. Prefect is told only what flows/ itself
puts together from step names, model names and figures, the gate's reasons, and the report's sections of figures.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from prefect.client.schemas.objects import State
from prefect.exceptions import TerminationSignal
from prefect.states import Failed

from .cli.progress import show_library_log

Result = TypeVar("Result")

# Whatever the user's profile says: a retry would repeat half-done work, and prints and results may quote rows.
PLAIN: dict[str, Any] = {"retries": 0, "log_prints": False, "persist_result": False}


class Sealed(Exception):
    """Says only `message`. Prefect wants an exception in a failed state, and prints it; `error` is for the terminal."""

    def __init__(self, message: str, error: BaseException | None = None) -> None:
        super().__init__(message)
        self.error = error


def caught(work: Callable[[], Result]) -> Result | BaseException:
    """The result of `work` or its error, which thus never passes through Prefect's engine."""
    try:
        return work()
    except (KeyboardInterrupt, TerminationSignal) as signal:
        raise signal from None  # without any error that it interrupted
    except BaseException as error:  # a library's panic is no Exception
        return error


def failed(message: str, error: BaseException | None = None) -> State[Any]:
    return Failed(message=message, data=Sealed(message, error))


@contextmanager
def log_kept_local() -> Iterator[None]:
    """The library's log goes to the terminal alone, even if Prefect's settings ask for it."""
    log = logging.getLogger("recommender")
    before = log.handlers, log.propagate
    log.handlers, log.propagate = [], False
    show_library_log()
    logging.getLogger("prefect.task_runs").disabled = True  # the flow's log has each step's end
    try:
        yield
    finally:
        log.handlers, log.propagate = before
