"""The jobs of the speed table. Each measures the product and its peer, on the same data with the same threads.

Unless a job is a whole run, both sides start from ratings in memory. Surprise's index by user and by item is built
beforehand, so against it ours is too; the other peers build theirs on the clock, and so do we.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import gt
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd

import recommender
from benchmarks.bench import Bench, run_peer
from benchmarks.metrics import RELEVANT_RATING, future_ndcg, rmse, scores_ndcg
from benchmarks.peers.matrices import user_item_matrix
from benchmarks.splits import read_rows
from benchmarks.timing import Measured, fastest, fewest_sweeps
from benchmarks.workspace import WARM_UP, generated, remark, run_pipeline
from recommender.dataset.ratings import Ratings
from recommender.kernels.threads import thread_count
from recommender.lists.recommender import Recommender
from recommender.models.registry import model_class
from recommender.sources.options import ReadOptions
from recommender.sources.store import ingest as ingest_files

FACTORS = 64
_SVD_RUNS = 3
_BAYES_RMSE, _BAYES_SWEEPS = 0.83, (10, 14, 20, 28, 40, 56, 80, 112, 160, 224)
_ALS_SHARE, _ALS_SWEEPS = 0.99, (1, 2, 3, 4, 5, 6, 8, 10, 12, 15)
_ALS_WEIGHT, _ALS_PENALTY = 5, 70  # implicit does worse with a penalty of 10 or 200
_ALS_SCORED_USERS = 5_000
_SASREC_TIMES = 20
# For so short a time on a CPU, sampled softmax and a rate above its default of 0.001 learn the most. Every history is
# padded to the full length, so short ones get a short one.
_SASREC = {"n_factors": FACTORS, "n_blocks": 2, "n_heads": 1, "loss": "sampled_softmax", "n_negatives": 64, "lr": 0.003}
_SASREC_FOR = {
    "amazon-beauty": {"session_max_len": 15, "dropout_rate": 0.5, "batch_size": 128},
    "ml-1m": {"session_max_len": 100, "dropout_rate": 0.2, "batch_size": 32},
}

Outcome = tuple[Measured, Measured | None]


def _warmed(model: Any, then: Callable[[Any, Ratings], object] = lambda model, small: model.predict(small)) -> Any:
    """`model`, with its compiled code loaded."""
    small = recommender.read_ratings(generated(WARM_UP)[0])
    then(model.fit(small), small)
    return model


def _unindexed(ratings: Ratings) -> Ratings:
    return replace(ratings)


def _fit_and_predict(model: Any, train: Ratings, test: Ratings) -> Measured:
    _warmed(model)
    return fastest(lambda: model.fit(train).predict(test).predicted, partial(rmse, test.values))


def svd(bench: Bench) -> Outcome:
    """Ours is what a run reports, so it includes whatever a fresh process must load for the fit."""
    train, test = bench.movielens
    options = "--models", "svd", "--set", f"svd.factors={FACTORS}", "--set", "svd.epochs=20"
    bench.workspace.warm_up(*options, form="untimed")
    with bench.workspace.scratch() as folder:
        train.to_frame().to_parquet(folder / "train.parquet")
        test.to_frame().to_parquet(folder / "test.parquet")
        reports = []
        for warehouse in (folder / str(number) for number in range(_SVD_RUNS)):
            run_pipeline(warehouse, folder / "train.parquet", "--test", folder / "test.parquet", *options)
            reports.append(pd.read_parquet(warehouse / "current/rmse_report.parquet").query("model == 'svd'").iloc[0])
    ours = min(Measured(report.fit_seconds, report.test_rmse, _SVD_RUNS) for report in reports)
    return ours, (peer := bench.peer("surprise")) and peer.svd(train, test, FACTORS, 20)


def als(bench: Bench) -> Outcome:
    train, test = recommender.split(bench.generated, "random", test_size=0.01)
    model = _warmed(recommender.ALS(factors=FACTORS, epochs=10))
    ours = fastest(lambda: model.fit(_unindexed(train)), lambda _: rmse(test.values, model.predict(test).predicted))
    return ours, (peer := bench.peer("cmfrec")) and peer.als(train, test, FACTORS, 10)


def implicit_als(bench: Bench) -> Outcome:
    """Both minimize the same loss over the likes, until they have 99% of the worse one's NDCG after 15 sweeps."""
    train, test = recommender.split(bench.generated, "random", test_size=0.1)
    likes = train.select(train.values >= RELEVANT_RATING)
    settings: dict[str, Any] = {"factors": FACTORS, "confidence": _ALS_WEIGHT - 1, "penalty": _ALS_PENALTY}
    _warmed(recommender.ImplicitALS(**settings), lambda *_: None)

    def our_fit(sweeps: int) -> Any:
        return recommender.ImplicitALS(epochs=sweeps, **settings).fit(_unindexed(likes), liked=RELEVANT_RATING)

    def quality(factors: Any) -> float:
        users, items = factors
        return scores_ndcg(users[:_ALS_SCORED_USERS] @ items.T, likes, test)

    def our_quality(model: Any) -> float:
        return quality(model.terms(side).filter(like="factor_").to_numpy() for side in ("users", "items"))

    sides: list[tuple[Callable[[int], Any], Callable[[Any], float]]] = [(our_fit, our_quality)]
    if peer := bench.peer("implicit"):
        sides.append(
            (partial(peer.als_factors, user_item_matrix(likes).sign(), FACTORS, _ALS_PENALTY, _ALS_WEIGHT), quality)
        )
    ends = [judge(fit(_ALS_SWEEPS[-1])) for fit, judge in sides]
    remark(f"NDCG@10 after {_ALS_SWEEPS[-1]} sweeps, ours first: {np.round(ends, 4)}")
    found = [fewest_sweeps(*side, lambda ndcg: ndcg >= _ALS_SHARE * min(ends), _ALS_SWEEPS) for side in sides]
    return found[0], peer and found[1]


