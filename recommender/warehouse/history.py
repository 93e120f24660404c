"""The record of every attempt to publish. It outlives the runs' folders, so it keeps figures and no ratings."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from recommender.errors import RecommenderError
from recommender.warehouse import recovery
from recommender.warehouse.layout import FORMAT_VERSION, RUN_ID, Warehouse, start_of
from recommender.warehouse.measuring import can_be_measured, measured
from recommender.warehouse.record import DamagedError, read_record

ATTEMPTS_FILE = "attempts.json"
UNFINISHED_SUFFIX = ".unfinished"
CUT_SHORT = "It was killed, or the machine or its disk failed."


class Status(StrEnum):
    RUNNING = "running"
    PUBLISHING = "publishing"
    PUBLISHED = "published"
    HELD = "held"
    FAILED = "failed"
    UNCHANGED = "unchanged"  # nothing was run, and the latest finished run's verdict stands


@dataclass(frozen=True)
class Figures:
    """What the gate compares, and what is remembered of a run."""

    n_ratings: int  # or events, in an event log
    n_users: int
    n_items: int
    ranker: str
    # None without ratings. The ends of the scale are as seen: an export on another scale may still fit inside --scale.
    predictor: str | None = None
    mean_rating: float | None = None
    rating_spread: float | None = None
    lowest_rating: float | None = None
    highest_rating: float | None = None
    test_rmse: float | None = None
    gain: float | None = None
    gain_error: float | None = None
    models: list[dict[str, Any]] = field(default_factory=list)  # this run's rows of `rmse_history`
    # The rest are unknown for a run of format 1 whose folder is gone.
    rankers: list[dict[str, Any]] = field(default_factory=list)  # model, ndcg, chosen, yardstick and n_users
    n_rated: int | None = None  # fewer than n_ratings in a log where only some events are ratings
    usual_lowest: float | None = None  # but for a few strays
    usual_highest: float | None = None
    first_time: float | None = None  # in seconds since 1970, and but for a few strays
    last_time: float | None = None
    n_active_users: int | None = None  # with a rating or an event
    n_active_items: int | None = None
    n_offered_items: int | None = None  # active, and allowed in lists
    list_length: float | None = None  # the mean over all users
    n_items_in_lists: int | None = None
    split: str | None = None
    repeats: bool = False
    top: int | None = None
    where: str | None = None

    @property
    def ndcg(self) -> float | None:
        return next((row["ndcg"] for row in self.rankers if row["chosen"]), None)


@dataclass
class Attempt:
    run_id: str
    started_at: datetime
    status: Status = Status.RUNNING
    reason: str | None = None
    finished_at: datetime | None = None
    source_arguments: list[str] = field(default_factory=list)
    fingerprint: str | None = None
    newest_source_at: datetime | None = None
    previous_run_id: str | None = None
    current_until: datetime | None = None
    figures: Figures | None = None
    bypassed_gate: bool = False  # held, forced or on another data set: later runs are not compared with earlier ones
    rebuilt_from: str | None = None  # the run that `forget` made it from
    live: list[dict[str, Any]] = field(default_factory=list)  # its rows of `live_report`, which later runs write

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        times = ("started_at", "finished_at", "newest_source_at", "current_until")
        typed: dict[str, Any] = {name: datetime.fromisoformat(fields[name]) for name in times if fields.get(name)}
        typed |= {"status": Status(fields["status"]), "figures": fields["figures"] and Figures(**fields["figures"])}
        return cls(**(fields | typed))

    @property
    def is_finished(self) -> bool:
        """Whether it made a whole run, which was published or held."""
        return self.status in (Status.PUBLISHED, Status.HELD)

    @property
    def is_under_way(self) -> bool:
        return self.status in (Status.RUNNING, Status.PUBLISHING)

    def end(self, status: Status, reason: str | None = None) -> None:
        self.status, self.reason, self.finished_at = status, reason, datetime.now(UTC)


class History:
    """A warehouse's attempts, oldest first."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.file = warehouse.history_folder / ATTEMPTS_FILE
        # Listed first: an attempt that ends meanwhile is then found in the file.
        begun = [marker.stem for marker in self.markers()]
        saved = self._read()
        self.is_damaged = saved is None and self.file.exists()
        self.attempts = saved or []
        self._recover(recovery.in_tables(warehouse) if saved is None else {})
        self.attempts += [Attempt(run_id, start_of(run_id)) for run_id in begun if not self.find(run_id)]

    def _read(self) -> list[Attempt] | None:
        try:
            content = json.loads(self.file.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise RecommenderError(f"{self.warehouse.root} was written by a newer recommender. Upgrade to use it.")
            return [Attempt.from_json(fields) for fields in content["attempts"]]
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def _recover(self, lost: dict[str, recovery.Fields]) -> None:
        """Add the runs that the file does not know, so that losing it turns neither the gate nor retention off."""
        for folder in self.warehouse.runs():
            if not self.find(folder.name) and (own := recovery.in_folder(folder)):
                fullest = {name: own[name] for name in ("source_arguments", "figures")}
                lost[folder.name] = own | lost.get(folder.name, {}) | fullest
        if not lost:
            return
        found = [Attempt.from_json(fields) for fields in lost.values()]
        self.attempts = sorted(self.attempts + found, key=lambda attempt: attempt.started_at)
        for earlier, later in pairwise(attempt for attempt in self.attempts if attempt.status is Status.PUBLISHED):
            earlier.current_until = earlier.current_until or later.finished_at
            if later.run_id in lost and "previous_run_id" not in lost[later.run_id]:
                later.previous_run_id = earlier.run_id

    def measure_old_runs(self) -> None:
        """Give the runs of format 1 the figures that it lacked, where their folders remain."""
        for folder in self.warehouse.runs():
            attempt = self.find(folder.name)
            if attempt and attempt.figures and attempt.figures.top is None and can_be_measured(folder):
                record, found = read_record(folder), measured(folder)
                settings, usual_split = record["settings"], "random" if found["first_time"] is None else "latest"
                found |= {"top": settings["top"], "where": settings["where"]}
                found["split"] = "given" if settings["test"] else settings["split"] or usual_split
                attempt.figures, attempt.bypassed_gate = replace(attempt.figures, **found), bool(record["held"])

    def marker(self, run_id: str) -> Path:
        """The file that exists while an attempt has no recorded end. It is empty, so even a full disk takes it."""
        return self.warehouse.work_folder / f"{run_id}{UNFINISHED_SUFFIX}"

    def markers(self) -> list[Path]:
        found = self.warehouse.work_folder.glob(f"*{UNFINISHED_SUFFIX}")
        return sorted(marker for marker in found if RUN_ID.fullmatch(marker.stem))

    def find(self, run_id: str) -> Attempt | None:
        return next((attempt for attempt in reversed(self.attempts) if attempt.run_id == run_id), None)

    def current(self) -> Attempt | None:
        link = self.warehouse.current_link
        if link.is_symlink():  # even if the run's files are gone, its figures still stand
            return self.find(link.readlink().name)
        with suppress(DamagedError):  # a copy of the run may be where the link should be
            return self.find(read_record(link)["run_id"])
        return None

    def latest_finished(self) -> Attempt | None:
        """The last run that was made from the sources."""
        return next((one for one in reversed(self.attempts) if one.is_finished and not one.rebuilt_from), None)

    def newest_source_at(self) -> datetime | None:
        """As the pipeline last saw it."""
        return next((one.newest_source_at for one in reversed(self.attempts) if one.newest_source_at), None)

    def settle(self, reason: str = CUT_SHORT, spare: Attempt | None = None) -> None:
        """End the attempts that nobody is working on any more. The `current` link alone says which were published."""
        current = self.current()
        for attempt in self.attempts:
            if attempt is current:
                attempt.status, attempt.reason = Status.PUBLISHED, None
            elif attempt.is_under_way and attempt is not spare:
                attempt.status, attempt.reason, attempt.figures = Status.FAILED, reason, None

    def to_json(self) -> str:
        """What is worth keeping. Error messages can quote users' rows, so only the last attempt's is kept."""
        # A rebuild is saved from its start, so that one that is killed is not taken for a failed run.
        ended = [attempt for attempt in self.attempts if attempt.status is not Status.RUNNING or attempt.rebuilt_from]
        earlier = [
            asdict(attempt) | ({"reason": None} if attempt.status is Status.FAILED else {})
            for attempt in ended[:-1]
            if attempt.status is not Status.UNCHANGED
        ]
        attempts = [*earlier, *map(asdict, ended[-1:])]
        return json.dumps({"format_version": FORMAT_VERSION, "attempts": attempts}, default=datetime.isoformat)
