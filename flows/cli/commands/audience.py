"""`recommender audience`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import Count, asking, print_answer, print_filled
from ..imports import Imports, import_all
from ..output import FOR_PEOPLE, Output, say

_SHOWN = {name: name for name in ("rank", "user_id", "score")}


def audience(
    item: str,
    /,
    *,
    n: Count = 10,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    imports: Imports = (),
) -> None:
    """Show the users most likely to take an item next. A new item needs only a row in the run's --items.

    Parameters
    ----------
    item
        The item's id or title.
    n
        How many users.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.items import audience_of
    from recommender.answers.titles import find_item, label

    import_all(imports)
    with asking(warehouse) as run:
        item_id = find_item(run.cursor(), item)
        answer = audience_of(run, item_id, n)
        if output.format:
            print_answer(answer, output)
        else:
            say(f"Most likely to take {label(answer.cursor, item_id)}:\n")
            print_filled(answer.rows, _SHOWN)
