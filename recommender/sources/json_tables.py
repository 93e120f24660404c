"""JSON Lines, and JSON documents that hold one table."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.delimited import Lines
from recommender.sources.engine import query
from recommender.sources.frames import cell_text
from recommender.sources.grid import SAMPLE_ROWS, Chunk, Grid, flags, grid_of_columns
from recommender.sources.headers import is_sure, named_columns, words
from recommender.sources.limits import MB, check_cells, check_columns, check_in_memory
from recommender.sources.text import whole_lines

Key = tuple[str, ...]  # the way to a field through nested objects
_PREAMBLE = rb"\A(?:\s|(?:#|//|```).*\n)*+"
_START = re.compile(_PREAMBLE + rb"""(\{\s*["'}]|\[\s*[{\]])""")
_NOT_JSON = "not a JSON object"
_decode = json.JSONDecoder(strict=False).decode


def is_json(first: bytes) -> bool:
    return _START.match(first) is not None


def json_grid(blocks: Iterator[bytes]) -> Grid:
    first = next(blocks)
    opening = re.sub(_PREAMBLE, b"", first[:MB]).split(b"\n", 5)
    objects = [fields for line in opening[:5] if (fields := _object(line)) is not None]
    is_lines = opening[0].startswith(b"{") and objects and opening[0].strip() != b"{"
    is_one_record = len(objects) == 1 and len(named_columns([" ".join(key) for key in objects[0]])) > 1
    if is_lines and (
        len(objects) > 1
        or (
            is_one_record
            and all(len(key) == 1 for key in objects[0])
            and not all(isinstance(value, list) for value in objects[0].values())
        )
    ):
        return _lines_grid(whole_lines(chain([first], blocks)))
    document = bytearray()
    for block in chain([first], blocks):
        document += block
        check_in_memory(len(document))
    try:
        return _document_grid(_decode(document.decode()))
    except (ValueError, RecursionError) as error:
        raise RecommenderError(f"it starts like JSON but is not valid ({error}).") from None


def _object(line: bytes) -> dict[Key, Any] | None:
    try:
        value = _decode(line.decode())
        return _flattened(value) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None


def _flattened(value: dict[str, Any], way: Key = ()) -> dict[Key, Any]:
    fields: dict[Key, Any] = {}
    for key, inner in value.items():
        fields |= _flattened(inner, (*way, key)) if isinstance(inner, dict) else {(*way, key): inner}
    return fields


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else cell_text(value)


def _header(keys: Iterable[Key]) -> list[str]:
    return [_text(".".join(part for part in key if not part.startswith("$"))) for key in keys]  # MongoDB's "$oid"


def _lines_grid(blocks: Iterator[bytes]) -> Grid:
    first = next(blocks)
    head = [fields for line in first.split(b"\n", 10 * SAMPLE_ROWS)[:-1] if (fields := _object(line))]
    keys = list(dict.fromkeys(chain.from_iterable(head)))
    check_columns(len(keys))
    floats = {key for fields in head for key, value in fields.items() if isinstance(value, float)}

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        line = 1
        for block in chain([first], blocks):
            lines = Lines(block, len(block), line)
            yield _lines_chunk(lines, {position: keys[position] for position in wanted}, floats)
            line += len(lines)

    sample = [[_text(fields.get(key)) for key in keys] for fields in head[:SAMPLE_ROWS]]
    return Grid("JSON Lines", _header(keys), sample, chunks)


def _lines_chunk(lines: Lines, keys: dict[int, Key], floats: set[Key]) -> Chunk:
    numbers = np.arange(len(lines)) + lines.first_line
    pointers = ["".join("/" + part.replace("~", "~0").replace("/", "~1") for part in key) for key in keys.values()]
    text = pa.Table.from_batches(pa.table({"line": lines.text(numbers)}).to_batches(max_chunksize=2**14))
    fields = query("read_json_lines", {"pointers": pointers}, lines=text)["fields"].combine_chunks()
    columns = {}
    for place, (position, key) in enumerate(keys.items()):
        column = pc.list_element(fields, place)
        if key in floats:  # pandas writes the id 7 as 7.0 in a column that has a gap
            column = pc.if_else(
                pc.ends_with(column, ".0"), pc.binary_slice(column.cast(pa.binary()), 0, -2).cast(pa.string()), column
            )
        columns[position] = column
    is_foreign = np.all([flags(column.is_null()) for column in columns.values()], axis=0)
    faults = {_NOT_JSON: flags(fields.is_null()), "none of the fields that the other lines have": is_foreign}
    return Chunk(columns, numbers, lambda rows: lines.text(numbers[rows]), faults)


def _document_grid(document: Any) -> Grid:
    """A list of records, alone or inside an object; or an object of columns; or {user: {item: rating}}."""
    if isinstance(document, dict):
        values = list(document.values())
        tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(tables) == 1:
            document = tables[0]
        elif {"columns", "data"} <= document.keys():
            document = [dict(zip(map(_text, document["columns"]), row, strict=False)) for row in document["data"]]
        elif values and all(isinstance(value, list) for value in values) and not tables:
            document = [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        elif all(isinstance(value, dict) for value in values):
            document = _nested_records(document)
    if not isinstance(document, list) or not all(isinstance(record, dict) for record in document):
        raise RecommenderError("this JSON holds no list of records. Save one object for each rating.")
    records = [_flattened(record) for record in document]
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_cells(len(records), len(keys))
    columns = [pa.array([_text(record.get(key)) for record in records], pa.string()) for key in keys]
    return grid_of_columns("JSON", _header(keys), columns)


def _nested_records(document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    if _are_fields(document):  # pandas writes {column: {row: value}}
        rows = dict.fromkeys(chain.from_iterable(document.values()))
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    if _are_fields(next(iter(document.values()), {})):  # {id: record}
        return [{"id": key, **record} for key, record in document.items()]
    return [
        {"user": user, "item": item, "rating": rating}
        for user, ratings in document.items()
        for item, rating in ratings.items()
    ]


def _are_fields(names: Iterable[str]) -> bool:
    """Whether an object's keys are the names of columns, and not ids, one of which may happen to look like one."""
    first = list(islice(names, 100))
    roles = named_columns(first)
    has_id_column = any(is_sure(name) and words(name)[-1] == "id" for name in first)
    is_long = {"user", "item"} <= roles.keys() or (len(roles) > 1 and any(map(is_sure, first)))
    return is_long or has_id_column or not {"title", "name"}.isdisjoint(first)
