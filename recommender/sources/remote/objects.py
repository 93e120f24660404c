"""Finds the objects that a URL names in a bucket or on a web server, and downloads them whole."""

import re
import time
from calendar import timegm
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from fsspec.utils import glob_translate

from recommender.sources.remote.file_systems import Missing, explained, file_system
from recommender.sources.remote.retrying import Interrupted, retried
from recommender.sources.remote.urls import WEB, Url
from recommender.sources.sources import EXPORTS_FOLDER, is_data

EXPORT_POINTER = "current.json"
_INTO_ARCHIVE = re.compile(r"(.+?\.(?:zip|tar|tgz|tar\.\w+))/.+", re.IGNORECASE)
_UNESCAPED = "%/:=&?~+!$,;'@()*[]"
_DEEPEST_INDEX = 20  # a link to its own folder would make a web server's index endless


@dataclass(frozen=True)
class Object:
    path: str  # from the host on
    size: int | None
    version: str | None  # changes whenever the content does. None if the server gives no such thing
    modified: float | None


class Objects:
    """What one URL names: a file, a file in an archive, a folder or a glob."""

    def __init__(self, url: Url) -> None:
        self.url = url
        self.is_web = url.scheme in WEB
        self.system = file_system(url)
        self.found, self.is_one_file = retried(self._find)

    def download(self, found: Object, file: Path) -> Object:
        """Give the object as it was downloaded, which may be newer than `found`."""

        def attempt() -> Object:
            nonlocal found
            name = self.name(found.path)
            with explained(name):
                self.system.get_file(self._address(found.path), str(file))
                is_short = file.stat().st_size < (found.size or 0)
                if self.is_web and not is_short:
                    return found
                # A bucket's object comes in pieces, which must all be of one version.
                before, found = found, self._described(found.path, self.system.info(self._address(found.path)))
            if is_short or found.version != before.version:
                raise Interrupted(f"{name}: it was cut short, or changed, while it was being fetched.")
            return found

        return retried(attempt)

    def name(self, path: str) -> str:
        return f"{self.url.scheme}://{self.url.host}{path}"

    def _find(self) -> tuple[list[Object], bool]:
        path = self.url.path or "/"
        magic = re.search(r"[*?\[]", path)
        member = _INTO_ARCHIVE.fullmatch(path)
        missing = Missing(f"No file matches {self.url}.")
        for candidate in [] if "*" in path else [path, *([member[1]] if member else [])]:
            try:
                if found := self._file(candidate):
                    return [found], True
                break
            except Missing as error:
                missing = error
        else:
            if not magic:
                raise missing
        top = path[: path.rindex("/", 0, magic.start()) + 1] if magic else path.rstrip("/") + "/"
        pattern = re.compile(glob_translate(path.rstrip("/"))) if magic else None
        with explained(self.url):
            listed = dict(self._walk_index(top) if self.is_web else self._walk_bucket(top))
        paths = _wanted(listed, top, pattern, PurePosixPath(path).suffix)
        if not paths:
            raise missing if magic else Missing(f"There are no data files in {self.url}.")
        if self.is_web:  # an index tells only the names
            return [found for path in paths if (found := self._file(path))], False
        return [self._described(path, listed[path]) for path in paths], False

    def _file(self, path: str) -> Object | None:
        """None for a folder."""
        if not self.is_web and path.endswith("/"):
            return None
        with explained(self.name(path)):
            info = self.system.info(self._address(path))
        is_index = info.get("mimetype") == "text/html" and info.get("url", "").endswith("/")
        return None if is_index or info["type"] == "directory" else self._described(path, info)

    def _walk_bucket(self, top: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for key, info in self.system.find(self._address(top), detail=True).items():
            if info["type"] == "file" and not key.endswith("/"):
                yield key.removeprefix(self.url.host), info

    def _walk_index(self, folder: str, depth: int = 0) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """fsspec's own walk passes over a folder that it fails to list, which would give part of a source."""
        address = self.url.origin + quote(folder, _UNESCAPED)
        for link in self.system.ls(address, detail=False):
            name = link.removeprefix(address).removeprefix("./")
            if re.fullmatch(r"[^./?#:][^/?#]*/?", name) and not name.startswith("mailto:"):
                if not name.endswith("/"):
                    yield folder + name, {}
                elif depth < _DEEPEST_INDEX:
                    yield from self._walk_index(folder + name, depth + 1)

    def _address(self, path: str) -> str:
        if not self.is_web:
            return self.url.host + path
        return self.url.origin + quote(path + (f"?{self.url.options}" if self.url.options else ""), _UNESCAPED)

    def _described(self, path: str, info: Mapping[str, Any]) -> Object:
        if not self.is_web:
            modified = info.get("LastModified") or info.get("mtime")
            version = info.get("ETag") or info.get("generation")
            return Object(path, info["size"], version and str(version), modified and modified.timestamp())
        date = parsedate(info.get("Last-Modified"))
        modified = date and timegm(date)
        # A date counts whole seconds, so a file that is new could change again unnoticed.
        is_settled = modified and time.time() - modified > 2
        tag = info.get("ETag")
        version = f"{tag} {info['size']}" if tag else f"{modified} {info['size']}" if is_settled else None
        return Object(path, info["size"], version, modified)


def _wanted(listed: Mapping[str, object], top: str, pattern: re.Pattern[str] | None, suffix: str) -> list[str]:
    """The paths that a folder or glob on disk would give."""
    folders = {str(folder) for path in listed for folder in PurePosixPath(path).parents}

    def is_wanted(path: str) -> bool:
        whole, below = PurePosixPath(path), PurePosixPath(path.removeprefix(top))
        is_exported = EXPORTS_FOLDER in below.parts or (
            whole.name == EXPORT_POINTER and str(whole.with_name(EXPORTS_FOLDER)) in folders
        )
        if is_exported or path in folders:  # some tools mark a folder with an empty object of its name
            return False
        if pattern is None:
            return is_data(below)
        is_match = any(pattern.match(str(part)) for part in (whole, *whole.parents))
        return is_match and is_data(below.with_suffix(".csv") if suffix and below.suffix == suffix else below)

    return sorted(filter(is_wanted, listed))
