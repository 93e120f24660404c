"""Runs the pipeline from the shell, and shows what came of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.pipeline.outcome import Outcome
from recommender.warehouse.layout import Warehouse

from ..loading import quick_imports
from ..session import has_server, prefect_session

if TYPE_CHECKING:
    from recommender.pipeline.config import RunSettings


def launch(make_settings: Callable[[], "RunSettings"], warehouse: Warehouse, force: bool = False) -> Outcome:
    """`make_settings` is called here so that its failure reaches `status`."""
    ended: list[tuple[Outcome | BaseException, bool]] = []
    with refusals_recorded(warehouse, lambda: any(recorded for _, recorded in ended)):
        with quick_imports():
            from recommender.pipeline.changes import check_names

            from ..offline import run_offline

            settings = make_settings()
        check_names(settings)
        if has_server() or settings.dask.is_used:  # Dask's workers can tell only a server of their tasks
            with prefect_session(lambda: import_module("..pipeline", __package__)):
                from ..pipeline import run_here

                run_here(settings, warehouse, force, lambda *end: ended.append(end))
        else:
            run_offline(settings, warehouse, force, lambda *end: ended.append(end))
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