def bayes(bench: Bench) -> Outcome:
    train, test = bench.movielens
    _warmed(recommender.Bayes())

    def search(predictions: Callable[[int], Any]) -> Measured:
        return fewest_sweeps(predictions, partial(rmse, test.values), lambda error: error <= _BAYES_RMSE, _BAYES_SWEEPS)

    ours = search(lambda sweeps: recommender.Bayes(epochs=sweeps).fit(train).predict(test).predicted)
    return ours, (peer := bench.peer("myfm")) and search(peer.sampler(train, test))


def item_knn(bench: Bench) -> Outcome:
    ours = _fit_and_predict(recommender.ItemKNN(), *bench.movielens)
    return ours, (peer := bench.peer("surprise")) and peer.item_knn(*bench.movielens)


def baseline(bench: Bench) -> Outcome:
    ours = _fit_and_predict(recommender.Baseline(), *bench.movielens)
    return ours, (peer := bench.peer("surprise")) and peer.baseline(*bench.movielens)


def neighbors(bench: Bench) -> Outcome:
    ratings, model = bench.generated, recommender.ItemKNN(similarity="cosine", centering="none")
    _warmed(model, lambda model, _: model.similar_items(100))
    ours = fastest(lambda: model.fit(_unindexed(ratings)).similar_items(100), lambda found: found.similarity.mean())
    return ours, (peer := bench.peer("similaripy")) and peer.cosine_neighbors(ratings, 100)


def top_n(bench: Bench, prunable: bool = True) -> Outcome:
    """Both sides give indices and scores, from the same factors."""
    with bench.workspace.scratch() as folder:
        recommender.ALS(factors=FACTORS, epochs=3).fit(bench.generated).save(folder)
        fitted: Any = Recommender.load(folder)
        if not prunable:  # with one length and no bias, every item has the same bound, and no score reaches it
            model, rng = fitted.ranker, np.random.default_rng(0)
            items = rng.standard_normal(model.item_factors.shape, np.float32)
            model.item_factors = items / np.linalg.norm(items, axis=1, keepdims=True)
            model.item_bias = np.zeros_like(model.item_bias)
        users = fitted.ratings.users.text
        fitted.lists(users[:100], 10)
        ours = fastest(lambda: fitted.lists(users, 10), lambda lists: float(lists.scores.mean(dtype=float)))
        return ours, (peer := bench.peer("implicit")) and peer.top_n(fitted.ratings, fitted.ranker.terms(), 10)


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
    ours(generated(WARM_UP)[0])
    source, _ = generated(bench.large)
    return fastest(lambda: ours(source), float), fastest(lambda: bare(source), float) if bench.with_peers else None


