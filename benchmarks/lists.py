"""The published lists of a default run on the past, scored on the future."""

from pathlib import Path

import pandas as pd

from benchmarks.accuracy import IDS
from benchmarks.metrics import ndcg
from benchmarks.workspace import open_workspace, print_header, print_row, run_main, run_pipeline
from recommender.errors import RecommenderError, unknown_name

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
    found = sorted(path.name.removesuffix(".past.csv") for path in splits.glob("*.past.csv"))
    if not found:
        raise RecommenderError(f"{splits} has no NAME.past.csv.")
    for name in set(names) - set(found):
        raise unknown_name("data set", name, found)
    print_header("Data", "Ranker", "NDCG", "Goal", "Reported", "Its best yardstick", "Seconds", "Peak MB")
    missed = False
    with open_workspace() as workspace:
        for name in names or found:
            with workspace.scratch() as folder:
                finished = run_pipeline(folder / "warehouse", splits / f"{name}.past.csv")
                lists, report = (
                    pd.read_parquet(folder / f"warehouse/current/{table}.parquet")
                    for table in ("recommendations", "ranking_report")
                )
            past, future = (pd.read_csv(splits / f"{name}.{part}.csv", dtype=IDS) for part in ("past", "future"))
            score, chosen, yardstick = _scored(lists, past, future), report[report.chosen], report[report.yardstick]
            missed |= score < GOALS.get(name, 0)
            figures = (f"{one:.4f}" for one in (score, GOALS.get(name, 0), chosen.ndcg.item(), yardstick.ndcg.max()))
            print_row(name, chosen.model.item(), *figures, f"{finished.seconds:.0f}", f"{finished.peak_mb:,.0f}")
    return int(missed)


def _scored(lists: pd.DataFrame, past: pd.DataFrame, future: pd.DataFrame) -> float:
    """Over the users of the past with a relevant future row: any or, of ratings, the past's median or more."""
    if "rating" in past:
        future = future[future.rating >= past.rating.median()]
    wanted = future[future.user_id.isin(past.user_id)].groupby("user_id").item_id.agg(set)
    listed = lists.sort_values("rank").groupby("user_id").item_id.agg(list)
    return ndcg(dict(zip(listed.index, listed, strict=True)), dict(zip(wanted.index, wanted, strict=True)))


if __name__ == "__main__":
    run_main(main)
