"""The jobs of the speed table. Each measures the product, then its peer, on the same data with the same threads.

Both sides start from ratings in memory. Surprise's index by user and by item is built beforehand, so against it ours
is too; the other peers build theirs on the clock, and so do we.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd

import recommender
from benchmarks.metrics import rmse
from benchmarks.timing import Measured, fastest, run_command
from benchmarks.workspace import WARM_UP, Size, Workspace, remark, run_pipeline
from recommender import generation
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError
from recommender.kernels.threads import thread_count
from recommender.lists.recommender import Recommender
from recommender.models.registry import model_class
from recommender.sources.options import ReadOptions
from recommender.sources.store import ingest as ingest_files

FACTORS = 64
_BAYES_SWEEPS = (10, 14, 20, 28, 40, 56, 80, 112, 160, 224)

Outcome = tuple[Measured, Measured | None]


@dataclass
class Bench:
    workspace: Workspace
    data: Path
    large: Size
    with_peers: bool
    lenskit_python: Path

    @cached_property
    def movielens(self) -> tuple[Ratings, Ratings]:
        ratings = recommender.read_ratings(self.data / "ml-1m/ratings.dat.gz")
        train, test = recommender.split(ratings, "random", test_size=0.1)
        return train, test

    @cached_property
    def generated(self) -> Ratings:
        return Ratings.from_rows(generation.planted(*self.large).rows)

    def peer(self, library: str, job: str, *arguments: object) -> Measured | None:
        """What peers/LIBRARY.py measures for `job`, unless peers are skipped."""
        if not self.with_peers:
            return None
        try:
            measure: Callable[..., Measured] = getattr(import_module(f"benchmarks.peers.{library}"), job)
        except ModuleNotFoundError as error:
            raise RecommenderError(f"{error.name} is not installed. Use `make bench`, or --no-peers.") from error
        return measure(*arguments)


def _warmed(model: Any, then: Callable[[Any, Ratings], object] = lambda model, small: model.predict(small)) -> Any:
    """`model`, with its compiled code loaded."""
    small = Ratings.from_rows(generation.planted(*WARM_UP).rows)
    then(model.fit(small), small)
    return model


def _unindexed(ratings: Ratings) -> Ratings:
    return replace(ratings)


def _fit(model: Any, train: Callable[[], Ratings], test: Ratings) -> Measured:
    _warmed(model)
    seconds, _ = fastest(lambda: model.fit(train()))
    return Measured(seconds, rmse(test.values, model.predict(test).predicted))


def _fit_and_predict(model: Any, train: Ratings, test: Ratings) -> Measured:
    _warmed(model)
    seconds, answer = fastest(lambda: model.fit(train).predict(test))
    return Measured(seconds, rmse(test.values, answer.predicted))


def svd(bench: Bench) -> Outcome:
    train, test = bench.movielens
    ours = _fit(recommender.SVD(factors=FACTORS, epochs=20), lambda: train, test)
    return ours, bench.peer("surprise", "svd", train, test, FACTORS, 20)


def als(bench: Bench) -> Outcome:
    train, test = recommender.split(bench.generated, "random", test_size=0.01)
    ours = _fit(recommender.ALS(factors=FACTORS, epochs=10), lambda: _unindexed(train), test)
    return ours, bench.peer("cmfrec", "als", train, test, FACTORS, 10)


def bayes(bench: Bench) -> Outcome:
    """The fewest sweeps that reach myFM's RMSE; without myFM, the default."""
    train, test = bench.movielens
    if (peer := bench.peer("myfm", "gibbs", train, test)) is None:
        return _fit_and_predict(recommender.Bayes(), train, test)._replace(remark="default sweeps"), None
    for sweeps in _BAYES_SWEEPS:
        ours = _fit_and_predict(recommender.Bayes(epochs=sweeps), train, test)._replace(remark=f"{sweeps} sweeps")
        remark(f"bayes, {ours.remark}: {ours.seconds:.2f} s, RMSE {ours.quality:.4f} against {peer.quality:.4f}")
        if ours.quality <= peer.quality:
            break
    return ours, peer


def item_knn(bench: Bench) -> Outcome:
    ours = _fit_and_predict(recommender.ItemKNN(), *bench.movielens)
    return ours, bench.peer("surprise", "item_knn", *bench.movielens)


def baseline(bench: Bench) -> Outcome:
    ours = _fit_and_predict(recommender.Baseline(), *bench.movielens)
    return ours, bench.peer("surprise", "baseline", *bench.movielens)


