"""Accuracy with default settings, as a user gets it: `recommender run` on a train file, then `recommender predict`."""

from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.metrics import ndcg, rmse
from benchmarks.timing import RECOMMENDER, run_command
from benchmarks.workspace import open_workspace, print_header, print_row, run_main, run_pipeline
from recommender.errors import RecommenderError, unknown_name

IDS = {"user_id": str, "item_id": str}
RELEVANT_RATING = 4
COVERAGE = (0.77, 0.83)


class Goal(NamedTuple):
    rmse: float
    ndcg: float | None = None
    covered: bool = False
    items: str | None = None
    users: str | None = None


GOALS = {
    "ml-100k": Goal(0.876, 0.480, covered=True, items="ml-100k/u.item", users="ml-100k/u.user"),
    "ml-1m": Goal(0.818, 0.310, covered=True),
    "ml-latest-small": Goal(0.802, covered=True),
    "movietweetings": Goal(1.510),
    "filmtrust": Goal(0.755),
}


class Scores(NamedTuple):
    predictor: str
    ranker: str
    rmse: float
    ndcg: float
    coverage: float
    width: float
    seconds: float


def main(splits: Path, /, *names: str, data: Path = Path("../shared/data")) -> int:
    """Print test RMSE, NDCG@10 and interval coverage beside their goals. The exit status is 1 if one is missed.

    Parameters
    ----------
    splits
        A folder of NAME.train.csv and NAME.test.csv, each with user_id, item_id and rating.
    names
        The data sets to run. By default, all that are in the folder.
    data
        The folder of public data sets, for ml-100k's item and user attributes.
    """
    found = sorted(path.name.removesuffix(".train.csv") for path in splits.glob("*.train.csv"))
    if not found:
        raise RecommenderError(f"{splits} has no NAME.train.csv.")
    if unknown := set(names) - set(found):
        raise unknown_name("data set", unknown.pop(), found)
    missed = False
    with open_workspace() as workspace:
        workspace.warm_up()
        print_header("Data", "Predictor", "RMSE", "Ranker", "NDCG@10", "80% intervals cover", "Mean width", "Run")
        for name in names or found:
            goal = GOALS.get(name)
            attributes = (("--items", goal.items), ("--users", goal.users)) if goal else ()
            options = [part for option, file in attributes if file for part in (option, data / file)]
            with workspace.scratch() as folder:
                scores = _measure(splits / f"{name}.train.csv", splits / f"{name}.test.csv", options, folder)
            cells = _cells(scores, goal)
            print_row(name, *cells)
            missed |= any("MISSED" in cell for cell in cells)
    return int(missed)


def _measure(train: Path, test_file: Path, options: list[str | Path], folder: Path) -> Scores:
    warehouse, pairs = folder / "warehouse", folder / "pairs.csv"
    test = pd.read_csv(test_file, dtype=IDS, keep_default_na=False)
    test[list(IDS)].to_csv(pairs, index=False)  # the product never sees a test rating
    seconds = run_pipeline(warehouse, train, *options).seconds
    answer = run_command(RECOMMENDER, "predict", pairs, "--csv", "--warehouse", warehouse).output
    predictions = pd.read_csv(StringIO(answer), dtype=IDS, keep_default_na=False)
    if not predictions[list(IDS)].equals(test[list(IDS)]):
        raise RecommenderError(f"`recommender predict` did not answer the pairs of {test_file} in their order.")
    recommendations = pd.read_parquet(warehouse / "current/recommendations.parquet").sort_values("rank")
    lists = {str(user): list(items) for user, items in recommendations.groupby("user_id").item_id}
    relevant = {
        str(user): set(items) for user, items in test[test.rating >= RELEVANT_RATING].groupby("user_id").item_id
    }
    chosen = pd.read_parquet(warehouse / "current/scoring.parquet").iloc[0]
    return Scores(
        chosen.predictor,
        chosen.ranker,
        rmse(test.rating, predictions.predicted),
        ndcg(lists, relevant) if relevant else float("nan"),
        test.rating.between(predictions.low, predictions.high).mean(),
        (predictions.high - predictions.low).mean(),
        seconds,
    )


def _cells(scores: Scores, goal: Goal | None) -> list[str]:
    def against(wanted: str, met: bool) -> str:
        return f" ({wanted}: {'met' if met else 'MISSED'})"

    error, gain, coverage = f"{scores.rmse:.4f}", f"{scores.ndcg:.4f}", f"{scores.coverage:.1%}"
    if goal:
        error += against(f"≤ {goal.rmse:.3f}", scores.rmse <= goal.rmse)
    if goal and goal.ndcg:
        gain += against(f"≥ {goal.ndcg:.3f}", scores.ndcg >= goal.ndcg)
    if goal and goal.covered:
        coverage += against("{:.0%} to {:.0%}".format(*COVERAGE), COVERAGE[0] <= scores.coverage <= COVERAGE[1])
    return [scores.predictor, error, scores.ranker, gain, coverage, f"{scores.width:.2f}", f"{scores.seconds:.1f} s"]


if __name__ == "__main__":
    run_main(main)
