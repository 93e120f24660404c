"""`recommender recommend`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import Count, asking, print_answer, print_filled
from ..imports import Imports, import_all
from ..output import FOR_PEOPLE, Output
from ..reading import Reading

_Repeated = Annotated[list[str] | None, Parameter(consume_multiple=False)]
_SHOWN = {name: name for name in ("rank", "item_id", "title", "predicted", "low", "high")}


def recommend(
    user: str | None = None,
    /,
    *,
    ratings: Path | None = None,
    basket: _Repeated = None,
    n: Count = 10,
    where: str | None = None,
    exclude: Annotated[list[Path] | None, Parameter(consume_multiple=False)] = None,
    max_per: _Repeated = None,
    same_item: _Repeated = None,
    new_slots: int = 0,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    imports: Imports = (),
    reading: Reading = None,
) -> None:
    """Show a user's list, or make one for a newcomer. The run's own filters and rules always hold.

    Parameters
    ----------
    user
        The user's id. An unknown user gets the popular list.
    ratings
        Instead of USER, a file of someone's ratings, with items by id or by title. It needs no user column.
    basket
        Instead of USER, an item's id or title: a list for someone who has just taken it. May be repeated.
    n
        The length of the list.
    where
        A SQL condition on the table items, such as "in_stock = 'yes'" or "'Comedy' in genres".
    exclude
        A file of items, or of user-item pairs, to leave out. May be repeated.
    max_per
        ATTRIBUTE=N: at most N items that share a value of it, such as author=2. May be repeated.
    same_item
        An attribute, such as title, by which two items are editions of one thing. May be repeated.
    new_slots
        Places for items too new to have a history.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.lists import ListRequest, asked_variety, list_for

    import_all(imports)
    with asking(warehouse) as run:
        request = ListRequest(n, where, exclude or (), variety=asked_variety(max_per, same_item, new_slots))
        answer = list_for(run, user, ratings, reading or ReadOptions(), request, basket or ())
        if output.format:
            print_answer(answer, output)
        else:
            whose = {"user_id": "user_id"} if len(answer.rows.select("user_id").distinct()) > 1 else {}
            rows = answer.rows.select("* replace (if(because_id = item_id, '(this, before)', because) as because)")
            print_filled(rows, whose | _SHOWN | {"because": "because you liked"})
