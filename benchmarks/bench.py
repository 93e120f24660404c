"""What the jobs of `speed` share: their data, the peers' environments and the whole runs already timed."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import recommender
from benchmarks.splits import FORWARD, Split, find_splits
from benchmarks.timing import Finished, run_command, wants_another
from benchmarks.workspace import Absent, Form, Size, Workspace, generated, public, remark, run_pipeline
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError

_HERE = Path(__file__).parent


class TimedRun(NamedTuple):
    seconds: float
    peak_mb: float
    timings: int
    warehouse: Path

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.warehouse / f"current/{name}.parquet")


@dataclass
class Bench:
    workspace: Workspace
    data: Path
    splits: Path
    large: Size
    with_peers: bool
    sasrec_seconds: float | None
    runs: dict[tuple[Any, ...], TimedRun] = field(default_factory=dict)  # by source and options

    @cached_property
    def movielens(self) -> tuple[Ratings, Ratings]:
        ratings = recommender.read_ratings(public(self.data / "ml-1m/ratings.dat.gz"))
        train, test = recommender.split(ratings, "random", test_size=0.1)
        return train, test

    @cached_property
    def generated(self) -> Ratings:
        return recommender.read_ratings(generated(self.large)[0])

    def forward(self, name: str) -> Split:
        if (split := find_splits(self.splits, FORWARD).get(name)) is None:
            raise Absent(f"{self.splits} has no {name}.past.csv and {name}.future.csv")
        return split

    def run(self, source: Path, *options: object, form: Form = "ratings") -> TimedRun:
        """`recommender run` with no server up, timed once for all the jobs that ask. `form` is what it warms up on."""
        if (key := (source, *options)) not in self.runs:
            self.workspace.warm_up(*options, form=form)
            warehouse = self.workspace.folder / f"warehouse-{len(self.runs)}"
            tries: list[Finished] = []
            while wants_another([each.seconds for each in tries]):
                shutil.rmtree(warehouse, ignore_errors=True)
                tries.append(run_pipeline(warehouse, source, *options))
            run = TimedRun(min(tries).seconds, max(each.peak_mb for each in tries), len(tries), warehouse)
            stages = run.table("stages").query("seconds >= 0.02 * seconds.sum()").to_numpy()
            remark("; ".join(f"{name} {seconds:.1f} s, {megabytes:,.0f} MB" for name, seconds, megabytes in stages))
            self.runs[key] = run
        return self.runs[key]

    def peer(self, library: str) -> Any:
        """The module peers/LIBRARY.py, or None if peers are skipped."""
        try:
            return import_module(f"benchmarks.peers.{library}") if self.with_peers else None
        except ModuleNotFoundError as error:
            raise RecommenderError(f"{error.name} is not installed. Use `make bench`, or --no-peers.") from error


def run_peer(library: str, *arguments: object) -> Finished:
    """peers/LIBRARY_job.py, in the environment of its own that `make bench` builds."""
    if not (python := _HERE.parent / f".tools/{library}/bin/python").exists():
        raise RecommenderError(f"There is no {python}. Use `make bench`, or --no-peers.")
    return run_command(python, "-P", _HERE / f"peers/{library}_job.py", *arguments)
