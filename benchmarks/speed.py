"""The speed tables: the product beside its peers in one run, and whole runs against their limits."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench
from benchmarks.jobs import JOBS, Job
from benchmarks.scaling import print_answers
from benchmarks.timing import CommandFailed, Measured
from benchmarks.workspace import (
    HUNDRED_MILLION,
    TEN_MILLION,
    Absent,
    Form,
    generated,
    open_workspace,
    print_header,
    print_row,
    public,
    run_main,
)
from recommender.errors import RecommenderError, unknown_name
from recommender.generation.sizes import complete_sizes


class WholeRun(NamedTuple):
    what: str
    source: Callable[[Bench], Path]
    form: Form
    seconds: float
    gigabytes: float | None = None
    options: tuple[str, ...] = ()


RUNS = {
    "run_12": WholeRun("12 ratings", lambda _: generated((4, 5, 12), "untimed")[0], "untimed", 6),
    "run_small": WholeRun(
        "ml-latest-small", lambda bench: public(bench.data / "ml-latest-small/ratings.csv"), "ratings", 25
    ),
    "run_beauty": WholeRun("amazon-beauty", lambda bench: bench.forward("amazon-beauty").given, "events", 45),
    "run_1m": WholeRun("ml-1m's ratings", lambda bench: public(bench.data / "ml-1m/ratings.dat.gz"), "untimed", 24),
    "run_1m_order": WholeRun("ml-1m's order", lambda bench: bench.forward("ml-1m").given, "events", 100),
    "run_10m_untimed": WholeRun(
        "{size}, no times", lambda bench: generated(bench.large, "untimed")[0], "untimed", 75, 2.5
    ),
    "run_10m": WholeRun("{size}, with times", lambda bench: generated(bench.large)[0], "ratings", 300, 4),
    "run_100m": WholeRun(
        "`--models als`, 100,000,000 ratings",
        lambda _: generated(HUNDRED_MILLION)[0],
        "ratings",
        133,
        5,
        ("--models", "als"),
    ),
}


def main(
    *names: str,
    data: Path = Path("../shared/data"),
    splits: Path = Path("splits"),
    no_peers: bool = False,
    ratings: int | None = None,
    sasrec_seconds: float | None = None,
    answers: bool = False,
) -> int:
    """Time the product beside its peers, with accuracy beside every time. The exit status is 1 if a goal is missed.

    Parameters
    ----------
    names
        Beside a peer: svd, als, implicit_als, bayes, item_knn, baseline, neighbors, top_n, top_n_unpruned, ingest,
        whole_job, sasrec_beauty, sasrec_1m. Whole runs: run_12, run_small, run_beauty, run_1m, run_1m_order,
        run_10m_untimed, run_10m, run_100m. By default all but the last, which needs 10 GB of disk.
    data
        The folder that holds ml-1m/ratings.dat.gz and ml-latest-small/ratings.csv. A job without its data is skipped.
    splits
        The folder that holds NAME.past.csv and NAME.future.csv, of amazon-beauty and ml-1m.
    no_peers
        Time only the product.
    ratings
        Generate this many ratings in place of ten million, for a quick try.
    sasrec_seconds
        How long SASRec trains, in place of 20 times our run's time. With less than that, the goal is not shown.
    answers
        Also time the questions put to each whole run, from SQL, Python and the shell.
    """
    if unknown := set(names) - {*JOBS, *RUNS}:
        raise unknown_name("job", unknown.pop(), [*JOBS, *RUNS])
    names = names or (*JOBS, *(name for name in RUNS if name != "run_100m"))
    large = complete_sizes(ratings=ratings) if ratings else TEN_MILLION
    with open_workspace() as workspace:
        bench = Bench(workspace, data, splits, large, not no_peers, sasrec_seconds)
        met = []
        if runs := [name for name in names if name in RUNS]:
            print_header("Whole run, no server up", "Time", "Peak memory", "Limit", "Chosen", "Verdict")
            met += [_print_result(name, RUNS[name].what, bench, _against_limit) for name in runs]
            print()
        if answers:
            met.append(print_answers(workspace, {key[0].name: run.warehouse for key, run in bench.runs.items()}))
            print()
        if jobs := [name for name in names if name in JOBS]:
            print_header("Job", "Peer", "Peer's time", "Ours", "Ratio", "Goal", "Accuracy: peer, ours", "Verdict")
            met += [_print_result(name, JOBS[name].what, bench, _beside_peer) for name in jobs]
    return int(not all(met))


def _print_result(name: str, what: str, bench: Bench, measure: Callable[[str, Bench], list[str]]) -> bool:
    """One row, and whether it is free of failure. A job that cannot run does not stop the others."""
    try:
        cells = measure(name, bench)
    except Absent as error:
        cells = [f"skipped: {error}"]
    except (RecommenderError, CommandFailed) as error:
        cells = [f"FAILED: {error}"]
    print_row(f"{name}: {what.format(size=f'{bench.large[2]:,} ratings')}", *cells)
    return not cells[-1].startswith(("FAILED", "MISSED"))


def _beside_peer(name: str, bench: Bench) -> list[str]:
    job = JOBS[name]
    ours, peer = job.measure(bench)
    goal = f"{job.goal:g}×"
    if peer is None:
        return [job.peer, "", _time(ours), "", goal, f"{job.quality} {ours.quality:.4f}", "peer not run"]
    ratio, accuracy = f"{peer.seconds / ours.seconds:.2f}×", f"{job.quality} {peer.quality:.4f}, {ours.quality:.4f}"
    return [job.peer, _time(peer), _time(ours), ratio, goal, accuracy, verdict(job, ours, peer)]


def verdict(job: Job, ours: Measured, peer: Measured) -> str:
    if not job.is_accurate(ours.quality, peer.quality):
        return "MISSED: accuracy"
    return "met" if peer.seconds / ours.seconds >= job.goal else "MISSED: ratio"


def _time(measured: Measured) -> str:
    seconds = f"{measured.seconds:.3g}" if measured.seconds < 100 else f"{measured.seconds:.0f}"
    return f"{seconds} s ({'; '.join(filter(None, [_how_often(measured.timings), measured.remark]))})"


def _how_often(timings: int) -> str:
    return "timed once" if timings == 1 else f"best of {timings}"


def _against_limit(name: str, bench: Bench) -> list[str]:
    goal = RUNS[name]
    run = bench.run(goal.source(bench), *goal.options, form=goal.form)
    errors, lists = run.table("rmse_report").query("chosen"), run.table("ranking_report").query("chosen")
    chosen = [f"{row.model}, RMSE {row.test_rmse:.4f}" for _, row in errors.dropna(subset="test_rmse").iterrows()]
    chosen += [f"{row.model}, NDCG {row.ndcg:.4f}" for _, row in lists.dropna(subset="ndcg").iterrows()]
    limit = f"{goal.seconds} s" + (f", {goal.gigabytes} GB" if goal.gigabytes else "")
    too_large = goal.gigabytes is not None and run.peak_mb > 1000 * goal.gigabytes
    missed = ["time"] * (run.seconds > goal.seconds) + ["memory"] * too_large
    time, memory = f"{run.seconds:.1f} s ({_how_often(run.timings)})", f"{run.peak_mb / 1000:.2f} GB"
    return [time, memory, limit, "; ".join(chosen), f"MISSED: {', '.join(missed)}" if missed else "met"]


if __name__ == "__main__":
    run_main(main)
