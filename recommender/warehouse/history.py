"""The record of every attempt to publish. It outlives the runs' folders, so it keeps figures and no ratings."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from recommender.errors import RecommenderError
from recommender.warehouse.layout import FORMAT_VERSION, RUN_FILE, RUN_ID, Warehouse, start_of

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

    n_ratings: int
    n_users: int
    n_items: int
    mean_rating: float
    rating_spread: float
    lowest_rating: float
    highest_rating: float
    predictor: str
    ranker: str
    test_rmse: float | None
    gain: float | None
    gain_error: float | None
    models: list[dict[str, Any]] = field(default_factory=list)  # this run's rows of `rmse_history`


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

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        times = ("started_at", "finished_at", "newest_source_at", "current_until")
        typed: dict[str, Any] = {name: datetime.fromisoformat(fields[name]) for name in times if fields[name]}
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
        self.attempts = self._read() if self.file.exists() else []
        self.attempts += [Attempt(run_id, start_of(run_id)) for run_id in begun if not self.find(run_id)]

    def _read(self) -> list[Attempt]:
        try:
            content = json.loads(self.file.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise RecommenderError(f"{self.warehouse.root} was written by a newer recommender. Upgrade to use it.")
            return [Attempt.from_json(fields) for fields in content["attempts"]]
        except (ValueError, KeyError, TypeError) as error:
            raise RecommenderError(f"{self.file} is damaged ({error}). Restore it, or remove it.") from error

    def marker(self, run_id: str) -> Path:
        """The file that exists while an attempt has no recorded end. It is empty, so even a full disk takes it."""
        return self.warehouse.work_folder / f"{run_id}{UNFINISHED_SUFFIX}"

    def markers(self) -> list[Path]:
        found = self.warehouse.work_folder.glob(f"*{UNFINISHED_SUFFIX}")
        return sorted(marker for marker in found if RUN_ID.fullmatch(marker.stem))

    def find(self, run_id: str) -> Attempt | None:
        return next((attempt for attempt in reversed(self.attempts) if attempt.run_id == run_id), None)

    def current(self) -> Attempt | None:
        folder = self.warehouse.current_or_none()
        if folder == self.warehouse.current_link:  # a copy of the run, where the link should be
            return self.find(json.loads((folder / RUN_FILE).read_bytes())["run_id"])
        return self.find(folder.name) if folder else None

    def latest_finished(self) -> Attempt | None:
        return next((attempt for attempt in reversed(self.attempts) if attempt.is_finished), None)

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
        ended = [attempt for attempt in self.attempts if attempt.status is not Status.RUNNING]
        earlier = [
            asdict(attempt) | ({"reason": None} if attempt.status is Status.FAILED else {})
            for attempt in ended[:-1]
            if attempt.status is not Status.UNCHANGED
        ]
        attempts = [*earlier, *map(asdict, ended[-1:])]
        return json.dumps({"format_version": FORMAT_VERSION, "attempts": attempts}, default=datetime.isoformat)
