"""Where a benchmark keeps its files, and the conditions that it runs under."""

import os
import platform
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import psutil

from benchmarks.timing import RECOMMENDER, CommandFailed, Finished, run_command
from recommender import generation
from recommender.errors import RecommenderError
from recommender.generation.files import write_catalogue, write_ratings
from recommender.kernels.threads import thread_count

Size = tuple[int, int, int]  # users, items, ratings

WARM_UP: Size = (300, 120, 6_000)
TEN_MILLION: Size = (70_000, 10_700, 10_000_000)
HUNDRED_MILLION: Size = (480_000, 17_800, 100_000_000)
_THREAD_SETTINGS = ("RECOMMENDER_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def generated(self, size: Size) -> tuple[Path, Path]:
        """A ratings file of this size and its catalogue, written on first use."""
        ratings, items = (self.folder / "{}-{}x{}-{}.csv".format(name, *size) for name in ("ratings", "items"))
        if not items.exists():
            made = generation.planted(*size)
            write_ratings(made, ratings)
            write_catalogue(made, items)
        return ratings, items

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    def warm_up(self, *options: object) -> None:
        """A small run, so that a timed one finds its kernels compiled and Prefect's database made."""
        ratings, items = self.generated(WARM_UP)
        with self.scratch() as warehouse:
            run_pipeline(warehouse, ratings, "--items", items, *options)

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


def run_pipeline(warehouse: Path, *arguments: object, timeout: float | None = None) -> Finished:
    return run_command(RECOMMENDER, "run", *arguments, "--warehouse", warehouse, timeout=timeout)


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
