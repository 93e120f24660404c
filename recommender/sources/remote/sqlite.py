"""SQLite, through the standard library."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.remote.drivers import failure
from recommender.sources.remote.urls import Url

_BATCH_ROWS = 65_536
_SECONDS_TO_WAIT_FOR_A_LOCK = 60


@contextmanager
def connected(url: Url, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    address = f"{url.file.absolute().as_uri()}?mode={'rwc' if writing else 'ro'}"
    try:
        with closing(sqlite3.connect(address, _SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None, uri=True)) as opened:
            yield opened
    except sqlite3.Error as error:
        raise RecommenderError(failure(url, error)) from None


@contextmanager
def query_rows(url: Url, query: str) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """Every column as text: in SQLite each value has its own type, so none can be told from the first rows."""
    if not url.file.is_file():
        raise RecommenderError(f"There is no SQLite database {url.file}.")
    with connected(url) as connection:
        names = [column[0] for column in connection.execute(f"select * from (\n{query}\n) limit 0").description]
        aliases = [f"c{position}" for position in range(len(names))]
        selected = ", ".join(f"iif(typeof({c}) = 'blob', lower(hex({c})), cast({c} as text))" for c in aliases)
        cursor = connection.execute(
            f"with query_result ({', '.join(aliases)}) as (\n{query}\n) select {selected} from query_result"
        )
        schema = pa.schema([(name, pa.string()) for name in names])
        chunks = iter(lambda: cursor.fetchmany(_BATCH_ROWS), [])
        yield schema, (pa.record_batch(list(zip(*rows, strict=True)), schema=schema) for rows in chunks)
