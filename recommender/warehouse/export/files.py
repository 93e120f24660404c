"""Exports Parquet files to a folder or a bucket.

Each export is written whole to a folder of its own. Replacing one pointer then publishes it: a link on disk, and a
small object in a bucket, which has no links and cannot change two objects at once.
"""

import fcntl
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from recommender.errors import RecommenderError
from recommender.sources.remote.file_systems import Missing, explained, file_system
from recommender.sources.remote.objects import EXPORT_POINTER
from recommender.sources.remote.urls import Url
from recommender.sources.sources import EXPORTS_FOLDER
from recommender.warehouse import durable
from recommender.warehouse.export.destination import Shipment, not_ours
from recommender.warehouse.schema import TABLES
from recommender.warehouse.tables import table_path

_EDITION = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_OUR_FILES = {*(f"{name}.parquet" for name in TABLES), EXPORT_POINTER}


@contextmanager
def open_folder(folder: Path) -> Iterator["_Folder"]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)  # another warehouse's export would clear away this one's files
            yield _Folder(folder)
        finally:
            os.close(descriptor)
    except OSError as error:
        reason = "it is a file, and an export is a folder" if folder.is_file() else error.strerror
        raise RecommenderError(f"{folder}: {reason}.") from None


@contextmanager
def open_bucket(url: Url) -> Iterator["_Bucket"]:
    with explained(url):
        yield _Bucket(url)


class _Folder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.editions, self.current = folder, folder / EXPORTS_FOLDER, folder / "current"

    def our_tables(self, wanted: list[str]) -> list[str]:
        for path in (self.current, self.folder / EXPORT_POINTER, *(table_path(self.folder, name) for name in wanted)):
            if os.path.lexists(path) and not self._is_our_link(path):
                raise not_ours(self.folder, f"a file or folder named {path.name}")
        return [name for name in TABLES if self._is_our_link(table_path(self.folder, name))]

    def replace(self, shipment: Shipment) -> None:
        previous = self.current.readlink().name if self.current.is_symlink() else None
        edition = self.editions / _new_edition()
        edition.mkdir(parents=True)
        try:
            for file in shipment.files.values():
                shutil.copyfile(file, edition / file.name)
            (edition / EXPORT_POINTER).write_bytes(_manifest(shipment, str(edition)))
            durable.sync_tree(edition)
            durable.sync(self.editions)
            for file in edition.iterdir():  # a new link leads nowhere until `current` moves
                if not (self.folder / file.name).is_symlink():
                    (self.folder / file.name).symlink_to(Path(self.current.name, file.name))
            durable.point(self.current, edition, edition)
        finally:
            is_done = self.current.is_symlink() and self.current.readlink().name == edition.name
            self._keep_only(_kept(shipment, edition.name, previous) if is_done else [previous])

    def _is_our_link(self, path: Path) -> bool:
        inside = EXPORTS_FOLDER if path == self.current else self.current.name
        return path.is_symlink() and path.readlink().parent == Path(inside)

    def _keep_only(self, kept: list[str | None]) -> None:
        for edition in self.editions.iterdir():
            if _EDITION.fullmatch(edition.name) and edition.name not in kept:
                for name in (*_OUR_FILES, f"{self.current.name}.link"):
                    (edition / name).unlink(missing_ok=True)
                with suppress(OSError):  # someone's own file is in it
                    edition.rmdir()


class _Bucket:
    def __init__(self, url: Url) -> None:
        self.url, self.system = url, file_system(url)
        self.top = f"{url.host}{url.path}".rstrip("/")
        self.pointer = f"{self.top}/{EXPORT_POINTER}"
        self.previous: str | None = None

    def our_tables(self, wanted: list[str]) -> list[str]:
        try:
            with explained(self.url):
                content = self.system.cat_file(self.pointer)
        except Missing:
            return []
        try:
            manifest = json.loads(content)
            folder, self.previous = manifest["folder"].split("/")[-2:]
            if folder != EXPORTS_FOLDER:
                raise ValueError(folder)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise not_ours(self.url, f"an object named {EXPORT_POINTER}") from None
        return [name for key, edition, name in self._tables() if edition == self.previous]

    def replace(self, shipment: Shipment) -> None:
        edition = _new_edition()
        folder = f"{self.top}/{EXPORTS_FOLDER}/{edition}"
        for file in shipment.files.values():
            self.system.put_file(str(file), f"{folder}/{file.name}")
        self.system.pipe_file(self.pointer, _manifest(shipment, f"{self.url.scheme}://{folder}"))
        kept = _kept(shipment, edition, self.previous)
        for key, other, _ in self._tables():
            if other not in kept:
                self.system.rm_file(key)

    def _tables(self) -> Iterable[tuple[str, str, str]]:
        """The key, edition and name of every table that an export wrote."""
        for key in self.system.find(f"{self.top}/{EXPORTS_FOLDER}/"):
            edition, file = key.split("/")[-2:]
            if _EDITION.fullmatch(edition) and file in _OUR_FILES:
                yield key, edition, file.removesuffix(".parquet")


def _new_edition() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def _kept(shipment: Shipment, edition: str, previous: str | None) -> list[str | None]:
    """The previous export stays for whoever is still reading it."""
    return [edition] if shipment.erasing else [edition, previous]


def _manifest(shipment: Shipment, folder: str) -> bytes:
    tables = {name: f"{folder}/{file.name}" for name, file in shipment.files.items()}
    return json.dumps({"run_id": shipment.run_id, "folder": folder, "tables": tables}, indent=2).encode()
