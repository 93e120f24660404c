"""`recommender sql`"""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from recommender.errors import RecommenderError
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import asking, print_answer
from ..output import FOR_PEOPLE, Output, say

_PLAN_COLUMNS = ["explain_key", "explain_value"]  # a drawing of several lines, which a table would garble


def sql(
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Query the published run, with the catalog's views and macros. Try "show tables", or "from recommend('42')".

    Parameters
    ----------
    query
        DuckDB SQL; or the name of an example query, such as worst_predicted_items; or - to read standard input.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.queries import ask

    with asking(warehouse) as run:
        answer = ask(run, sys.stdin.read() if query == "-" else query)
        if answer and answer.rows.columns == _PLAN_COLUMNS and not output.format:
            say("\n".join(plan for _, plan in answer.rows.fetchall()))
        elif answer:
            print_answer(answer, output)
        elif output.out:
            raise RecommenderError(f"The query gives no table, so {output.out} was not written.")
