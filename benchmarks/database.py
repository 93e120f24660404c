"""Ingest from PostgreSQL against the same rows as CSV: python -m benchmarks.database URL [ROWS]

It makes the table recommender_benchmark in that database, and drops it afterwards.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow.csv

from benchmarks.timing import run_command
from recommender.sources.remote.postgresql import connected, query_rows
from recommender.sources.remote.urls import Url

QUERY = "table recommender_benchmark"
ROWS = """
select (random() * 70000)::integer as user_id, (random() ^ 2 * 10000)::integer as item_id,
    (1 + (random() * 8)::integer / 2.0)::numeric(2, 1) as rating,
    to_timestamp(1600000000 + (random() * 1e8)::integer) as rated_at
from generate_series(1, {})
"""
INGEST = """
import sys, time
from recommender.pipeline import config, ingesting, run
from recommender.warehouse.layout import Warehouse

settings = config.load_settings(None, {"sources": sys.argv[2], "query": (sys.argv[3:] or [None])[0]})
with run.start_run(Warehouse(sys.argv[1]), settings) as started:
    before = time.perf_counter()
    ingesting.ingest(started)
    print(time.perf_counter() - before)
"""


def main(address: str, n_rows: str = "10000000") -> None:
    url = Url.parse(address)
    _execute(url, f"create table recommender_benchmark as {ROWS.format(int(n_rows))}")
    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "ratings.csv")
            with query_rows(url, QUERY) as (schema, batches), pyarrow.csv.CSVWriter(file, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
            for name, source in {"CSV": [str(file)], "PostgreSQL": [address, QUERY]}.items():
                tries = [run_command(sys.executable, "-c", INGEST, f"{folder}/{name}{n}", *source) for n in range(3)]
                best = min(tries, key=lambda finished: float(finished.output))
                print(f"{name}: {float(best.output):.1f} s, {best.peak_mb:,.0f} MB")
    finally:
        _execute(url, "drop table recommender_benchmark")


def _execute(url: Url, statement: str) -> None:
    with connected(url) as cursor:
        cursor.execute(statement)
        cursor.connection.commit()


if __name__ == "__main__":
    main(*sys.argv[1:])
