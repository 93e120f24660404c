"""The user's own SQL, and the example queries by name."""

from collections.abc import Mapping, Sequence

import duckdb

from recommender.answers.open_run import Answer, OpenRun
from recommender.errors import RecommenderError, unknown_name
from recommender.sql import FOLDER, statement

Parameters = Sequence[object] | Mapping[str, object] | None


def example_names() -> list[str]:
    return sorted(file.stem for file in (FOLDER / "examples").glob("*.sql"))


def ask(run: OpenRun, query: str, parameters: Parameters = None) -> Answer | None:
    """The rows of the last statement in `query`, if it gives any."""
    if not (query := query.strip()):
        raise RecommenderError("The query is empty.")
    if query in example_names():
        query = statement(f"examples/{query}")
    cursor = run.cursor()
    try:
        rows = cursor.sql(query, params=parameters)
    except duckdb.ParserException:
        if query.isidentifier():
            raise unknown_name("example query", query, example_names()) from None
        raise
    return None if rows is None else Answer(rows, cursor)
