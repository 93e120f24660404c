"""`recommender similar`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..answers import Count, asking, print_answer, print_filled
from ..imports import Imports, import_all
from ..output import FOR_PEOPLE, Output, say

_SHOWN = {name: name for name in ("rank", "neighbor_id", "title", "similarity", "strength", "n_common")}


def similar(
    item: str,
    /,
    *,
    n: Count = 10,
    where: str | None = None,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    imports: Imports = (),
) -> None:
    """Show the items most like an item.

    Parameters
    ----------
    item
        The item's id or title.
    n
        How many to show.
    where
        A SQL condition on the table items that they must meet, such as "stock > 0".
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.items import neighbors
    from recommender.answers.titles import find_item, label

    import_all(imports)
    with asking(warehouse) as run:
        item_id = find_item(run.cursor(), item)
        answer = neighbors(run, item_id, n, where)
        if output.format:
            print_answer(answer, output)
        else:
            say(f"Most like {label(answer.cursor, item_id)}:\n")
            print_filled(answer.rows, _SHOWN)
