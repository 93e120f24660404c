"""Keeps the secrets that were typed in URLs out of the settings, which are stored, shown and sent to Prefect."""

import json
import os
from itertools import count

from recommender.sources.remote.urls import WEB, Url, is_url

_VARIABLE = "RECOMMENDER_URL_SECRETS"


class Secrets:
    """URLs as they were typed, by their names without the secret."""

    def __init__(self) -> None:
        self._typed: dict[str, str] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secrets) and self._typed == other._typed

    def withhold(self, value: object) -> object:
        """A setting's value with no secret in it. Web addresses that differ only in theirs get #2, #3 and so on."""
        if isinstance(value, list | tuple):
            return [self.withhold(one) for one in value]
        if not is_url(value):
            return value
        url = Url.parse(value)
        if not (url.login or url.options):
            return value if url.scheme in WEB else str(url)
        if str(url) == value:
            return value
        names = (f"{url}#{number}" if number > 1 and url.scheme in WEB else str(url) for number in count(1))
        return next(name for name in names if self._typed.setdefault(name, value) == value or url.scheme not in WEB)

    def restore(self, name: str) -> str:
        """What was typed for `name`, here or in the command that started this process."""
        return str(self._typed.get(name) or json.loads(os.environ.get(_VARIABLE, "{}")).get(name, name))

    def pass_to_children(self) -> None:
        """Through the environment, which Prefect hands to the runs that it starts and does not store."""
        if self._typed:
            os.environ[_VARIABLE] = json.dumps(self._typed)
