"""Accuracy with default settings, as a user gets it: `recommender run` on a train file, then `recommender predict`."""

from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.metrics import RELEVANT_RATING, ndcg, rmse
from benchmarks.splits import FORWARD, IDS, RANDOM, Split, chosen, find_splits, read_rows
from benchmarks.timing import RECOMMENDER, run_command
from benchmarks.workspace import open_workspace, print_header, print_row, run_main, run_pipeline
from recommender.errors import RecommenderError

COVERAGE = (0.77, 0.83)


class Case(NamedTuple):
    data: str
    rmse: float | None = None  # the goals
    ndcg: float | None = None
    model: str | None = None  # else the default ones
    parts: tuple[str, str] = RANDOM  # the future's times are withheld
    items: str | None = None
    users: str | None = None
    split: str | None = None


CASES = {
    "ml-100k": Case("ml-100k", 0.864, 0.480, items="ml-100k/u.item", users="ml-100k/u.user", split="random"),
    "ml-1m": Case("ml-1m", 0.818, 0.310),
    "ml-latest-small": Case("ml-latest-small", 0.781),
    "movietweetings": Case("movietweetings", 1.500),
    "filmtrust": Case("filmtrust", 0.755),
    "ml-latest-small-forward": Case("ml-latest-small", 0.828, parts=FORWARD),
    "ml-1m-autoencoder": Case("ml-1m", 0.835, model="autoencoder"),
    "ml-1m-hybrid": Case("ml-1m", 0.814, model="hybrid"),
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
        A folder of NAME.train.csv and NAME.test.csv, each with user_id, item_id, rating and perhaps a time.
    names
        The cases to run, such as ml-100k or ml-1m-hybrid. By default, all whose files are in the folder.
    data
        The folder of public data sets, for ml-100k's item and user attributes.
    """
    found = {parts: find_splits(splits, parts) for parts in (RANDOM, FORWARD)}
    cases = {name: case for name, case in CASES.items() if case.data in found[case.parts]}
    cases |= {name: Case(name) for name in found[RANDOM] if name not in CASES}
    cases = chosen(cases, names, splits)
    missed = False
    with open_workspace() as workspace:
        workspace.warm_up()
        print_header("Case", "Predictor", "RMSE", "Ranker", "NDCG@10", "80% intervals cover", "Mean width", "Run")
        for name, case in cases.items():
            with workspace.scratch() as folder:
                cells = _cells(_measure(case, found[case.parts][case.data], data, folder), case)
            print_row(name, *cells)
            missed |= any("MISSED" in cell for cell in cells)
    return int(missed)


def _measure(case: Case, split: Split, data: Path, folder: Path) -> Scores:
    (train, test_file), warehouse, pairs = split, folder / "warehouse", folder / "pairs.csv"
    test = read_rows(test_file)
    asked = test[list(IDS)] if case.parts == FORWARD else test.drop(columns="rating")  # never a test rating
    asked.to_csv(pairs, index=False)
    given = {
        "--models": case.model,
        "--split": case.split,
        "--items": case.items and data / case.items,
        "--users": case.users and data / case.users,
    }
    options = [part for option in given.items() if option[1] for part in option]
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
    scoring = pd.read_parquet(warehouse / "current/scoring.parquet").iloc[0]
    return Scores(
        scoring.predictor,
        scoring.ranker,
        rmse(test.rating, predictions.predicted),
        ndcg(lists, relevant) if relevant else float("nan"),
        test.rating.between(predictions.low, predictions.high).mean(),
        (predictions.high - predictions.low).mean(),
        seconds,
    )


def _cells(scores: Scores, case: Case) -> list[str]:
    def against(wanted: str, met: bool) -> str:
        return f" ({wanted}: {'met' if met else 'MISSED'})"

    error, gain, coverage = f"{scores.rmse:.4f}", f"{scores.ndcg:.4f}", f"{scores.coverage:.1%}"
    if case.rmse:
        error += against(f"≤ {case.rmse:.3f}", scores.rmse <= case.rmse)
        coverage += against("{:.0%} to {:.0%}".format(*COVERAGE), COVERAGE[0] <= scores.coverage <= COVERAGE[1])
    if case.ndcg:
        gain += against(f"≥ {case.ndcg:.3f}", scores.ndcg >= case.ndcg)
    return [scores.predictor, error, scores.ranker, gain, coverage, f"{scores.width:.2f}", f"{scores.seconds:.1f} s"]


if __name__ == "__main__":
    run_main(main)
