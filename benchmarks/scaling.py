"""Every model and command as users call them, at several sizes and shapes, with seconds and peak memory."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import recommender
from benchmarks.timing import RECOMMENDER, CommandFailed, run_command
from benchmarks.workspace import (
    TEN_MILLION,
    Absent,
    Form,
    Size,
    Workspace,
    generated,
    open_workspace,
    print_header,
    print_row,
    public,
    run_main,
)
from recommender.errors import RecommenderError, unknown_name
from recommender.models.registry import MODELS, model_class

GENERATED: dict[str, tuple[Size, Form]] = {
    "100": ((20, 15, 100), "ratings"),
    "100k": ((1_000, 1_700, 100_000), "ratings"),
    "1m": ((7_000, 3_500, 1_000_000), "ratings"),
    "10m": (TEN_MILLION, "ratings"),
    "sparse": ((80_000, 180_000, 430_000), "ratings"),
    "dense": ((50_000, 100, 3_000_000), "ratings"),
    "many-users": ((1_000_000, 10_000, 5_000_000), "ratings"),
    "many-items": ((100_000, 500_000, 5_000_000), "ratings"),
    "keen-user": ((2_000, 20_000, 200_000), "keen-user"),
}
SHAPES = (*GENERATED, "book-crossing")
ASKING = ("sql", "python", "shell")
GROUPS = ("models", "runs", *ASKING, "forget")
_COLUMNS = ("Data", "Case", "Time, taken once", "Peak memory")
_PREDICTED_PAIRS = 1_000_000
_NEWCOMER_ITEMS = 10
_CALLS = (sys.executable, "-m", "benchmarks.calls")


class Case(NamedTuple):
    name: str
    command: Sequence[object]
    reports_calls: bool = False  # it prints its own calls' seconds, as benchmarks.calls does


def main(*names: str, data: Path = Path("../shared/data"), timeout: float = 600) -> int:
    """Time what is named, at each shape that is named. The exit status is 1 if anything fails or is refused.

    Parameters
    ----------
    names
        Shapes, groups and models, in any order. Shapes: 100, 100k, 1m (these three by default), 10m, sparse, dense,
        many-users, many-items, keen-user (who has 100,000 events), book-crossing. Groups, by default all: models
        (each from Python), runs (each through `run --models`), and sql, python, shell and forget, which ask a default
        run or, if models are named, a run of each. Models: by default all that suit the data.
    data
        The folder that holds book-crossing/ratings_semicolon_excel.csv.
    timeout
        Seconds after which one case is stopped.
    """
    if unknown := set(names) - {*SHAPES, *GROUPS, *MODELS}:
        raise unknown_name("shape, group or model", unknown.pop(), [*SHAPES, *GROUPS, *MODELS])
    shapes = [name for name in names if name in SHAPES] or ["100", "100k", "1m"]
    models = [name for name in names if name in MODELS]
    groups = [name for name in GROUPS if name in names] or list(GROUPS)
    succeeded = []
    with open_workspace() as workspace, workspace.server():
        print_header(*_COLUMNS)
        for shape in shapes:
            try:
                cases = _cases(workspace, *_source(shape, data), groups, models)
                succeeded += [_print_result(shape, case, timeout) for case in cases]
            except Absent as error:
                print_row(shape, f"skipped: {error}")
            except (RecommenderError, CommandFailed) as error:
                print_row(shape, f"FAILED: {error}")
                succeeded.append(False)
    return int(not all(succeeded))


def print_answers(workspace: Workspace, warehouses: Mapping[str, Path]) -> bool:
    """Time the questions put to runs that are already published, and say whether all were answered."""
    print_header(*_COLUMNS)
    cases = ((name, case) for name, folder in warehouses.items() for case in _questions(workspace, folder, ASKING))
    return all([_print_result(name, case, None) for name, case in cases])  # noqa: C419  (a failure stops no other)


def _source(shape: str, data: Path) -> tuple[Path, dict[str, str]]:
    """A file, and the options that it is read with."""
    if shape in GENERATED:
        rows, items = generated(*GENERATED[shape])
        return rows, {"items": str(items)}
    return public(data / "book-crossing/ratings_semicolon_excel.csv"), {"missing": "0"}


def _cases(
    workspace: Workspace, rows: Path, reading: dict[str, Any], groups: list[str], named: list[str]
) -> Iterator[Case]:
    shape = recommender.read_events(rows, **reading).shape
    models = [name for name in named or MODELS if not model_class(name).lacks(shape)]
    given = {name: f"--{name}={value}" for name, value in reading.items()}
    source = [rows, *given.values()]
    asking = [group for group in groups if group not in ("models", "runs")]
    if "shell" in groups:
        yield Case("preview", [RECOMMENDER, "preview", rows, *(given[name] for name in given if name != "items")])
    if "models" in groups:
        yield from (
            Case(f"Python: {name}", [*_CALLS, "model", name, rows, json.dumps(reading)], True) for name in models
        )
    runs = [["--models", name] for name in models if "runs" in groups or (named and asking)]
    for options in runs + [[]] * bool(asking and not named):
        workspace.warm_up(*options, form="ratings" if shape.has_ratings else "events")
        with workspace.scratch() as warehouse:
            yield Case(" ".join(["run", *options]), [RECOMMENDER, "run", *source, *options, "--warehouse", warehouse])
            if asking and (named or not options) and (warehouse / "current").exists():
                yield from _questions(workspace, warehouse, asking)


def _questions(workspace: Workspace, warehouse: Path, groups: Sequence[str]) -> Iterator[Case]:
    """About the most active user and the most taken item, whose answers take the most work."""
    with workspace.scratch() as folder:
        user, item = _write_questions(warehouse, folder)
        for group, name in (("sql", "SQL macros"), ("python", "Python: open")):
            if group in groups:
                yield Case(name, [*_CALLS, group, warehouse, user, item, folder], True)
        commands = _commands(folder, (warehouse / "current").resolve().name, user, item) if "shell" in groups else {}
        if "forget" in groups:
            commands["forget"] = ["forget", user]
        for name, arguments in commands.items():
            yield Case(name, [RECOMMENDER, *arguments, "--warehouse", warehouse])


def _write_questions(warehouse: Path, folder: Path) -> tuple[str, str]:
    """Write newcomer.csv and, if the run predicts ratings, pairs.csv. Give the user and the item to ask about."""
    with recommender.open(warehouse) as run:
        users = run.sql("select user_id from users order by n_ratings desc, user_id").user_id
        items = run.sql("select item_id, round(mean_rating) as rating from items order by n_ratings desc, item_id")
        items.head(_NEWCOMER_ITEMS).dropna(axis="columns").to_csv(folder / "newcomer.csv", index=False)
        if run.table("scoring").predictor.notna().all():
            rated = run.sql("select user_id, item_id from ratings limit $1", [_PREDICTED_PAIRS])
            rated.assign(item_id=rated.item_id.to_numpy()[::-1]).to_csv(folder / "pairs.csv", index=False)
    return users.iloc[0], items.item_id.iloc[0]


def _commands(folder: Path, run_id: str, user: str, item: str) -> dict[str, list[object]]:
    predicting: dict[str, list[object]] = {
        f"predict, up to {_PREDICTED_PAIRS:,} pairs": ["predict", folder / "pairs.csv", "--csv"],
        "explain": ["explain", user, item],
    }
    database, files = f"sqlite:///{folder}/exported.db", folder / "exported"
    return {
        "--help": ["--help"],
        "status": ["status"],
        "sql": ["sql", "select count(*) from recommendations"],
        "recommend USER": ["recommend", user],
        "recommend --ratings": ["recommend", "--ratings", folder / "newcomer.csv"],
        "recommend --basket": ["recommend", "--basket", item],
        "similar": ["similar", item],
        "audience": ["audience", item],
        **(predicting if (folder / "pairs.csv").exists() else {}),
        "diff, of the run with itself": ["diff", run_id, run_id],
        "repair": ["repair"],
        "promote": ["promote", run_id],
        "export to a folder": ["export", files],
        "export to SQLite": ["export", database],
    }


def _print_result(data: str, case: Case, timeout: float | None) -> bool:
    try:
        finished = run_command(*case.command, timeout=timeout)
    except CommandFailed as error:
        print_row(data, case.name, f"FAILED: {error}", "")
        return False
    times = json.loads(finished.output) if case.reports_calls else {"": finished.seconds}
    shown = ", ".join(f"{name} {seconds:.3f} s".lstrip() for name, seconds in times.items())
    print_row(data, case.name, shown, f"{finished.peak_mb:,.0f} MB")
    return True


if __name__ == "__main__":
    run_main(main)
