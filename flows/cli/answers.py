"""What the commands that question a run share. Long results are formatted by DuckDB, a column at a time."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from recommender.wording import visible

from ..loading import quick_imports
from .output import FORMULA, WIDEST_PADDING, Output, defused, print_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from recommender.answers.open_run import Answer, OpenRun
    from recommender.warehouse.connection import Cursor

Count = Annotated[int, Parameter(name=["-n", "--top"])]

_SHORT = 10_000
_FRACTIONAL = ("float", "double")
_NUMBERS = (*_FRACTIONAL, "integer", "bigint")


@contextmanager
def asking(warehouse: Path) -> Iterator["OpenRun"]:
    """The current run, with the library's notes shown on standard error."""
    from recommender.answers.open_run import OpenRun
    from recommender.warehouse.connection import plain_errors

    run = OpenRun(warehouse)
    with run.connection, plain_errors(), quick_imports():  # a question is mostly imports
        yield run


def print_answer(answer: "Answer", output: Output) -> None:
    """Print or write every row, or none if the query fails. It is run only once: it may be slow, or vary."""
    if output.format == "csv":
        _write_csv(answer.rows, output)
    elif output.format == "parquet":
        _write_parquet(answer.rows, output)
    elif output.format == "xlsx":
        from .workbook import MOST_ROWS, check_size

        check_size(len(_stored(answer.cursor, answer.rows.limit(MOST_ROWS + 1))), MOST_ROWS, "rows")
        result = answer.cursor.execute("from shown")
        batches = iter(lambda: result.fetchmany(_SHORT), [])
        output.write_rows(answer.rows.columns, (row for batch in batches for row in batch))
    elif len(rows := _stored(answer.cursor, answer.rows)) <= _SHORT:
        print_rows(answer.rows.columns, rows.fetchall())
    else:
        _print_long_table(answer.cursor, answer.rows.columns)


def print_filled(rows: "DuckDBPyRelation", headings: dict[str, str]) -> None:
    """Print some columns of a short result under their headings, without those that are empty."""
    values = rows.select(*headings).fetchall()
    filled = [place for place in range(len(headings)) if any(row[place] is not None for row in values)]
    if values:
        names = list(headings.values())
        print_rows([names[place] for place in filled], ([row[place] for place in filled] for row in values))


def _stored(cursor: "Cursor", rows: "DuckDBPyRelation") -> "DuckDBPyRelation":
    cursor.register("unshown", rows)
    cursor.execute("create or replace temp table shown as from unshown")
    return cursor.table("shown")


def _write_csv(rows: "DuckDBPyRelation", output: Output) -> None:
    as_text = rf"regexp_replace(cast({{0}} as varchar), '{FORMULA.pattern}', '''\0')"
    cells = ["{0}" if kind.id in _NUMBERS else as_text for kind in rows.types]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.csv"
        _recast(rows, cells, map(defused, rows.columns)).write_csv(str(file), header=True)
        with file.open(encoding="utf-8", newline="") as written, output.text() as text:
            shutil.copyfileobj(written, text)


def _write_parquet(rows: "DuckDBPyRelation", output: Output) -> None:
    # A sum of whole numbers is a hugeint, which DuckDB would round to a double.
    cells = ["cast({0} as decimal(38, 0))" if kind.id.endswith("hugeint") else "{0}" for kind in rows.types]
    with output.draft() as file:
        _recast(rows, cells, rows.columns).write_parquet(str(file))


def _recast(rows: "DuckDBPyRelation", cells: list[str], names: Iterable[object]) -> "DuckDBPyRelation":
    """Each column through its own expression, in which {0} stands for it."""
    from duckdb import SQLExpression

    named = enumerate(zip(cells, names, strict=True), 1)
    return rows.select(*(SQLExpression(cell.format(f"#{place}")).alias(str(name)) for place, (cell, name) in named))


def _print_long_table(cursor: "Cursor", names: list[str]) -> None:
    cells, lengths, sides = [], [], []
    for place, kind in enumerate(cursor.table("shown").types, 1):
        if kind.id in _FRACTIONAL:
            rounded = f"try_cast(#{place} as decimal(18, 4))"  # several times quicker than printf
            cells.append(f"coalesce(cast({rounded} as varchar), cast(#{place} as varchar), '')")
            lengths.append(f"length(printf('%.4f', greatest(max(#{place}), -10 * min(#{place}), 0)))")
        else:
            cells.append(f"coalesce(cast(#{place} as varchar), '')")
            lengths.append(f"max(length({cells[-1]}))")
        sides.append(">" if kind.id in _FRACTIONAL else "<")
    [longest] = cursor.execute(f"select {', '.join(lengths)} from shown").fetchall()
    widths = [min(max(len(name), length), WIDEST_PADDING) for name, length in zip(names, longest, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    print(visible(layout.format(*names)).rstrip(), "  ".join("-" * width for width in widths), sep="\n")
    lines = cursor.execute(f"select rtrim(format('{layout}', {', '.join(cells)})) from shown")
    while batch := lines.fetchmany(_SHORT):
        print("\n".join([line if line.isprintable() else visible(line) for (line,) in batch]))
