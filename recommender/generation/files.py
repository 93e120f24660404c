"""Write generated ratings and their catalogue, each file whole or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from recommender.errors import RecommenderError
from recommender.generation.generated import Generated
from recommender.generation.sizes import complete_sizes
from recommender.generation.tastes import planted

Layout = Literal["long", "users-in-rows", "items-in-rows"]

MAX_WIDE_COLUMNS = 10_000
MAX_WIDE_CELLS = 20_000_000
_DELIMITERS = {".csv": ",", ".csv.gz": ",", ".tsv": "\t", ".tsv.gz": "\t", ".parquet": None}


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Refuse a name of unknown format, or one that is taken."""
    if path.is_dir():
        raise RecommenderError(f"{path} is a folder. Name a file, such as {path / 'ratings.csv'}.")
    _delimiter(path)
    if os.path.lexists(path) and not overwrite:
        raise RecommenderError(f"{path} already exists. Choose another name, or replace it with --force.")


def check_layout(generated: Generated, layout: Layout) -> None:
    """Refuse a wide table of events, or one too large to be of use."""
    if layout != "long" and generated.noun == "event":
        raise RecommenderError("A wide table has one cell for each pair, so it cannot hold events. Use --layout long.")
    users, items = len(generated.user_ids), len(generated.item_attributes)
    height, width = (users, items) if layout == "users-in-rows" else (items, users)
    if layout != "long" and (width > MAX_WIDE_COLUMNS or height * width > MAX_WIDE_CELLS):
        raise RecommenderError(
            f"A wide table holds up to {MAX_WIDE_COLUMNS:,} columns and {MAX_WIDE_CELLS:,} cells; "
            f"this one would be {height:,} rows by {width:,} columns. Use --layout long."
        )


def write_ratings(
    generated: Generated, path: Path, layout: Layout = "long", progress: Callable[[float], None] | None = None
) -> None:
    """Write the rows in the format that the name ends with; a long file is written a batch at a time."""
    check_layout(generated, layout)
    if layout == "long":
        _write(_long(generated, _delimiter(path) is not None, progress), path)
    else:
        _write([_wide(generated, layout == "users-in-rows")], path)


def write_catalogue(generated: Generated, path: Path) -> None:
    """Write the items' titles and genres, for `--items`."""
    table = generated.item_attributes
    if "genres" in table.column_names and _delimiter(path) is not None:
        table = table.drop_columns("genres").append_column("genres", pc.binary_join(table["genres"], "|"))
    _write([table], path)


def write_demo(folder: Path, seed: int = 0) -> tuple[Path, Path]:
    """Write the demo's ratings and catalogue into `folder`, and return their paths."""
    generated = planted(*complete_sizes(), seed)
    ratings, items = folder / "ratings.csv", folder / "items.csv"
    write_ratings(generated, ratings)
    write_catalogue(generated, items)
    return ratings, items


def _delimiter(path: Path) -> str | None:
    for ending, delimiter in _DELIMITERS.items():
        if path.name.lower().endswith(ending):
            return delimiter
    raise RecommenderError(f"Cannot tell which format {path} should have. End its name with {', '.join(_DELIMITERS)}.")


def _long(generated: Generated, as_text: bool, progress: Callable[[float], None] | None) -> Iterator[pa.Table]:
    written = 0
    for batch in generated.batches():
        names = batch.schema.names
        columns = {name: batch[name].dictionary_decode() for name in ("user_id", "item_id", "event") if name in names}
        if "rating" in names:
            columns["rating"] = batch["rating"].cast(pa.int32())
        for name in {"rated_at", "occurred_at"}.intersection(names):
            seconds = batch[name].cast(pa.timestamp("s", "UTC"))
            columns["timestamp"] = seconds.cast(pa.int64()) if as_text else seconds
        yield pa.table(columns)
        written += len(batch)
        if progress:
            progress(written / generated.n_ratings)


def _wide(generated: Generated, users_in_rows: bool) -> pa.Table:
    ids = {"user_id": generated.user_ids, "item_id": generated.item_attributes["item_id"]}
    down, across = ("user_id", "item_id") if users_in_rows else ("item_id", "user_id")
    cells = np.full((len(ids[across]), len(ids[down])), np.nan)
    for batch in generated.batches():
        cells[batch[across].indices.to_numpy(), batch[down].indices.to_numpy()] = batch["rating"].to_numpy()
    columns = [pa.array(column, from_pandas=True).cast(pa.int32()) for column in cells]
    return pa.table([ids[down], *columns], names=[down, *ids[across].to_pylist()])


def _write(tables: Iterable[pa.Table], path: Path) -> None:
    delimiter = _delimiter(path)
    rest = iter(tables)
    first = next(rest)
    # Hidden until complete, so that a run watching the folder never reads half a file.
    partial = path.with_name(f".{os.getpid()}.{path.name.lower()}")
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        with pa.output_stream(partial) as stream, _writer(stream, first.schema, delimiter) as writer:
            for table in chain([first], rest):
                writer.write_table(table)
        partial.replace(path)
    except OSError as error:
        raise RecommenderError(f"Cannot write {path}: {os.strerror(error.errno) if error.errno else error}.") from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def _writer(stream: pa.NativeFile, schema: pa.Schema, delimiter: str | None) -> csv.CSVWriter | parquet.ParquetWriter:
    if delimiter is None:
        return parquet.ParquetWriter(stream, schema)
    options = csv.WriteOptions(delimiter=delimiter, quoting_style="none", quoting_header="none")
    return csv.CSVWriter(stream, schema, write_options=options)
