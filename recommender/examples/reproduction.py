"""Each example's figures, beside those that were published."""

import csv
from typing import NamedTuple

from recommender.examples import critics, factors, neighbors, perfumes
from recommender.examples.figure import Figure
from recommender.examples.tables import table_path

EXAMPLES = {"perfumes": perfumes, "neighbors": neighbors, "critics": critics, "factors": factors}
_UNPUBLISHED_DIGITS = 4
_CORRECTED_DIGITS = 6


class Line(NamedTuple):
    """All text, so that a figure keeps the digits that were printed. What does not apply is empty."""

    example: str
    quantity: str
    published: str
    reproduced: str
    slip: str
    corrected: str

    @property
    def differs(self) -> bool:
        return self.published not in ("", self.reproduced)

    @property
    def note(self) -> str:
        if self.slip:
            return f"Slip: {self.slip} Corrected: {self.corrected}"
        return "" if self.published else "The tutorial prints no result."


def reproduce(example: str) -> list[Line]:
    """The published figures in their order, and then any others."""
    with table_path("published").open(encoding="utf-8", newline="") as file:
        printed = {row["quantity"]: row["published"] for row in csv.DictReader(file) if row["example"] == example}
    figures = {figure.quantity: figure for figure in EXAMPLES[example].figures()}
    return [_line(example, figures[quantity], printed.get(quantity, "")) for quantity in printed | figures]


def _line(example: str, figure: Figure, published: str) -> Line:
    digits = len(published.partition(".")[2]) if published else _UNPUBLISHED_DIGITS
    reproduced = figure.value if isinstance(figure.value, str) else f"{figure.value:.{digits}f}"
    corrected = "" if figure.corrected is None else f"{figure.corrected:.{_CORRECTED_DIGITS}f}"
    return Line(example, figure.quantity, published, reproduced, figure.slip, corrected)
