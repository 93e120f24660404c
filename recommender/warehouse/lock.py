"""One writer at a time. Readers take no lock, and the system frees a lock when its holder dies."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from recommender.warehouse.layout import Warehouse

log = logging.getLogger("recommender")


@contextmanager
def locked(warehouse: Warehouse) -> Iterator[None]:
    """Hold the warehouse for writing, after waiting for whoever has it."""
    warehouse.root.mkdir(parents=True, exist_ok=True)
    with warehouse.lock.open("a") as file:
        if not try_lock(file):
            log.warning("Another run is writing to %s. Waiting for it to finish.", warehouse.root)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    """Lock `file` until it is closed, unless someone else has it."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(lock: Path) -> bool:
    """Whether a live process holds `lock`. Asking needs no right to write."""
    if not lock.exists():
        return False
    with lock.open() as file:
        return not try_lock(file, fcntl.LOCK_SH)
