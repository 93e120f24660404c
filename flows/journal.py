"""The record of a run that had no server to tell, kept in Prefect's home until `serve` takes it in.

It is a line of JSON for each entry, so a run that is killed leaves all that came before. Its writer holds its lock.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple
from uuid import UUID, uuid4

from .home import prefect_home

FOLDER = "recommender-journal"
Kind = Literal["start", "name", "step", "step_end", "log", "report", "end"]


class Ending(NamedTuple):
    """The last state of a run or a step. The type is one of Prefect's."""

    type: Literal["COMPLETED", "FAILED", "CANCELLED", "CRASHED"]
    message: str = ""


KILLED = Ending(
    "CRASHED", "The process was killed, or its machine went down. `recommender status` says what is published."
)


class Entry(NamedTuple):
    time: float  # in seconds since 1970
    kind: Kind
    details: list[Any]


class Journal:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, kind: Kind, *details: object) -> None:
        with suppress(OSError):  # a full disk here is no reason to lose the run
            self._file.write(f"{json.dumps(Entry(time.time(), kind, list(details)))}\n".encode())


@contextmanager
def new_journal() -> Iterator[Journal]:
    """Its file is named for the time, and the id that the flow run will have."""
    (folder := prefect_home() / FOLDER).mkdir(exist_ok=True, mode=0o700)
    draft = folder / f"{time.time_ns()}_{uuid4()}.draft"
    with draft.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.replace(draft.with_suffix(".jsonl"))
        yield Journal(file)


def journal_files() -> list[Path]:
    """Newest first."""
    return sorted((prefect_home() / FOLDER).glob("*.jsonl"), reverse=True)


def flow_run_id(path: Path) -> UUID:
    return UUID(path.stem.partition("_")[2])


def entries(file: IO[str]) -> Iterator[Entry]:
    for line in file:
        with suppress(ValueError, TypeError):  # a line that was cut short
            yield Entry(*json.loads(line))
