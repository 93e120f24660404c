"""`recommender examples`"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..output import FOR_PEOPLE, Output, note, print_rows, say

if TYPE_CHECKING:
    from recommender.examples.reproduction import Line


def examples(
    *, output: Output = FOR_PEOPLE, warehouse: Annotated[Path, Parameter(show=False)] = DEFAULT_WAREHOUSE
) -> int:
    """Reproduce the figures of four published tutorials, and show where they slipped."""
    from ...session import prefect_session

    with prefect_session(meanwhile=lambda: import_module("recommender.examples.reproduction")):
        from ...examples import examples_flow

        by_example = examples_flow()
    lines = [line for found in by_example.values() for line in found]
    if output.format:
        rows = [(line.example, line.quantity, line.published, line.reproduced, line.note) for line in lines]
        output.write_rows(["example", "quantity", "published", "reproduced", "note"], rows)
    else:
        for example, found in by_example.items():
            _show(example, found)
    published, wrong = sum(bool(line.published) for line in lines), sum(line.differs for line in lines)
    note(f"Reproduced {published - wrong} of {published} published figures to their printed digits.")
    return 1 if wrong else 0


def _show(example: str, lines: "list[Line]") -> None:
    from recommender.examples.tables import table_path

    say(f"{example}: {table_path(example)}\n")
    slips = list(dict.fromkeys(line.slip for line in lines if line.slip))
    rows = [
        (
            line.quantity,
            line.published,
            line.reproduced,
            line.corrected,
            line.slip and f"[{slips.index(line.slip) + 1}]",
        )
        for line in lines
    ]
    print_rows(["quantity", "published", "reproduced", "corrected", "slip"], rows)
    for number, slip in enumerate(slips, 1):
        say(f"[{number}] {slip}")
    say()
