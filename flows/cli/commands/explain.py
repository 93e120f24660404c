"""`recommender explain`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE
from recommender.wording import counted

from ..answers import Count, asking, print_answer, print_filled
from ..imports import Imports, import_all
from ..output import FOR_PEOPLE, Output, print_rows, say

_TERMS = {"average": "average", "user": "this user", "item": "this item", "taste": "taste"}
_SHOWN = {name: name for name in ("item_id", "title", "rating", "similarity", "weight")}


def explain(
    user: str,
    item: str,
    /,
    *,
    n: Count = 5,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
    imports: Imports = (),
) -> None:
    """Show what a prediction is made of, and which of the user's own ratings weigh most.

    Parameters
    ----------
    user
        The user's id.
    item
        The item's id or title.
    n
        How many of the user's ratings to show.
    warehouse
        The warehouse's folder.
    """
    from recommender.answers.pairs import estimate, explanation
    from recommender.answers.titles import find_item, label

    import_all(imports)
    with asking(warehouse) as run:
        item_id = find_item(run.cursor(), item, may_be_new=True)
        answer = explanation(run, user, item_id, n)
        if output.format:
            print_answer(answer, output)
            return
        [(predicted, low, high)] = estimate(run, answer.cursor, user, item_id).select("predicted, low, high").fetchall()
        what = label(answer.cursor, item_id)
        say(f"For user {user}, {what} is predicted at {predicted:.2f} (80% interval: {low:.2f} to {high:.2f}).\n")
        terms = [(_TERMS[term], value) for term, value, *_ in answer.rows.fetchall() if term in _TERMS]
        print_rows(["term", "value"], [*terms, ("sum", sum(value for _, value in terms))])
        rated = answer.rows.filter("item_id is not null")
        if center := answer.rows.filter("term = 'center'").select("weight").fetchall():
            weights = counted(len(rated), "weight")
            say(f"\nThe same sum, as the neighbours make it: {center[0][0]:.4f}, plus their {weights}.\n")
            print_filled(rated, _SHOWN | {"item_id": "neighbour"})
        elif len(rated):
            say("\nThe user's own ratings that weigh most:\n")
            print_filled(rated, _SHOWN)
