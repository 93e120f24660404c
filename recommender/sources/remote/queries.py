"""A query's result as a Parquet file."""

import hashlib
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recommender.errors import RecommenderError
from recommender.sources.frames import as_text
from recommender.sources.remote import postgresql, sqlite
from recommender.sources.remote.urls import Url

_CLOSING_SEMICOLON = re.compile(r";[;\s]*(--[^\n']*\s*)*\Z")


def save_query(url: Url, query: str, file: Path) -> str:
    """Write the rows, a batch at a time, and give a hash of them that does not depend on their order."""
    query_rows = sqlite.query_rows if url.scheme == "sqlite" else postgresql.query_rows
    total = n_rows = 0
    with query_rows(url, _CLOSING_SEMICOLON.sub("", query)) as (schema, batches):
        if repeated := [name for name in schema.names if schema.names.count(name) > 1]:
            raise RecommenderError(f"{url}: the query gives two columns named {repeated[0]!r}. Rename one with `as`.")
        with (
            pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer,
            duckdb.connect(config={"threads": 1}) as hasher,
            ThreadPoolExecutor(1) as background,
        ):

            def save(batch: pa.RecordBatch) -> None:
                nonlocal total, n_rows
                writer.write_batch(batch)
                total += hasher.from_arrow(batch).aggregate("sum(hash(hash(*columns(*))))").fetchall()[0][0]
                n_rows += len(batch)

            saving: Future[None] = background.submit(lambda: None)
            for batch in filter(len, batches):  # the next one arrives while the last is saved
                saving.result()
                saving = background.submit(save, batch)
            saving.result()
    if not n_rows:
        raise RecommenderError(f"{url}: the query gives no rows.")
    return hashlib.sha256(f"{schema} {n_rows} {total}".encode()).hexdigest()


def sort_rows(file: Path) -> None:
    """By every column as text, with nulls first, so that which row of a repeated id is the last never changes."""
    rows = pq.read_table(file)
    keys = pa.table([as_text(column.combine_chunks()).fill_null("") for column in rows.columns], rows.column_names)
    pq.write_table(
        rows.take(pc.sort_indices(keys, [(position, "ascending") for position in range(keys.num_columns)])), file
    )
