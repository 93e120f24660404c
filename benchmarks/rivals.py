"""The peers' accuracy on the random hold-outs: .venv-bench/bin/python -m benchmarks.rivals splits"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.metrics import RELEVANT_RATING, rmse, scores_ndcg
from benchmarks.peers import implicit, myfm, surprise
from benchmarks.peers.matrices import user_item_matrix
from benchmarks.splits import RANDOM, chosen, find_splits
from benchmarks.workspace import print_header, print_row, run_main
from recommender import read_ratings
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Array

LISTED = ("ml-100k", "ml-1m")
LARGE = 500_000  # ratings, from which myFM gains by a higher rank
EASE_PENALTIES = (50, 100, 200, 500, 1000, 2000)
ALS_SETTINGS = ((32, 20, 2), (32, 40, 5), (64, 30, 2), (64, 50, 4))  # factors, penalty, and the weight of a like


def main(splits: Path, /, *names: str) -> int:
    """Print each peer's test RMSE or NDCG@10, under each of its settings.

    Parameters
    ----------
    splits
        A folder of NAME.train.csv and NAME.test.csv.
    names
        The data sets to run. By default, all that are in the folder.
    """
    found = chosen(find_splits(splits, RANDOM), names, splits)
    print_header("Data", "Peer", "Measure", "Value")
    for name, split in found.items():
        train, test = map(read_ratings, split)
        if name in LISTED:
            for peer, scores in _list_scores(train):
                print_row(name, peer, "NDCG@10", f"{scores_ndcg(scores, train, test):.3f}")
        rank, sweeps = (myfm.RANK, myfm.SWEEPS) if len(train) >= LARGE else (10, 300)
        predicted = myfm.sampler(train, test, rank)(sweeps)
        print_row(name, f"myFM, rank {rank}", "RMSE", f"{rmse(test.values, predicted):.4f}")
        for method, error in surprise.errors(train, test):
            print_row(name, f"Surprise {method}", "RMSE", f"{error:.4f}")
    return 0


def _list_scores(train: Ratings) -> Iterator[tuple[str, Array]]:
    """Users × items, learnt from who liked what."""
    liked = (user_item_matrix(train) >= RELEVANT_RATING).astype(np.float32)
    yield "Popular", np.tile(liked.getnnz(axis=0).astype(float), (train.n_users, 1))
    together = (liked.T @ liked).toarray()
    for penalty in EASE_PENALTIES:
        inverse = np.linalg.inv(together + penalty * np.eye(train.n_items))
        yield f"EASE, penalty {penalty}", liked @ (np.eye(train.n_items) - inverse / inverse.diagonal())
    for settings in ALS_SETTINGS:
        users, items = implicit.als_factors(liked, *settings)
        yield f"implicit ALS {settings}", users @ items.T


if __name__ == "__main__":
    run_main(main)
