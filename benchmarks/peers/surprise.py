"""Surprise, which has one thread. Building its training set is not timed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import surprise  # type: ignore[import-untyped]

from benchmarks.metrics import rmse
from benchmarks.timing import Measured, fastest
from recommender.dataset.ratings import Ratings


def svd(train: Ratings, test: Ratings, factors: int, epochs: int) -> Measured:
    trainset = _trainset(train)
    return fastest(
        lambda: surprise.SVD(n_factors=factors, n_epochs=epochs, random_state=0).fit(trainset),
        lambda model: rmse(test.values, [guess.est for guess in model.test(_rows(test))]),
    )


def item_knn(train: Ratings, test: Ratings) -> Measured:
    similarity = {"name": "pearson_baseline", "user_based": False}
    return _fit_and_predict(surprise.KNNBaseline(sim_options=similarity, verbose=False), train, test)


def baseline(train: Ratings, test: Ratings) -> Measured:
    return _fit_and_predict(surprise.BaselineOnly(verbose=False), train, test)


def errors(train: Ratings, test: Ratings) -> Iterator[tuple[str, float]]:
    """Each method's test RMSE, with its default settings."""
    methods = {
        "BaselineOnly": surprise.BaselineOnly(verbose=False),
        "SVD": surprise.SVD(random_state=0),
        "SVD++": surprise.SVDpp(random_state=0, cache_ratings=True),
        "NMF": surprise.NMF(random_state=0),
        "SlopeOne": surprise.SlopeOne(),
        "CoClustering": surprise.CoClustering(random_state=0),
    }
    for side in ("item", "user"):
        similarity = {"name": "pearson_baseline", "user_based": side == "user"}
        methods[f"KNNBaseline, by {side}"] = surprise.KNNBaseline(sim_options=similarity, verbose=False)
    trainset, rows = _trainset(train), _rows(test)
    for name in list(methods):
        model = methods.pop(name)  # so that only one similarity matrix is held at a time
        yield name, rmse(test.values, [guess.est for guess in model.fit(trainset).test(rows)])


def _fit_and_predict(model: Any, train: Ratings, test: Ratings) -> Measured:
    trainset, rows = _trainset(train), _rows(test)
    return fastest(lambda: [guess.est for guess in model.fit(trainset).test(rows)], partial(rmse, test.values))


def _rows(ratings: Ratings) -> list[tuple[str, str, float]]:
    table = ratings.to_table()
    return list(zip(*(table[name].to_pylist() for name in ("user_id", "item_id", "rating")), strict=True))


def _trainset(train: Ratings) -> Any:
    frame = train.to_frame()[["user_id", "item_id", "rating"]]
    return surprise.Dataset.load_from_df(frame, surprise.Reader(rating_scale=train.scale)).build_full_trainset()