def whole_job(bench: Bench) -> Outcome:
    """Whole processes. Both test on each user's latest fifth, and fit as many factors in as many sweeps."""
    source, _ = generated(bench.large)
    run = bench.run(source, "--models", "als", "--split", "latest")
    error = run.table("rmse_report").set_index("model").test_rmse["als"]
    ours = Measured(run.seconds, error, run.timings, f"{run.peak_mb:,.0f} MB")
    if not bench.with_peers:
        return ours, None
    settings: Any = model_class("als").Settings()
    with bench.workspace.scratch() as folder:
        for ratings in (generated(WARM_UP)[0], source):
            finished = run_peer(
                "lenskit", ratings, folder / "lists.parquet", settings.factors, settings.epochs, thread_count()
            )
    *_, version, its_error = finished.output.split()
    return ours, Measured(finished.seconds, float(its_error), 1, f"version {version}, {finished.peak_mb:,.0f} MB")


def sasrec(bench: Bench, data: str) -> Outcome:
    """The peer trains for a multiple of our whole run's time. Its best checkpoint is picked on the future itself."""
    split = bench.forward(data)
    run, rows = bench.run(split.given, form="events"), [read_rows(file) for file in split]
    ours = Measured(run.seconds, future_ndcg(run.table("recommendations"), *rows), run.timings)
    if not bench.with_peers:
        return ours, None
    budget = bench.sasrec_seconds or _SASREC_TIMES * ours.seconds
    remark(f"Ours has NDCG@10 {ours.quality:.4f} in {ours.seconds:.1f} s. SASRec now trains for {budget:.0f} s.")
    with bench.workspace.scratch() as folder:
        run_peer("rectools", split.given, folder, budget, json.dumps(_SASREC | _SASREC_FOR[data]))
        checkpoints = sorted(
            (*map(float, file.stem.split("-")), future_ndcg(read_rows(file), *rows)) for file in folder.iterdir()
        )
    remark("; ".join("{:.0f} s, {} epochs: {:.4f}".format(*each) for each in checkpoints))
    _, epochs, best = max(checkpoints, key=lambda each: each[-1])
    return ours, Measured(checkpoints[-1][0], best, 1, f"best after {epochs} of {checkpoints[-1][1]} epochs")


def _lower(ours: float, peer: float) -> bool:
    return ours <= peer + 0.002


def _same(ours: float, peer: float) -> bool:
    return abs(ours - peer) <= 0.002


class Job(NamedTuple):
    measure: Callable[[Bench], Outcome]
    what: str
    peer: str
    goal: float  # the peer's time over ours
    quality: str = "RMSE"
    is_accurate: Callable[[float, float], bool] = _lower  # from our quality and the peer's


JOBS = {
    "svd": Job(svd, "a run's `fit_seconds`, 64 factors, 20 epochs, ml-1m", "Surprise SVD", 15),
    "als": Job(als, "64 factors, 10 sweeps, {size}", "cmfrec", 3),
    "implicit_als": Job(
        implicit_als,
        "64 factors, time to the same NDCG, {size}",
        "implicit",
        2,
        "NDCG@10",
        lambda ours, peer: ours >= _ALS_SHARE * peer,
    ),
    "bayes": Job(bayes, f"time to RMSE {_BAYES_RMSE}, ml-1m", "myFM", 50, "RMSE", lambda ours, _: ours <= _BAYES_RMSE),
    "item_knn": Job(item_knn, "fit and predict, ml-1m", "Surprise KNNBaseline", 40),
    "baseline": Job(baseline, "fit and predict, ml-1m", "Surprise BaselineOnly", 30),
    "neighbors": Job(neighbors, "100 by cosine for each item, {size}", "similaripy", 2, "mean similarity", _same),
    "top_n": Job(top_n, "top 10 for all users, 64 factors, {size}", "implicit", 3, "mean score", _same),
    "top_n_unpruned": Job(
        partial(top_n, prunable=False), "the same where no item can be skipped", "implicit", 1, "mean score", _same
    ),
    "ingest": Job(ingest, "a CSV of {size}", "DuckDB read_csv", 1 / 2, "mean rating", _same),
    "whole_job": Job(whole_job, "`run --models als`, no server up, {size}", "LensKit", 20),
    "sasrec_beauty": Job(
        partial(sasrec, data="amazon-beauty"), "a default run", "RecTools SASRec", _SASREC_TIMES, "NDCG@10", gt
    ),
    "sasrec_1m": Job(partial(sasrec, data="ml-1m"), "a default run", "RecTools SASRec", _SASREC_TIMES, "NDCG@10", gt),
}
