"""What a warehouse keeps of its fetches: the copies, and a ledger of their versions and dates."""

import json
import os
import shutil
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

COPIES_FOLDER, LEDGER_FILE = ".fetched", ".fetched.json"  # hidden, so that no source folder takes them in


class Entry(NamedTuple):
    version: str
    size: int
    modified: int


def clear_copies(warehouse: Path) -> None:
    """The ledger stays, as it holds no row."""
    if (warehouse / COPIES_FOLDER).exists():
        shutil.rmtree(warehouse / COPIES_FOLDER)


class Ledger:
    """With no file, it remembers nothing. A damaged one costs only a fetch."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        try:
            self.entries = {key: Entry(*row) for key, row in json.loads(file.read_bytes()).items()} if file else {}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            self.entries = {}

    def holds(self, key: str, version: str | None, copy: Path) -> bool:
        """Whether `copy` is that version, as it was fetched."""
        if version is None or not copy.is_file():
            return False
        return self.entries.get(key) == Entry(version, copy.stat().st_size, int(copy.stat().st_mtime))

    def enter(self, key: str, version: str, copy: Path, modified: float | None = None) -> None:
        """Date the copy as its source is dated. A source with no date is as old as the first sight of its content."""
        earlier = self.entries.get(key)
        if modified is None:
            modified = earlier.modified if earlier and earlier.version == version else time.time()
        if copy.stat().st_mtime != int(modified):
            os.utime(copy, (int(modified), int(modified)))
        self.entries[key] = Entry(version, copy.stat().st_size, int(modified))

    def save(self, keys: Collection[str]) -> None:
        """Forget all but `keys`."""
        if self.file:
            draft = self.file.with_suffix(".draft")
            draft.write_text(json.dumps({key: self.entries[key] for key in keys if key in self.entries}))
            draft.replace(self.file)
