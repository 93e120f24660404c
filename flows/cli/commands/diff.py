"""`recommender diff`"""

from itertools import groupby
from pathlib import Path

import pyarrow as pa

from recommender.answers.comparing import Comparison, Line, compare_runs
from recommender.answers.open_run import check_length
from recommender.warehouse.history import Attempt
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

from ..answers import Count
from ..output import FOR_PEOPLE, Output, note, print_rows, say

COLUMNS = pa.schema(
    dict.fromkeys(("section", "measure", "item_id", "title"), pa.string())
    | dict.fromkeys(("before", "after", "change"), pa.float64())
    | dict.fromkeys(("before_run_id", "after_run_id"), pa.string())
)
WORDS = {
    "n_ratings": "ratings or events",
    "n_users": "users",
    "n_items": "items",
    "ndcg": "NDCG of the lists",
    "test_rmse": "RMSE of the predictions",
    "live_ndcg": "NDCG in use since",
    "live_ndcg of the yardstick": "NDCG of the yardstick since",
    "n_users_in_both": "users with a list in both runs",
    "n_users_gained": "users gained",
    "n_users_lost": "users lost",
    "share_of_lists_changed": "lists with other items",
    "share_with_new_first_item": "lists with another first item",
    "share_of_entries_new": "entries that are new",
    "n_items_in_lists": "items in some list",
    "share_of_catalogue": "share of the catalogue",
    "share_of_lists_with_top_item": "lists with the commonest item",
    "share_of_places_of_top_10_items": "entries of the ten commonest",
    "gini": "Gini coefficient",
}


def diff(
    first: str | None = None,
    second: str | None = None,
    /,
    *,
    n: Count = 5,
    output: Output = FOR_PEOPLE,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Show what changed between two runs: by default, from the one before to the current one.

    Parameters
    ----------
    first
        A kept run. Alone, it is compared with the current one, older first.
    second
        The run to compare it with.
    n
        How many of the items that rose, and of those that fell, to show.
    warehouse
        The warehouse's folder.
    """
    check_length(n)
    found = compare_runs(Warehouse(warehouse), first, second, n)
    if output.format:
        runs = {"before_run_id": found.before.run_id, "after_run_id": found.after.run_id}
        output.write_tables([pa.Table.from_pylist([line._asdict() | runs for line in found.lines], COLUMNS)])
    else:
        _show(found)
    for text in found.notes:
        note(text)


def _show(found: Comparison) -> None:
    say(f"Before: {_described(found.before)}\nAfter:  {_described(found.after)}")
    for section, group in groupby(found.lines, lambda line: line.section):
        lines = list(group)
        say()
        if section == "lists":
            _print([section, "value"], [[_name(line), _figures(line)[1]] for line in lines])
        elif lines[0].item_id is None:
            _print([section, "before", "after", "change"], [[_name(line), *_figures(line)] for line in lines])
        else:
            rows = [[_name(line), *_figures(line)] for line in lines]
            _print([f"{section} (share of lists)", "before", "after", "change"], rows)


def _print(headings: list[str], rows: list[list[str]]) -> None:
    """With every column but the first set to the right."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    top, *rest = ([row[0], *map(str.rjust, row[1:], widths[1:])] for row in (headings, *rows))
    print_rows(top, rest)


def _described(run: Attempt) -> str:
    assert run.figures
    predictions = f", predictions from {run.figures.predictor}" if run.figures.predictor else ""
    return f"{run.run_id} ({run.status}), lists from {run.figures.ranker}{predictions}"


def _name(line: Line) -> str:
    if line.item_id is None:
        return WORDS.get(line.measure, line.measure.replace("ndcg", "NDCG"))
    return line.item_id if line.title in (None, line.item_id) else f"{line.title} [{line.item_id}]"


def _figures(line: Line) -> list[str]:
    form = ",.0f" if line.measure.startswith("n_") else ".1%" if line.measure.startswith("share") else ".4f"
    signed = ((line.before, ""), (line.after, ""), (line.change, "+"))
    return ["" if value is None else f"{value:{sign}z{form}}" for value, sign in signed]
