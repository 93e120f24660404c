"""Every model and command as users call them, at several sizes and shapes, with seconds and peak memory."""

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import RECOMMENDER, CommandFailed, run_command
from benchmarks.workspace import TEN_MILLION, Size, Workspace, open_workspace, print_header, print_row, run_main
from recommender.errors import unknown_name
from recommender.models.registry import MODELS

SHAPES: dict[str, Size] = {
    "100": (20, 15, 100),
    "100k": (1_000, 1_700, 100_000),
    "1m": (7_000, 3_500, 1_000_000),
    "10m": TEN_MILLION,
    "sparse": (80_000, 180_000, 430_000),
    "dense": (50_000, 100, 3_000_000),
    "many-users": (1_000_000, 10_000, 5_000_000),
    "many-items": (100_000, 500_000, 5_000_000),
}
GROUPS = ("models", "runs", "shell", "sql", "python")
_PREDICTED_PAIRS = 1_000_000
_NEWCOMER_RATINGS = 10


class Case(NamedTuple):
    name: str
    command: Sequence[object]
    reports_calls: bool = False  # it prints its own calls' seconds, as benchmarks.calls does


def main(*names: str, run_models: str | None = None, timeout: float = 600) -> int:
    """Time what is named, at each shape that is named. The exit status is 1 if anything fails or is refused.

    Parameters
    ----------
    names
        Shapes, groups and models, in any order. Shapes: 100, 100k, 1m (these three by default), 10m, sparse, dense,
        many-users, many-items. Groups: models (each model from Python), runs (each through `run --models`), shell
        (every command), sql (the macros), python (recommender.open); by default all. Models: by default all.
    run_models
        The --models of the run that shell, sql and python query. By default, the product's own.
    timeout
        Seconds after which one case is stopped.
    """
    if unknown := set(names) - {*SHAPES, *GROUPS, *MODELS}:
        raise unknown_name("shape, group or model", unknown.pop(), [*SHAPES, *GROUPS, *MODELS])
    shapes = [name for name in names if name in SHAPES] or ["100", "100k", "1m"]
    models = [name for name in names if name in MODELS]
    groups = [name for name in GROUPS if name in names] or (["models", "runs"] if models else list(GROUPS))
    models = models or list(MODELS)
    published = ["--models", run_models] if run_models else []
    succeeded = []
    with open_workspace() as workspace, workspace.server():
        if "runs" in groups:
            workspace.warm_up("--models", ",".join(models))
        if {"shell", "sql", "python"} & set(groups):
            workspace.warm_up(*published)
        print_header("Shape", "Case", "Time", "Peak memory")
        for shape in shapes:
            with workspace.scratch() as folder:
                cases = _cases(workspace, SHAPES[shape], folder, groups, models, published)
                succeeded += [_print_result(shape, case, timeout) for case in cases]
    return int(not all(succeeded))


def _cases(
    workspace: Workspace, size: Size, folder: Path, groups: list[str], models: list[str], published: list[str]
) -> Iterator[Case]:
    ratings, items = workspace.generated(size)
    calls = [sys.executable, "-m", "benchmarks.calls"]
    run = [RECOMMENDER, "run", ratings, "--items", items]
    if "models" in groups:
        yield from (Case(f"Python: {model}", [*calls, "model", model, ratings, items], True) for model in models)
    if "runs" in groups:
        for model in models:
            with workspace.scratch() as warehouse:
                yield Case(f"run --models {model}", [*run, "--models", model, "--warehouse", warehouse])
    if not {"shell", "sql", "python"} & set(groups):
        return
    warehouse = folder / "warehouse"
    yield Case(" ".join(["run", *published]), [*run, *published, "--warehouse", warehouse])
    if not (warehouse / "current").exists():
        return
    user, item = _write_questions(ratings, folder)
    if "shell" in groups:
        for name, arguments in _commands(size, ratings, folder, user, item).items():
            yield Case(name, [RECOMMENDER, *arguments, "--warehouse", warehouse])
    for group, name in (("sql", "SQL macros"), ("python", "Python: open")):
        if group in groups:
            yield Case(name, [*calls, group, warehouse, user, item, folder / "pairs.csv"], True)


def _write_questions(ratings: Path, folder: Path) -> tuple[str, str]:
    """Write pairs.csv and newcomer.csv from the first ratings, and give a user and an item to ask about."""
    with ratings.open() as lines:
        rows = [line.split(",") for line in islice(lines, 1, _PREDICTED_PAIRS + 1)]
    pairs = [f"{row[0]},{other[1]}" for row, other in zip(rows, reversed(rows), strict=True)]
    (folder / "pairs.csv").write_text("\n".join(["user_id,item_id", *pairs]))
    newcomer = [f"{row[1]},{row[2]}" for row in rows[:_NEWCOMER_RATINGS]]
    (folder / "newcomer.csv").write_text("\n".join(["item_id,rating", *newcomer]))
    return rows[0][0], rows[-1][1]


def _commands(size: Size, ratings: Path, folder: Path, user: str, item: str) -> dict[str, list[object]]:
    sizes = [part for option in zip(("--users", "--items", "--ratings"), size, strict=True) for part in option]
    return {
        "--help": ["--help"],
        "generate": ["generate", folder / "generated.csv", *sizes],
        "preview": ["preview", ratings],
        "status": ["status"],
        "sql": ["sql", "select count(*) from ratings"],
        f"predict, {min(size[2], _PREDICTED_PAIRS):,} pairs": ["predict", folder / "pairs.csv", "--csv"],
        "recommend USER": ["recommend", user],
        "recommend --ratings": ["recommend", "--ratings", folder / "newcomer.csv"],
        "similar": ["similar", item],
        "explain": ["explain", user, item],
        "repair": ["repair"],
        "promote": ["promote", (folder / "warehouse/current").resolve().name],
    }


def _print_result(shape: str, case: Case, timeout: float) -> bool:
    try:
        finished = run_command(*case.command, timeout=timeout)
    except CommandFailed as error:
        print_row(shape, case.name, f"FAILED: {error}", "")
        return False
    times = json.loads(finished.output) if case.reports_calls else {"": finished.seconds}
    shown = ", ".join(f"{name} {seconds:.3f} s".lstrip() for name, seconds in times.items())
    print_row(shape, case.name, shown, f"{finished.peak_mb:,.0f} MB")
    return True


if __name__ == "__main__":
    run_main(main)
