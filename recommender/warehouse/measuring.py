"""What the gate needs to know of runs, read from their own tables, whichever release wrote them."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from recommender.sql import statement
from recommender.warehouse.connection import Cursor, offline_connection
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.layout import RUN_FILE
from recommender.warehouse.tables import arrow_schema, table_path

STRAY_SHARE = 0.005  # at either end, of ratings or of times: too few to say where the data begins or ends
SAMPLE_ROWS = 1_000_000
SAMPLE_USERS = 1_000
MOST = 0.8
NEAR_CHANCE = 0.1  # of the way from what chance would keep to everything
_MEASURED = ("ratings", "events", "users", "items", "recommendations", "rmse_report", "ranking_report")


class Kept(NamedTuple):
    """The shares of an earlier run's users, items and user-item pairs that a later one still has."""

    n_pairs: int
    users: float
    items: float
    pairs: float
    is_swapped: bool  # most pairs are there, but with the user as the item
    same: float  # the share of the pairs that have the same rating too
    shuffled: str | None  # "user" or "item": most rows are there, but under the same id only by chance


def can_be_measured(folder: Path) -> bool:
    return not any(name == RUN_FILE or name.removesuffix(".parquet") in _MEASURED for name in damaged_files(folder))


def measured(folder: Path) -> dict[str, Any]:
    """The fields of `Figures` that a run's tables settle."""
    with _tables(this=folder) as connection:
        given = {"stray_share": STRAY_SHARE, "step": _n_rows(connection, "this_rows") // SAMPLE_ROWS + 1}
        [figures] = connection.sql(statement("gate/figures"), params=given).to_arrow_table().to_pylist()
    rankers = [
        # Format 1 has one yardstick, and does not mark it.
        {name: row[name] for name in ("model", "ndcg", "chosen", "n_users")}
        | {"yardstick": row.get("yardstick", row["model"] == "popular")}
        for row in _rows(folder, "ranking_report")
    ]
    remembered = arrow_schema("rmse_history").names
    models = [{name: row[name] for name in row if name in remembered} for row in _rows(folder, "rmse_report")]
    return {**figures, "models": models, "rankers": rankers}


def kept_rows(old: Path, new: Path, since: float | None) -> Kept:
    """What `new` has of the rows of `old`, leaving aside those from before `since`, in seconds since 1970."""
    with _tables(old=old, new=new) as connection:
        step = min(_n_rows(connection, "old_rows") // SAMPLE_ROWS, _n_rows(connection, "old_users") // SAMPLE_USERS) + 1

        def compared(user: str, item: str) -> tuple[int, float, float, float]:
            query = statement("gate/kept_rows").format(user=user, item=item)
            return connection.execute(query, {"since": since, "step": step}).fetchall()[0]

        n_pairs, users, items, pairs = compared("user_id", "item_id")
        is_swapped = n_pairs > 0 and pairs < MOST and compared("item_id", "user_id")[3] > max(pairs, MOST)
        return Kept(n_pairs, users, items, pairs, is_swapped, *_shuffled(connection, since, step))


def _shuffled(connection: Cursor, since: float | None, step: int) -> tuple[float, str | None]:
    """Where most users have most items, shuffled ids lose few pairs."""
    suspects = {}
    for role, other in (("user", "item"), ("item", "user")):
        query = statement("gate/shuffled_rows").format(role=f"{role}_id", other=f"{other}_id")
        [(same, under_any, by_chance)] = connection.execute(query, {"since": since, "step": step}).fetchall()
        if same > MOST:
            break
        if under_any > MOST and same - by_chance < NEAR_CHANCE * (1 - by_chance):
            suspects[role] = under_any
    return same, max(suspects, key=suspects.__getitem__, default=None)


def shared_ids(old: Path, new: Path) -> float:
    """The share of ids that two runs have in common, in whichever roles it is highest."""
    with _tables(old=old, new=new) as connection:
        return float(connection.execute(statement("gate/shared_ids")).fetchall()[0][0])


@contextmanager
def _tables(**folders: Path) -> Iterator[Cursor]:
    """Each run's tables as PREFIX_NAME, and its events or else its ratings as PREFIX_rows."""
    with offline_connection(local_files=True) as connection:
        for prefix, folder in folders.items():
            for name in _MEASURED:
                if (file := table_path(folder, name)).exists():  # format 1 has no events
                    is_rows = name in ("ratings", "events")
                    table = connection.read_parquet(
                        glob.escape(str(file)), hive_partitioning=False, file_row_number=is_rows
                    )
                    table.create_view(f"{prefix}_{name}")
            is_log = table_path(folder, "events").exists() and _n_rows(connection, f"{prefix}_events")
            rows = f"occurred_at from {prefix}_events" if is_log else f"rated_at as occurred_at from {prefix}_ratings"
            connection.execute(f"create view {prefix}_rows as select file_row_number, user_id, item_id, rating, {rows}")
        yield connection


def _n_rows(connection: Cursor, table: str) -> int:
    return int(connection.execute(f"select count(*) from {table}").fetchall()[0][0])


def _rows(folder: Path, name: str) -> list[dict[str, Any]]:
    return list(pq.ParquetFile(table_path(folder, name)).read().to_pylist())
