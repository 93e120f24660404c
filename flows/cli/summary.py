"""The end of a run in the terminal: the leaderboard, the chosen models, and where the results are."""

import shlex
from pathlib import Path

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


def command(warehouse: Warehouse, *words: str) -> str:
    """A command line for this warehouse, ready to paste."""
    is_default = warehouse.root == DEFAULT_WAREHOUSE.resolve()
    return shlex.join(["recommender", *words, *([] if is_default else ["--warehouse", shown(warehouse.root)])])


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _show_leaderboard(folder: Path) -> None:
    predictors, rankers = (
        {row["model"]: row for row in pq.ParquetFile(table_path(folder, name)).read().to_pylist()}
        for name in ("rmse_report", "ranking_report")
    )
    rows = []
    for model in predictors | rankers:
        errors, lists = predictors.get(model, {}), rankers.get(model, {})
        roles = [role for role, row in (("predictor", errors), ("ranker", lists)) if row.get("chosen")]
        gain = errors.get("improvement_pct")
        figures = errors.get("test_rmse"), errors.get("test_mae"), None if gain is None else f"{gain:z8.1f}%"
        rows.append((model, *figures, lists.get("ndcg"), ", ".join(roles)))
    rows.sort(key=lambda row: (row[1] is None, row[1] or 0, -(row[4] or 0)))
    if any(row[1] is not None for row in rows):
        say()
        print_rows(("model", "test RMSE", "test MAE", "over mean", "NDCG", "chosen"), rows)
    say()
