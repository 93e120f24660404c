"""`recommender status`"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from recommender.errors import RecommenderError
from recommender.warehouse.health import alerts, observed_history
from recommender.warehouse.history import Attempt
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

from ..output import FOR_PEOPLE, Output, note, print_rows, say

COLUMNS = ("run_id", "current", "status", "kept", "n_ratings", "predictor", "test_rmse", "ranker")
OF_RATINGS = ("predictor", "test_rmse")
LIVE = ("live_users", "live_hit_rate", "live_ndcg", "yardstick", "yardstick_ndcg")
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
RECENT = 15


def status(*, max_age: str | None = None, output: Output = FOR_PEOPLE, warehouse: Path = DEFAULT_WAREHOUSE) -> int:
    """List the runs, and say which is current.

    The exit status is 1 if the last attempt failed or was held back, a file is damaged, an export failed, or the
    sources are too old. --csv and --out give every attempt, with its start and the reason for a hold or failure.

    Parameters
    ----------
    max_age
        How old the newest source file may be, such as 90m, 36h or 2d.
    warehouse
        The warehouse's folder.
    """
    limit = None if max_age is None else _duration(max_age)
    history = observed_history(Warehouse(warehouse))
    current, kept = history.current(), {folder.name for folder in history.warehouse.runs()}

    def row(attempt: Attempt, columns: Sequence[str]) -> tuple[object, ...]:
        figures = (getattr(attempt.figures, name, None) for name in columns[4:])
        flags = attempt is current, attempt.run_id in kept
        is_current, is_kept = flags if output.format else ("yes" if flag else "" for flag in flags)
        return attempt.run_id, is_current, attempt.status, is_kept, *figures

    if output.format:
        rows = [
            (
                *row(attempt, COLUMNS),
                attempt.started_at,
                attempt.reason,
                attempt.figures and attempt.figures.ndcg,
                *_live(attempt),
            )
            for attempt in history.attempts
        ]
        output.write_rows((*COLUMNS, "started_at", "reason", "ndcg", *LIVE), rows)
    elif history.attempts:
        older = [attempt for attempt in history.attempts[:-RECENT] if attempt.run_id in kept]
        shown = older + history.attempts[-RECENT:]
        has_ratings = any(attempt.figures and attempt.figures.predictor for attempt in shown)
        columns = [name for name in (*COLUMNS, "ndcg") if has_ratings or name not in OF_RATINGS]
        headings = ["n_events" if name == "n_ratings" and not has_ratings else name for name in columns]
        print_rows(headings, [row(attempt, columns) for attempt in shown])
        if scored := [(attempt.run_id, *_live(attempt)) for attempt in shown if attempt.live]:
            say("\nThe published lists, scored on what their users did next:")
            print_rows(("run_id", *LIVE), scored)
    problems = alerts(history, limit, datetime.now(UTC))
    for problem in problems:
        note(problem)
    return 1 if problems else 0


def _live(attempt: Attempt) -> tuple[object, ...]:
    own, yardstick = (next((row for row in attempt.live if row[role]), {}) for role in ("chosen", "yardstick"))
    return *map(own.get, ("n_users", "hit_rate", "ndcg")), *map(yardstick.get, ("model", "ndcg"))


def _duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([a-z]+)", text.strip())
    if not (match and UNITS.get(match[2][0], "").startswith(match[2])):
        raise RecommenderError(f"--max-age takes a number and a unit, such as 90m, 36h or 2d, not {text!r}.")
    return timedelta(**{UNITS[match[2][0]]: float(match[1])})
