"""Pairs each database that a user named with its query."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.remote.urls import DATABASES, STANDARD_INPUT, Url, as_typed, is_url

QUERIES = ("query", "items_query", "users_query")
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)


class Request(NamedTuple):
    argument: Any  # a URL or "-"; or else a path, a DataFrame or None, which need no fetching
    query: str | None = None
    is_listing: bool = False  # of items or users

    @property
    def is_unordered(self) -> bool:
        """A database gives rows in any order unless it is asked for one."""
        return bool(self.query and not _ORDER_BY.search(self.query))


class Requests(NamedTuple):
    sources: list[Request]
    items: Request
    users: Request
    test: Request
    exclude: list[Request]

    @property
    def but_exclusions(self) -> list[Request]:
        return [*self.sources, self.items, self.users, self.test]

    @property
    def all(self) -> list[Request]:
        return [*self.but_exclusions, *self.exclude]


def requests_for(
    sources: Iterable[Any],
    *,
    items: Any = None,
    users: Any = None,
    test: Any = None,
    exclude: Iterable[Any] = (),
    query: str | None = None,
    items_query: str | None = None,
    users_query: str | None = None,
) -> Requests:
    """Refuses a database with no query, and a query with no database. It contacts nothing."""
    sources, exclude = list(sources), list(exclude)
    databases = list(filter(_is_database, sources))
    if query is not None and not databases:
        raise RecommenderError("--query needs a database as a source, such as postgresql://HOST/NAME.")
    if any(map(_is_database, [test, *exclude])):
        raise RecommenderError("--test and --exclude take files, which may be in a bucket, but not a database.")
    if sum(isinstance(one, str) and one == STANDARD_INPUT for one in (*sources, items, users, test, *exclude)) > 1:
        raise RecommenderError("Standard input (-) can be read only once.")

    def attributes(argument: Any, query: str | None, role: str) -> Request:
        if query is not None and argument is None and len(databases) == 1:
            argument = databases[0]
        if query is not None and not _is_database(argument):
            raise RecommenderError(f"--{role}-query needs a database: name it with --{role} URL.")
        return _request(argument, query, f"--{role}-query", role)

    return Requests(
        [_request(source, query, "--query", "ratings") for source in sources],
        attributes(items, items_query, "items"),
        attributes(users, users_query, "users"),
        _plain(test),
        list(map(_plain, exclude)),
    )


def _request(argument: Any, query: str | None, option: str, table: str) -> Request:
    if not _is_database(argument):
        return _plain(argument)
    if not (query and query.strip()):
        raise RecommenderError(
            f"{Url.parse(argument)} is a database. Say what to read from it, as in {option} 'select * from {table}'."
        )
    return Request(as_typed(argument), query, is_listing=table != "ratings")


def _plain(argument: Any) -> Request:
    return Request(as_typed(argument))  # two web addresses may differ only in what is withheld


def _is_database(argument: object) -> bool:
    return is_url(argument) and Url.parse(argument).scheme in DATABASES
