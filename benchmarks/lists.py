"""The published lists of a default run on the past, scored on the future."""

from pathlib import Path

import pandas as pd

from benchmarks.metrics import future_ndcg
from benchmarks.splits import FORWARD, chosen, find_splits, read_rows
from benchmarks.workspace import open_workspace, print_header, print_row, run_main, run_pipeline

GOALS = {
    "movietweetings": 0.113,
    "online-retail": 0.380,
    "amazon-beauty": 0.073,
    "lastfm": 0.063,
    "ml-1m": 0.203,
    "ml-latest-small": 0.154,
}


def main(splits: Path, /, *names: str) -> int:
    """Print NDCG@10 beside its goal, and what the run itself reported. The exit status is 1 if a goal is missed.

    Parameters
    ----------
    splits
        A folder of NAME.past.csv and NAME.future.csv.
    names
        The data sets to run. By default, all that are in the folder.
    """
    found = chosen(find_splits(splits, FORWARD), names, splits)
    missed = False
    with open_workspace() as workspace:
        print_header("Data", "Ranker", "NDCG", "Goal", "Reported", "Its best yardstick", "Seconds", "Peak MB")
        for name, split in found.items():
            with workspace.scratch() as folder:
                finished = run_pipeline(folder / "warehouse", split.given)
                lists, report = (
                    pd.read_parquet(folder / f"warehouse/current/{table}.parquet")
                    for table in ("recommendations", "ranking_report")
                )
            score = future_ndcg(lists, *map(read_rows, split))
            ranker, yardstick = report[report.chosen], report[report.yardstick]
            missed |= score < GOALS.get(name, 0)
            figures = (f"{one:.4f}" for one in (score, GOALS.get(name, 0), ranker.ndcg.item(), yardstick.ndcg.max()))
            print_row(name, ranker.model.item(), *figures, f"{finished.seconds:.0f}", f"{finished.peak_mb:,.0f}")
    return int(missed)


if __name__ == "__main__":
    run_main(main)
