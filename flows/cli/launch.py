"""Runs the pipeline from the shell, and shows what came of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.pipeline.outcome import Outcome
from recommender.warehouse.layout import Warehouse

from ..session import prefect_session

if TYPE_CHECKING:
    from recommender.pipeline.config import RunSettings


def launch(make_settings: Callable[[], "RunSettings"], warehouse: Warehouse, force: bool = False) -> Outcome:
    """`make_settings` loads the heavy libraries, so it is called while Prefect's server starts."""
    prepared: list[RunSettings] = []
    ended: list[tuple[Outcome | BaseException, bool]] = []

    def prepare() -> None:
        from recommender.pipeline.changes import check_names

        prepared.append(make_settings())
        check_names(prepared[0])  # a mistyped name should not have to wait for a server
        from .. import pipeline  # noqa: F401

    with refusals_recorded(warehouse, lambda: any(recorded for _, recorded in ended)), prefect_session(prepare):
        from ..pipeline import run_here

        run_here(prepared[0], warehouse, force, lambda *end: ended.append(end))
        [(outcome, _)] = ended
        if isinstance(outcome, BaseException):
            raise outcome
    from .summary import show_outcome

    show_outcome(outcome, warehouse)
    return outcome


@contextmanager
def refusals_recorded(warehouse: Warehouse, has_started: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """A failure to start must reach `status`, whatever its cause."""
    try:
        yield
    except Exception as error:
        if not has_started():
            from recommender.pipeline.run import record_refusal

            record_refusal(warehouse, RecommenderError(str(error)))
        raise
