"""Temporary files, for libraries that read only from a path."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def on_disk(pieces: Iterable[bytes | memoryview]) -> Iterator[Path]:
    """A file of these bytes in a private folder, under a fixed name: no name from an archive ever becomes a path."""
    with TemporaryDirectory(prefix="recommender-") as folder:
        path = Path(folder, "content")
        with path.open("wb") as file:
            file.writelines(pieces)
        yield path
