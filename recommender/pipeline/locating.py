"""A run's sources as local files. They are fetched once, for the check for changes and for ingest."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from recommender.pipeline.config import RunSettings
from recommender.pipeline.forgetting import forgotten_users
from recommender.sources.exclusions import read_exclusions
from recommender.sources.remote.fetching import Fetched, fetch
from recommender.sources.remote.scratch import cleared_afterwards
from recommender.sources.remote.urls import is_remote
from recommender.warehouse.layout import Warehouse


class LocalFiles:
    def __init__(self, settings: RunSettings, warehouse: Warehouse, scratch: Path) -> None:
        self._settings, self._warehouse, self._scratch = settings, warehouse, scratch
        self._fetched: Fetched | None = None
        self._clearing = ExitStack()

    @contextmanager
    def reading(self) -> Iterator[tuple[RunSettings, Fetched]]:
        """The settings with local paths in them, and the way back from those paths to the URLs."""
        requests = self._settings.requests()
        fetched = self._fetched = self._fetched or self._fetch()
        paths = {
            name: fetched.locals(given) if isinstance(given, list) else fetched.local(given)
            for name, given in requests._asdict().items()
        }
        with fetched.naming():
            yield self._settings.model_copy(update=paths), fetched

    def close(self) -> None:
        """Delete whatever may not be kept."""
        self._fetched = None
        self._clearing.close()

    def _fetch(self) -> Fetched:
        requests, root = self._settings.requests(), self._warehouse.root
        if not any(is_remote(request.argument) for request in requests.all):
            return fetch([], self._scratch, root)
        self._clearing.enter_context(cleared_afterwards(self._scratch))
        exclusions = fetch(requests.exclude, self._scratch / "exclusions")
        with exclusions.naming():
            dropped = read_exclusions(exclusions.locals(requests.exclude), self._settings.reading).users
        # A copy holds every user, those of whom the warehouse must keep no trace among them.
        may_keep = not (len(dropped) or forgotten_users(self._warehouse))
        return exclusions | fetch(requests.but_exclusions, self._scratch / "sources", root, may_keep)
