"""What changed from one run to another."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from recommender.errors import RecommenderError
from recommender.sql import statement
from recommender.warehouse.connection import offline_connection, plain_errors
from recommender.warehouse.damage import damage
from recommender.warehouse.health import observed_history
from recommender.warehouse.history import Attempt, History, Status
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.record import checked_run_id
from recommender.warehouse.tables import table_path


class Line(NamedTuple):
    """A figure of each run or, with no `before`, of the step between them."""

    section: str
    measure: str
    before: float | None
    after: float | None
    change: float | None = None
    item_id: str | None = None
    title: str | None = None


class Comparison(NamedTuple):
    before: Attempt
    after: Attempt
    lines: list[Line]
    notes: list[str]


def compare_runs(warehouse: Warehouse, first: str | None, second: str | None, n: int) -> Comparison:
    """From `first` to `second`, with the `n` items that rose most and the `n` that fell most."""
    history = observed_history(warehouse)
    history.measure_old_runs()
    before, after = _pair(history, first, second)
    folders = {"old": _whole_folder(warehouse, before), "new": _whole_folder(warehouse, after)}
    old, new = before.figures, after.figures
    assert old and new and old.top and new.top
    notes, length = [], min(old.top, new.top)
    if old.split != new.split:
        notes.append(
            f"The runs were tested in different ways (split: {old.split or 'none'}, then {new.split or 'none'}), "
            "so their test figures cannot be compared."
        )
    if old.top != new.top:
        notes.append(f"The lists have different lengths, so the top {length:,} of each are compared.")
    lines = [
        *(_line("data", name, getattr(old, name), getattr(new, name)) for name in ("n_ratings", "n_users", "n_items")),
        *(line if old.split == new.split else line._replace(change=None) for line in _quality(before, after)),
        *_lists(folders, length, n),
    ]
    return Comparison(before, after, [line for line in lines if (line.before, line.after) != (None, None)], notes)


def _pair(history: History, first: str | None, second: str | None) -> tuple[Attempt, Attempt]:
    """One run alone is compared with the current one, older first; the current one, with the one before."""
    if first and second:
        return _attempt(history, first), _attempt(history, second)
    current = _attempt(history, checked_run_id(history.warehouse))
    if first and (named := _attempt(history, first)) is not current:
        return (named, current) if named.started_at < current.started_at else (current, named)
    kept = {folder.name for folder in history.warehouse.runs()}
    earlier = [
        attempt
        for attempt in history.attempts[: history.attempts.index(current)]
        if attempt.status is Status.PUBLISHED and attempt.run_id in kept
    ]
    if not earlier:
        raise RecommenderError(
            f"No published run from before {current.run_id} is kept, so there is nothing to compare it with."
        )
    return next((one for one in earlier if one.run_id == current.previous_run_id), earlier[-1]), current


def _attempt(history: History, run_id: str) -> Attempt:
    attempt = history.find(run_id)
    if attempt and attempt.is_finished and not (history.warehouse.runs_folder / run_id).exists():
        raise RecommenderError(f"Run {run_id} is no longer kept. Its figures are in `recommender status --csv`.")
    checked_run_id(history.warehouse, run_id)
    if not (attempt and attempt.is_finished):
        raise RecommenderError(f"Run {run_id} was not finished.")
    return attempt


def _whole_folder(warehouse: Warehouse, attempt: Attempt) -> Path:
    if fault := damage(folder := warehouse.run(attempt.run_id)):
        raise RecommenderError(f"Run {attempt.run_id} is damaged: {fault}.")
    return folder


def _quality(before: Attempt, after: Attempt) -> Iterator[Line]:
    old, new = before.figures, after.figures
    assert old and new
    yield _line("quality", "ndcg", old.ndcg, new.ndcg)
    was, now = ({row["model"]: row["ndcg"] for row in run.rankers if row.get("yardstick")} for run in (old, new))
    for name in now | was:
        yield _line("quality", f"ndcg of {name}", was.get(name), now.get(name))
    yield _line("quality", "test_rmse", old.test_rmse, new.test_rmse)
    # Each was scored on other users and days, so their difference means nothing.
    for measure, role in (("live_ndcg", "chosen"), ("live_ndcg of the yardstick", "yardstick")):
        first, second = (next((row["ndcg"] for row in run.live if row[role]), None) for run in (before, after))
        yield Line("quality", measure, first, second)


def _lists(folders: dict[str, Path], length: int, n: int) -> list[Line]:
    with offline_connection(local_files=True) as connection, plain_errors():

        def rows(name: str, **given: int) -> list[dict[str, Any]]:
            return list(connection.sql(statement(f"diff/{name}"), params=given).to_arrow_table().to_pylist())

        for prefix, folder in folders.items():
            lists, items = (
                connection.read_parquet(glob.escape(str(table_path(folder, name))), hive_partitioning=False)
                for name in ("recommendations", "items")
            )
            lists.filter(f"rank <= {length}").create_view(f"{prefix}_lists")
            items.create_view(f"{prefix}_items")
        connection.execute(f"create table exposure as {statement('diff/exposure')}")
        [turnover], spread = rows("turnover"), {row.pop("run"): row for row in rows("concentration")}
        old, new = spread.get("old", {}), spread.get("new", {})
        return [
            *(Line("lists", name, None, value) for name, value in turnover.items()),
            *(_line("concentration", name, old.get(name), new.get(name)) for name in old | new),
            *(Line(measure="share_of_lists", **row) for row in rows("movers", n=n)),
        ]


def _line(section: str, measure: str, before: float | None, after: float | None) -> Line:
    return Line(section, measure, before, after, None if before is None or after is None else after - before)
