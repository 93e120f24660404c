"""`recommender recommend`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import Count, asking, print_answer, print_filled
from ..output import FOR_PEOPLE, Output
from ..reading import Reading

_SHOWN = {name: name for name in ("rank", "item_id", "title", "predicted", "low", "high")}


def recommend(
    user: str | None = None,
    /,
    *,
    ratings: Path | None = None,
    n: Count = 10,
    where: str | None = None,
    exclude: Annotated[list[Path] | None, Parameter(consume_multiple=False)] = None,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    reading: Reading = None,
) -> None:
    """Show a user's list, or make one for a newcomer. The run's own filters always hold.

    Parameters
    ----------
    user
        The user's id. An unknown user gets the popular list.
    ratings
        Instead of USER, a file of someone's ratings, with items by id or by title. It needs no user column.
    n
        The length of the list.
    where
        A SQL condition on the table items, such as "in_stock = 'yes'" or "'Comedy' in genres".
    exclude
        A file of items, or of user-item pairs, to leave out. May be repeated.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.lists import ListRequest, list_for

    with asking(warehouse) as run:
        answer = list_for(run, user, ratings, reading or ReadOptions(), ListRequest(n, where, exclude or ()))
        if output.format:
            print_answer(answer, output)
        else:
            whose = {"user_id": "user_id"} if len(answer.rows.select("user_id").distinct()) > 1 else {}
            print_filled(answer.rows, whose | _SHOWN | {"because": "because you liked"})