def neighbors(bench: Bench) -> Outcome:
    ratings = bench.generated
    model = _warmed(
        recommender.ItemKNN(similarity="cosine", centering="none"), lambda model, _: model.similar_items(100)
    )
    seconds, found = fastest(lambda: model.fit(_unindexed(ratings)).similar_items(100))
    return Measured(seconds, found.similarity.mean()), bench.peer("similaripy", "cosine_neighbors", ratings, 100)


def top_n(bench: Bench) -> Outcome:
    """Both sides give indices and scores, from the same factors."""
    with bench.workspace.scratch() as folder:
        recommender.ALS(factors=FACTORS, epochs=3).fit(bench.generated).save(folder)
        fitted = Recommender.load(folder)
        users = fitted.ratings.users.take(np.arange(fitted.ratings.n_users, dtype=np.int32))
        fitted.lists(users[:100], 10)
        seconds, lists = fastest(lambda: fitted.lists(users, 10))
        ours = Measured(seconds, float(lists.scores.mean(dtype=float)))
        return ours, bench.peer("implicit", "top_n", fitted.ratings, fitted.ranker.terms(), 10)


def ingest(bench: Bench) -> Outcome:
    """Each side reads the CSV into a new DuckDB file. Ours also checks, hashes and indexes it."""

    def ours(source: Path) -> float:
        with bench.workspace.scratch() as folder:
            return ingest_files(folder / "store.duckdb", [str(source)], ReadOptions()).events.pairs.mean

    def bare(source: Path) -> float:
        with bench.workspace.scratch() as folder, duckdb.connect(folder / "bare.duckdb", config=threads) as connection:
            connection.execute("create table ratings as from read_csv(?)", [str(source)])
            return float(connection.execute("select avg(rating) from ratings").fetchall()[0][0])

    threads: dict[str, Any] = {"threads": thread_count()}
    ours(bench.workspace.generated(WARM_UP)[0])
    source, _ = bench.workspace.generated(bench.large)
    return Measured(*fastest(lambda: ours(source))), Measured(
        *fastest(lambda: bare(source))
    ) if bench.with_peers else None


def whole_job(bench: Bench) -> Outcome:
    """Whole processes. Both test on each user's latest fifth, and fit as many factors in as many sweeps."""
    source, _ = bench.workspace.generated(bench.large)
    if bench.with_peers and not bench.lenskit_python.exists():
        raise RecommenderError(f"There is no {bench.lenskit_python}. Use `make bench`, or --no-peers.")
    with bench.workspace.server(), bench.workspace.scratch() as folder:
        bench.workspace.warm_up("--models", "als")
        finished = run_pipeline(folder, source, "--models", "als")
        errors = pd.read_parquet(folder / "current/rmse_report.parquet").set_index("model").test_rmse
        ours = Measured(finished.seconds, errors["als"], f"{finished.peak_mb:,.0f} MB")
        remark(pd.read_parquet(folder / "current/stages.parquet").round(2).to_string(index=False))
    if not bench.with_peers:
        return ours, None
    settings: Any = model_class("als").Settings()
    script = Path(__file__).parent / "peers/lenskit_job.py"
    with bench.workspace.scratch() as folder:
        for ratings in (bench.workspace.generated(WARM_UP)[0], source):
            arguments = ratings, folder / "lists.parquet", settings.factors, settings.epochs, thread_count()
            finished = run_command(bench.lenskit_python, "-P", script, *arguments)
    return ours, Measured(finished.seconds, float(finished.output.split()[-1]), f"{finished.peak_mb:,.0f} MB")


class Job(NamedTuple):
    measure: Callable[[Bench], Outcome]
    what: str
    peer: str
    goal: float  # the peer's time over ours
    quality: str = "RMSE"


JOBS = {
    "svd": Job(svd, "64 factors, 20 epochs, ml-1m", "Surprise SVD", 15),
    "als": Job(als, "64 factors, 10 sweeps, {size}", "cmfrec", 3),
    "bayes": Job(bayes, "time to myFM's RMSE, ml-1m", "myFM", 50),
    "item_knn": Job(item_knn, "fit and predict, ml-1m", "Surprise KNNBaseline", 40),
    "baseline": Job(baseline, "fit and predict, ml-1m", "Surprise BaselineOnly", 30),
    "neighbors": Job(neighbors, "100 by cosine for each item, {size}", "similaripy", 2, "mean similarity"),
    "top_n": Job(top_n, "top 10 for all users, 64 factors, {size}", "implicit", 3, "mean score"),
    "ingest": Job(ingest, "a CSV of {size}", "DuckDB read_csv", 1 / 3, "mean rating"),
    "whole_job": Job(whole_job, "`run --models als`, server up, {size}", "LensKit", 10),
}
