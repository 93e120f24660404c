"""The speed table: the product beside its peers in one run, and whole runs against their limits."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.jobs import JOBS, Bench, Job
from benchmarks.timing import CommandFailed, Measured
from benchmarks.workspace import (
    HUNDRED_MILLION,
    TEN_MILLION,
    open_workspace,
    print_header,
    print_row,
    run_main,
    run_pipeline,
)
from recommender.errors import RecommenderError, unknown_name
from recommender.generation.sizes import complete_sizes

TOLERANCE = 0.002


class WholeRun(NamedTuple):
    what: str
    source: Callable[[Bench], Path]
    seconds: float
    gigabytes: float | None = None
    options: tuple[str, ...] = ()


RUNS = {
    "run_small": WholeRun("defaults, ml-latest-small", lambda bench: bench.data / "ml-latest-small/ratings.csv", 25),
    "run_1m": WholeRun("defaults, ml-1m", lambda bench: bench.data / "ml-1m/ratings.dat.gz", 60),
    "run_10m": WholeRun("defaults, {size}", lambda bench: bench.workspace.generated(bench.large)[0], 300, 4),
    "run_100m": WholeRun(
        "`--models als`, 100,000,000 ratings",
        lambda bench: bench.workspace.generated(HUNDRED_MILLION)[0],
        300,
        10,
        ("--models", "als"),
    ),
}


def main(
    *names: str,
    data: Path = Path("../shared/data"),
    no_peers: bool = False,
    ratings: int | None = None,
    lenskit_python: Path = Path(".tools/lenskit/bin/python"),
) -> int:
    """Time the product beside its peers, with accuracy beside every time. The exit status is 1 if a goal is missed.

    Parameters
    ----------
    names
        Any of svd, als, bayes, item_knn, baseline, neighbors, top_n, ingest, whole_job, run_small, run_1m, run_10m
        and run_100m. By default all but the last, which takes 10 GB of memory and about as much disk.
    data
        The folder that holds ml-1m/ratings.dat.gz and ml-latest-small/ratings.csv.
    no_peers
        Time only the product.
    ratings
        Generate this many ratings in place of ten million, for a quick try.
    lenskit_python
        A Python that has benchmarks/lenskit-requirements.txt installed.
    """
    if unknown := set(names) - {*JOBS, *RUNS}:
        raise unknown_name("job", unknown.pop(), [*JOBS, *RUNS])
    names = names or (*JOBS, *(name for name in RUNS if name != "run_100m"))
    large = complete_sizes(ratings=ratings) if ratings else TEN_MILLION
    with open_workspace() as workspace:
        bench = Bench(workspace, data, large, not no_peers, lenskit_python)
        met = []
        if jobs := [name for name in names if name in JOBS]:
            print_header("Job", "Peer", "Peer's time", "Ours", "Ratio", "Goal", "Accuracy: peer, ours", "Verdict")
            met += [_print_result(name, JOBS[name].what, bench, _beside_peer) for name in jobs]
            print()
        if runs := [name for name in names if name in RUNS]:
            print_header("Whole run, no server up", "Time", "Peak memory", "Limit", "Predictor", "Test RMSE", "Verdict")
            met += [_print_result(name, RUNS[name].what, bench, _against_limit) for name in runs]
    return int(not all(met))


def _print_result(name: str, what: str, bench: Bench, measure: Callable[[str, Bench], list[str]]) -> bool:
    """One row, and whether it is free of failure. A job that cannot run does not stop the others."""
    try:
        cells = measure(name, bench)
    except (RecommenderError, CommandFailed) as error:
        cells = [f"FAILED: {error}"]
    print_row(f"{name}: {what.format(size=f'{bench.large[2]:,} ratings')}", *cells)
    return not cells[-1].startswith(("FAILED", "MISSED"))


def _beside_peer(name: str, bench: Bench) -> list[str]:
    job = JOBS[name]
    ours, peer = job.measure(bench)
    goal = f"{job.goal:.2g}×"
    if peer is None:
        return [job.peer, "", _time(ours), "", goal, f"{job.quality} {ours.quality:.4f}", "peer not run"]
    ratio, accuracy = f"{peer.seconds / ours.seconds:.2f}×", f"{job.quality} {peer.quality:.4f}, {ours.quality:.4f}"
    return [job.peer, _time(peer), _time(ours), ratio, goal, accuracy, verdict(job, ours, peer)]


def verdict(job: Job, ours: Measured, peer: Measured) -> str:
    """RMSE may be lower than the peer's; any other measure shows that both did the same work, so it must match."""
    difference = ours.quality - peer.quality
    if not (difference if job.quality == "RMSE" else abs(difference)) <= TOLERANCE:
        return "MISSED: accuracy"
    return "met" if peer.seconds / ours.seconds >= job.goal else "MISSED: speed"


def _time(measured: Measured) -> str:
    return f"{measured.seconds:.3g} s" + (f" ({measured.remark})" if measured.remark else "")


def _against_limit(name: str, bench: Bench) -> list[str]:
    run = RUNS[name]
    bench.workspace.warm_up(*run.options)
    with bench.workspace.scratch() as warehouse:
        seconds, megabytes, _ = run_pipeline(warehouse, run.source(bench), *run.options)
        chosen = pd.read_parquet(warehouse / "current/rmse_report.parquet").query("chosen").iloc[0]
    limit = f"{run.seconds} s" + (f", {run.gigabytes} GB" if run.gigabytes else "")
    too_large = run.gigabytes is not None and megabytes > 1000 * run.gigabytes
    result = "MISSED: time" if seconds > run.seconds else "MISSED: memory" if too_large else "met"
    return [f"{seconds:.1f} s", f"{megabytes / 1000:.2f} GB", limit, chosen.model, f"{chosen.test_rmse:.4f}", result]


if __name__ == "__main__":
    run_main(main)
