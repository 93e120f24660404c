"""Writes the published tables as Parquet, in the form that `schema` declares."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recommender.warehouse.schema import RUN_TABLES, TABLES, SqlType, Table

ARROW_TYPES: dict[SqlType, pa.DataType] = {
    "VARCHAR": pa.string(),
    "BOOLEAN": pa.bool_(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
    "FLOAT[]": pa.list_(pa.float32()),
}
# A look-up by id reads one whole row group, so groups are small; smaller still where each row holds a vector.
GROUP_ROWS = 131_072
VECTOR_GROUP_ROWS = 4_096
_CODED = pa.dictionary(pa.int32(), pa.string())

Rows: TypeAlias = pa.Table | pa.RecordBatchReader | Iterable[pa.Table]


def table_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.parquet"


def arrow_schema(name: str) -> pa.Schema:
    """The declared columns of a table. Attributes, where it has any, follow these."""
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in TABLES[name].columns])


def write_table(folder: Path, name: str, rows: Rows, coded: Sequence[str] = ()) -> None:
    """Write folder/NAME.parquet, a row group at a time. Look-ups are quick where `rows` come sorted by their id.

    The columns must be the declared ones, in any order and any type that casts. `recommendations` gets its
    titles from the folder's `items`, so write that first. The `coded` columns come dictionary-encoded, which
    halves the cost of writing them. The file is the same to a reader.
    """
    table, schema = TABLES[name], arrow_schema(name)
    if table.attribute_comment and isinstance(rows, pa.Table):
        schema = pa.schema([*schema, *(field for field in rows.schema if field.name not in schema.names)])
    schema = pa.schema([field.with_type(_CODED) if field.name in coded else field for field in schema])
    parts: Iterable[pa.Table] = [rows] if isinstance(rows, pa.Table) else (pa.table(part) for part in rows)
    if name == "recommendations":
        parts = _titled(parts, pq.ParquetFile(table_path(folder, "items")).read(["item_id", "title"]))
    size = VECTOR_GROUP_ROWS if "factors" in arrow_schema(name).names else GROUP_ROWS
    with pq.ParquetWriter(table_path(folder, name), schema, store_schema=not coded, **_encoding(table)) as writer:
        for group in _groups((_conformed(part, name, schema) for part in parts if len(part)), size):
            writer.write_table(group)


def write_missing_tables(run_folder: Path) -> None:
    """Give the run an empty file for each table that nothing filled."""
    for name in RUN_TABLES:
        if not table_path(run_folder, name).exists():
            pq.write_table(arrow_schema(name).empty_table(), table_path(run_folder, name))


def _encoding(table: Table) -> dict[str, list[str]]:
    """Dictionaries and statistics only where they pay: both are most of the cost of writing a column."""
    repetitive = [column.name for column in table.columns if column.type in ("VARCHAR", "INTEGER")]
    keys = table.columns[: 2 if table.columns[0].name == "model" else 1]
    return {"use_dictionary": [*repetitive, "rating"], "write_statistics": [column.name for column in keys]}


def _titled(parts: Iterable[pa.Table], items: pa.Table) -> Iterator[pa.Table]:
    for part in parts:
        positions = pc.index_in(part["item_id"].cast(pa.string()), value_set=items["item_id"])
        yield part.append_column("title", items["title"].take(positions))


def _conformed(part: pa.Table, name: str, schema: pa.Schema) -> pa.Table:
    if differing := set(part.column_names) ^ set(schema.names):
        raise ValueError(f"The rows for {name} and its schema differ in the columns {sorted(differing)}.")
    return part.select(schema.names).cast(schema)


def _groups(parts: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows, in tables of `size` rows and a last, shorter one."""
    waiting = None
    for part in parts:
        waiting = part if not waiting else pa.concat_tables([waiting, part])
        while len(waiting) >= size:
            yield waiting.slice(0, size)
            waiting = waiting.slice(size)
    if waiting:
        yield waiting
