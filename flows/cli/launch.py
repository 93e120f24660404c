"""Runs the pipeline from the shell, and shows what came of it."""

from collections.abc import Callable
from contextlib import ExitStack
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

    def prepare() -> None:
        from recommender.pipeline.changes import named_files

        prepared.append(make_settings())
        named_files(prepared[0])  # a mistyped name should not have to wait for a server
        from .. import pipeline  # noqa: F401

    with ExitStack() as stack:
        try:
            stack.enter_context(prefect_session(meanwhile=prepare))
        except RecommenderError as error:
            from recommender.pipeline.run import record_refusal

            record_refusal(warehouse, error)
            raise
        from ..pipeline import pipeline
        from .summary import show_outcome

        state = pipeline(str(warehouse.root), force=force, settings=prepared[0], return_state=True)
        outcome = state.result(raise_on_failure=False)
        if isinstance(outcome, BaseException):
            raise outcome
        assert isinstance(outcome, Outcome)
        show_outcome(outcome, warehouse)
    return outcome
