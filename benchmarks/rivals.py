"""The peers' accuracy on the random hold-outs: .venv-bench/bin/python -m benchmarks.rivals splits"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import RELEVANT_RATING
from benchmarks.metrics import ndcg
from benchmarks.peers import implicit, myfm, surprise
from benchmarks.peers.matrices import user_item_matrix
from benchmarks.workspace import print_header, print_row, run_main
from recommender import read_ratings
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats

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
    print_header("Data", "Peer", "Measure", "Value")
    for name in names or sorted(path.name.removesuffix(".train.csv") for path in splits.glob("*.train.csv")):
        train, test = (read_ratings(splits / f"{name}.{part}.csv") for part in ("train", "test"))
        if name in LISTED:
            for peer, scores in _list_scores(train):
                print_row(name, peer, "NDCG@10", f"{_ndcg(scores, train, test):.3f}")
        rank, sweeps = (myfm.RANK, myfm.SWEEPS) if len(train) >= LARGE else (10, 300)
        print_row(name, f"myFM, rank {rank}", "RMSE", f"{myfm.gibbs(train, test, rank, sweeps).quality:.4f}")
        for method, error in surprise.errors(train, test):
            print_row(name, f"Surprise {method}", "RMSE", f"{error:.4f}")
    return 0


def _list_scores(train: Ratings) -> Iterator[tuple[str, Floats]]:
    """Users × items, learnt from who liked what."""
    liked = (user_item_matrix(train) >= RELEVANT_RATING).astype(np.float32)
    yield "Popular", np.tile(liked.getnnz(axis=0).astype(float), (train.n_users, 1))
    together = (liked.T @ liked).toarray()
    for penalty in EASE_PENALTIES:
        inverse = np.linalg.inv(together + penalty * np.eye(train.n_items))
        yield f"EASE, penalty {penalty}", liked @ (np.eye(train.n_items) - inverse / inverse.diagonal())
    for settings in ALS_SETTINGS:
        yield f"implicit ALS {settings}", implicit.als_scores(liked, *settings)


def _ndcg(scores: Floats, train: Ratings, test: Ratings) -> float:
    scores[train.user_index, train.item_index] = -np.inf
    known, held = train.to_frame(), test.to_frame()
    users = dict(zip(known.user_id, train.user_index, strict=True))
    items = dict(zip(train.item_index, known.item_id, strict=True))
    best = np.argsort(-scores)[:, :10]
    wanted = held[held.rating >= RELEVANT_RATING].groupby("user_id", observed=True).item_id
    lists = {user: [items[item] for item in best[row]] for user, row in users.items()}
    return ndcg(lists, {str(user): set(liked) for user, liked in wanted})


if __name__ == "__main__":
    run_main(main)
