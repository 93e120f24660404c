"""What every kind of destination does."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from recommender.errors import RecommenderError

# In a database, the name of a constraint on each of our tables. Unlike a list of names, it goes when the table does.
MARK = "made_by_recommender"
RUN_TABLE = "recommender_export"  # one row, which says what run the other tables hold
_BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Shipment:
    run_id: str
    files: dict[str, Path]  # by table
    erasing: bool  # someone was forgotten, so nothing of an earlier export may stay

    def tables(self) -> Iterator[tuple[str, pa.Schema, Iterator[pa.RecordBatch]]]:
        """Each table's name, columns and rows, for a database."""
        for name, path in self.files.items():
            file = pq.ParquetFile(path)
            yield name, file.schema_arrow, file.iter_batches(_BATCH_ROWS)
        run = pa.record_batch({"run_id": [self.run_id]})
        yield RUN_TABLE, run.schema, iter([run])


class Destination(Protocol):
    def our_tables(self, wanted: list[str]) -> list[str]:
        """The tables there that an export made. Refuses if one of `wanted` would replace anything else."""

    def replace(self, shipment: Shipment) -> None:
        """All the tables in one step, or none."""


def not_ours(destination: object, what: str) -> RecommenderError:
    return RecommenderError(
        f"{destination} already has {what} that no export made, and it is left alone. Rename it, or export elsewhere."
    )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def lookup_column(schema: pa.Schema) -> str | None:
    """The id that readers find rows by."""
    return next((name for name in schema.names[:2] if name in ("user_id", "item_id")), None)
