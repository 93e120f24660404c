"""The end of a run in the terminal: the leaderboard, the chosen models, and where the results are."""

import shlex
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from recommender.pipeline.outcome import Outcome
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, REPORT_FILE, Warehouse
from recommender.warehouse.tables import table_path

from .output import note, print_rows, say


def show_outcome(outcome: Outcome, warehouse: Warehouse) -> None:
    _show_leaderboard(outcome.folder)
    say("\n".join(outcome.verdict))
    say()
    if outcome.held:
        say(f"Report: {shown(outcome.folder / REPORT_FILE)}")
        note(outcome.message)
        note(f"The current run has not changed. To accept this one: {command(warehouse, 'promote', outcome.run_id)}")
    else:
        say(outcome.message)
        say(f"  Tables: {shown(warehouse.current_link)}/*.parquet")
        say(f"  Report: {shown(warehouse.current_link / REPORT_FILE)}")
        say(f"  Query:  {command(warehouse, 'sql', 'from recommendations limit 10')}")
    for failure in outcome.failed_exports:
        note(f"Error: {failure}")


def command(warehouse: Warehouse, *words: str) -> str:
    """A command line for this warehouse, ready to paste."""
    is_default = warehouse.root == DEFAULT_WAREHOUSE.resolve()
    return shlex.join(["recommender", *words, *([] if is_default else ["--warehouse", shown(warehouse.root)])])


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _show_leaderboard(folder: Path) -> None:
    """Two short tables, best first: predictions, and lists."""
    predictors, rankers = (
        pq.ParquetFile(table_path(folder, name)).read().to_pylist() for name in ("rmse_report", "ranking_report")
    )
    errors = [
        (row["model"], row["test_rmse"], row["test_mae"], f"{row['improvement_pct']:z8.1f}%", _role(row))
        for row in predictors
        if row["test_rmse"] is not None
    ]
    unchosen_predictors = {row["model"] for row in predictors} - {row["model"] for row in rankers if row["chosen"]}
    lists = [
        (row["model"], row["ndcg"], f"{row['coverage']:6.1%}", _role(row))
        for row in rankers
        if row["ndcg"] is not None and row["model"] not in unchosen_predictors
    ]
    for columns, rows in (
        (("predictions", "test RMSE", "test MAE", "over mean", "role"), errors),
        (("lists", "NDCG", "reach", "role"), lists),
    ):
        if rows:
            say()
            print_rows(columns, rows)
    say()


def _role(row: dict[str, Any]) -> str:
    return "chosen" if row["chosen"] else "yardstick" if row.get("yardstick") else ""
