"""Where a benchmark keeps its files, and the conditions that it runs under."""

import os
import platform
import socket
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import cyclopts
import duckdb
import psutil

from benchmarks.timing import RECOMMENDER, CommandFailed, Finished, run_command
from recommender import generation
from recommender.errors import RecommenderError
from recommender.generation.files import write_catalogue, write_ratings
from recommender.kernels.threads import thread_count

Size = tuple[int, int, int]  # users, items, ratings
Form = Literal["ratings", "untimed", "events", "keen-user"]

WARM_UP: Size = (300, 120, 6_000)
TEN_MILLION: Size = (70_000, 10_700, 10_000_000)
HUNDRED_MILLION: Size = (480_000, 17_800, 100_000_000)
_THREAD_SETTINGS = ("RECOMMENDER_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_KEPT = Path(__file__).parents[1] / ".tools/generated"
_REWRITES = {
    "untimed": "select * exclude (timestamp) from read_csv($source)",
    "keen-user": "select * replace (if(row_number() over () % 2, 1, user_id) as user_id) from read_csv($source)",
}


class Absent(Exception):
    """A public data set is not there. Its job is skipped, which is no failure."""


def generated(size: Size, form: Form = "ratings") -> tuple[Path, Path]:
    """A file of this size and its catalogue, written on first use and kept for later benchmarks.

    Ratings have times unless they are untimed. Of keen-user's events, every other one is the same user's.
    """
    rows, items = (_kept_folder() / "{}-{}x{}-{}.csv".format(name, *size) for name in (form, f"{form}-items"))
    if not items.exists():
        made = generation.events(*size) if form in ("events", "keen-user") else generation.planted(*size)
        write_ratings(made, rows)
        if form in _REWRITES:
            duckdb.execute(
                f"set enable_progress_bar = false; copy ({_REWRITES[form]}) to $source", {"source": str(rows)}
            )
        write_catalogue(made, items)
    return rows, items


@cache
def _kept_folder() -> Path:
    """Named for a sample of what the generators make, so that a change to them is not hidden by old files."""
    sample = [make(*WARM_UP).rows.to_pydict() for make in (generation.planted, generation.events)]
    return _KEPT / f"{zlib.crc32(str(sample).encode()):08x}"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    _warmed: set[tuple[object, ...]] = field(default_factory=set)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    def warm_up(self, *options: object, form: Form = "ratings") -> None:
        """A small run, so that a timed one finds its kernels compiled and Prefect's database made."""
        if (form, *options) not in self._warmed:
            rows, items = generated(WARM_UP, form)
            with self.scratch() as warehouse:
                run_pipeline(warehouse, rows, "--items", items, *options)
            self._warmed.add((form, *options))

    @contextmanager
    def server(self) -> Iterator[None]:
        """A Prefect server, which the commands started inside this block find by themselves."""
        from recommender.flows.session import prefect_session  # type: ignore[import-not-found, unused-ignore]

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with prefect_session(port=port):
            yield


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    """A temporary folder, with a Prefect home of its own, so that no benchmark shows up among a user's runs."""
    with tempfile.TemporaryDirectory(prefix="recommender-benchmark-") as folder:
        os.environ.pop("PREFECT_API_URL", None)
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # commands run benchmarks.calls
        os.environ["TQDM_DISABLE"] = "1"  # myFM draws a bar
        os.environ |= {"PREFECT_HOME": f"{folder}/prefect"} | dict.fromkeys(_THREAD_SETTINGS, str(thread_count()))
        print(f"{_machine()}\n", flush=True)
        yield Workspace(Path(folder))


def public(file: Path) -> Path:
    if not file.exists():
        raise Absent(f"there is no {file}")
    return file


def run_pipeline(warehouse: Path, *arguments: object) -> Finished:
    return run_command(RECOMMENDER, "run", *arguments, "--warehouse", warehouse)


def run_main(main: Callable[..., int]) -> None:
    """Call `main` with the command line's arguments, and exit with its status."""
    app = cyclopts.App(help_format="plaintext", default_parameter=cyclopts.Parameter(negative=()), version_flags=())
    app.default(main)
    try:
        app()
    except (RecommenderError, CommandFailed) as error:
        sys.exit(f"Error: {error}")


def print_header(*columns: str) -> None:
    """Results are Markdown tables, printed a row at a time."""
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {thread_count()} threads, {memory:.0f} GiB, Python {platform.python_version()}"
