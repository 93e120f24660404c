"""What a notebook shows of an object. All text is escaped here, and pandas escapes a table's."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

from recommender.wording import visible

if TYPE_CHECKING:
    import pandas as pd

# Jupyter would otherwise typeset whatever stands between two dollar signs.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def card(
    title: str, facts: Mapping[str, object], tables: Iterable["pd.DataFrame"] = (), lines: Iterable[str] = ()
) -> str:
    """HTML with no style of its own, so that it suits any theme. A fact that is None is left out."""
    rows = "".join(
        f'<tr><th style="text-align:left">{_text(name)}</th><td style="text-align:left">{_text(value)}</td></tr>'
        for name, value in facts.items()
        if value is not None
    )
    blocks = [
        f"<p><strong>{_text(title)}</strong></p>",
        *(f"<p>{_text(line)}</p>" for line in lines),
        f"<table>{rows}</table>" if rows else "",
        *(_table(table) for table in tables if len(table)),
    ]
    return f'<div class="{_NO_MATHS}">{"".join(blocks)}</div>'


def _table(table: "pd.DataFrame") -> str:
    cells = table.astype(object).where(table.notna(), "").map(_cell)
    return cells.to_html(index=False, border=0)


def _cell(value: object) -> str:
    return str(round(value, 4)) if isinstance(value, float) else visible(str(value))


def _text(value: object) -> str:
    return escape(visible(str(value)))
