"""The record of who was forgotten: salted hashes of their ids, kept twice so that one damaged file loses nobody."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pyarrow as pa

from recommender.folders import FORGOTTEN_FILE
from recommender.sources.dropping import Dropped
from recommender.warehouse import durable
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.record import DamagedError, read_record


@dataclass(frozen=True)
class Forgotten:
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    hashes: frozenset[str] = frozenset()
    revision: int = 0  # rises with each `forget`. Runs note it, so an older record or none at all is noticed
    is_unfinished: bool = False  # the warehouse may still hold some of them

    @classmethod
    def read(cls, warehouse: Warehouse) -> Self:
        """The latest sound copy. A record that is lost is an error: to go on would bring its users back."""
        files = [file for file in copies(warehouse) if file.exists()]
        sound = [record for file in files if (record := cls._parsed(file))]
        latest = max(sound, key=lambda record: (record.revision, record.is_unfinished), default=cls())
        if (files and not sound) or latest.revision < _latest_known_to_a_run(warehouse):
            raise DamagedError(
                f"The record of forgotten users, {copies(warehouse)[0]}, is damaged, missing or out of date, and so "
                "is its copy in history/. Restore either from a backup, or name all of those users again with "
                "`recommender forget --start-over`."
            )
        return latest

    @classmethod
    def after_loss(cls, warehouse: Warehouse) -> Self:
        return cls(revision=_latest_known_to_a_run(warehouse))

    @classmethod
    def _parsed(cls, file: Path) -> Self | None:
        with suppress(ValueError, KeyError, TypeError):
            content = json.loads(file.read_bytes())
            record = cls(content["salt"], frozenset(content["hashes"]), content["revision"], content["is_unfinished"])
            return record if content["checksum"] == record.checksum else None
        return None

    @property
    def key(self) -> str:
        """Changes whenever the users do. Empty where there are none."""
        return hashlib.sha256("".join([self.salt, *sorted(self.hashes)]).encode()).hexdigest() if self.hashes else ""

    @property
    def checksum(self) -> str:
        return hashlib.sha256(f"{self.key} {self.revision} {self.is_unfinished}".encode()).hexdigest()

    def adding(self, users: Iterable[str]) -> Self:
        hashes = self.hashes | set(map(self._hash, users))
        return replace(self, hashes=hashes, revision=self.revision + 1, is_unfinished=True)

    def as_dropped(self) -> Dropped:
        last = None, None  # the chunks of a source share one dictionary of ids, and each asks about all of it

        def among(ids: pa.Array) -> pa.BooleanArray:
            nonlocal last
            asked, answer = last
            if asked is None or not ids.equals(asked):
                answer = pa.array([self._hash(one or "") in self.hashes for one in ids.to_pylist()], pa.bool_())
                last = ids, answer
            return answer

        return Dropped(self.key, among) if self.hashes else Dropped()

    def faulty_copies(self, warehouse: Warehouse) -> list[Path]:
        files = copies(warehouse) if self.hashes else ()
        return [file for file in files if not file.exists() or self._parsed(file) != self]

    def save(self, warehouse: Warehouse) -> None:
        """Write the copies that differ from this, each in one step. The caller holds the lock."""
        content = {**vars(self), "hashes": sorted(self.hashes), "checksum": self.checksum}
        for file in self.faulty_copies(warehouse):
            draft = warehouse.work_folder / FORGOTTEN_FILE
            draft.write_text(json.dumps(content), encoding="utf-8")
            durable.sync(draft)
            durable.move(draft, file)

    def _hash(self, user: str) -> str:
        return hashlib.blake2b((self.salt + user).encode(errors="surrogateescape"), digest_size=16).hexdigest()


def copies(warehouse: Warehouse) -> tuple[Path, Path]:
    return warehouse.root / FORGOTTEN_FILE, warehouse.history_folder / FORGOTTEN_FILE


def _latest_known_to_a_run(warehouse: Warehouse) -> int:
    revisions = [0]
    for folder in warehouse.runs():
        with suppress(DamagedError):
            revisions.append(read_record(folder).get("forgotten_revision", 0))
    return max(revisions)
