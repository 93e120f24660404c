"""Brings the store into line with the sources, reading only the files that are new or have changed."""

import hashlib
import json
import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.formats import reading_from
from recommender.sources.gathering import Memory
from recommender.sources.mirror import Mirror
from recommender.sources.options import ReadOptions, ReadSettings
from recommender.sources.sources import CHANGED, Stamp, split_member, stamp
from recommender.wording import visible

_CLOCK_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000  # some file systems count in seconds, or in twos
_WORTH_ANNOUNCING = 50 * 2**20


class Seen(NamedTuple):
    sha256: str
    stamp: Stamp


def signature(options: ReadOptions, dropped: Dropped) -> str:
    """All that a file's rows depend on beside its content, down to the code that reads it."""
    digest = hashlib.sha256(json.dumps([options.model_dump(), dropped.key]).encode())
    for code in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(code.read_bytes())
    return digest.hexdigest()


def hash_files(mirror: Mirror, paths: Iterable[Path]) -> dict[Path, Seen]:
    """A file is read only if its stamp is not the one that it had when it was last hashed."""
    known = mirror.hashes()
    lasting, seen = {}, {}
    for path in paths:
        file = split_member(path)[0]
        with reading_from(path):
            before = stamp(file)
            key = json.dumps([str(file.absolute()), *before])
            tick = _CLOCK_TICK_NS if before.changed_ns % 10**9 else _COARSE_TICK_NS
            is_settled = time.time_ns() - before.changed_ns > tick  # or it could change again and keep its stamp
            seen[path] = Seen(known.get(key) or _sha256(file), before)
        if is_settled:
            lasting[key] = seen[path].sha256
    if lasting.keys() - known.keys():
        mirror.set_hashes({key: known[key] for key in known if key in lasting or _still_holds(key)} | lasting)
    return seen


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _still_holds(key: str) -> bool:
    name, *before = json.loads(key)
    return Path(name).is_file() and list(stamp(Path(name))) == before


def check_unchanged(path: Path, seen: Seen) -> None:
    """What was read must be what was hashed."""
    if stamp(path) != seen.stamp:
        raise RecommenderError(f"{path}: {CHANGED}")


class Stored(Memory):
    """What the store holds of these files. It forgets all others."""

    def __init__(self, mirror: Mirror, seen: dict[Path, Seen], options: ReadOptions) -> None:
        super().__init__()
        self._mirror, self._seen = mirror, seen
        self._is_by_name = isinstance(options, ReadSettings) and bool(options.files)
        self.readings = mirror.readings({self.key_of(str(path)) for path in seen})
        self._stored = set(self.readings)
        for path in seen:
            if self.key_of(str(path)) not in self._stored and seen[path].stamp.size > _WORTH_ANNOUNCING:
                logging.getLogger("recommender").info("Reading %s", visible(str(path)))

    def key_of(self, path: str) -> str:
        return json.dumps([self._seen[Path(path)].sha256, path if self._is_by_name else split_member(Path(path))[1]])

    def recall_parts(self, keys: set[str]) -> None:
        self.parts = self._mirror.parts(keys)
        self._stored.update(self.parts)

    def save(self) -> None:
        for path, seen in self._seen.items():
            check_unchanged(path, seen)
        # What is wrong with a table that was left out may quote its rows, and so a user who is to be dropped.
        readings = {key: found for key, found in self.readings.items() if not any(one.problem for one in found)}
        self._mirror.add(
            {key: found for key, found in readings.items() if key not in self._stored},
            {key: part for key, part in self.parts.items() if key not in self._stored},
        )
