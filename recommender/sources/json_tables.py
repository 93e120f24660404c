"""JSON Lines, and JSON documents that hold one table. A document is read as the lines that its records would be."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.engine import computed
from recommender.sources.grid import SAMPLE_ROWS, Chunk, Grid, is_absent, sample_size
from recommender.sources.limits import check_cells, check_in_memory
from recommender.sources.names import SURE, meaning
from recommender.sources.text import Text, lines_of

Key = tuple[str, ...]  # the way to a field through nested objects
_START = re.compile(rb"""\A(?:\s|\xef\xbb\xbf|(?:#|//|```).*\n)*+(?=\{\s*["'}]|\[\s*[{\]])""")
_decode, _encode = json.JSONDecoder(strict=False).decode, json.JSONEncoder(ensure_ascii=False).encode


def json_grid(text: Text) -> Grid | None:
    """None if the text is not JSON."""
    if not (start := _START.match(opening := next(text.decoded(), b""))):
        return None
    lines = opening[start.end() :].split(b"\n", 5)[:5]
    objects = [fields for line in lines if (fields := _object(line)) is not None]
    is_flat = all(len(key) == 1 and not isinstance(one, list) for fields in objects for key, one in fields.items())
    if lines[0].startswith(b"{") and lines[0].strip() != b"{" and (len(objects) > 1 or (objects and is_flat)):
        head = text.head.split(b"\n", 10 * SAMPLE_ROWS)[:-1]
        return _grid("JSON Lines", filter(None, map(_object, head)), text.blocks)
    document = bytearray()
    for block in text.decoded():
        document += block
        check_in_memory(len(document))
    try:
        records = _records(_decode(document[start.end() :].decode().rstrip().removesuffix("```")))
    except (ValueError, RecursionError) as error:
        raise RecommenderError(f"it starts like JSON but is not valid ({error}).") from None
    grid = _grid("JSON", map(_flattened, records), partial(_as_lines, records))
    check_cells(len(records), grid.width)
    return grid


def _as_lines(records: list[dict[str, Any]]) -> Iterator[bytes]:
    for first in range(0, len(records), 10_000):
        yield "".join(f"{_encode(record)}\n" for record in records[first : first + 10_000]).encode(errors="replace")


def _object(line: bytes) -> dict[Key, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := _decode(line.decode()), dict):
            return _flattened(value)
    return None


def _flattened(value: dict[str, Any], way: Key = ()) -> dict[Key, Any]:
    fields: dict[Key, Any] = {}
    for key, inner in value.items():
        name = key.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
        fields |= _flattened(inner, (*way, name)) if isinstance(inner, dict) else {(*way, name): inner}
    return fields


def _grid(form: str, records: Iterable[dict[Key, Any]], blocks: Callable[[], Iterator[bytes]]) -> Grid:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    pointers = ["".join("/" + part.replace("~", "~0").replace("/", "~1") for part in key) for key in keys]

    def chunks(wanted: Sequence[int], most: int | None = None) -> Iterator[Chunk]:
        line = 1
        for lines in (lines_of(block)[:most] for block in blocks()):
            fields = computed("read_json_lines", lines, pointers=[pointers[position] for position in wanted])
            columns = [pc.list_element(fields, place) for place in range(len(wanted))]
            is_foreign = np.all(list(map(is_absent, columns)), axis=0) & (len(columns) > 1)
            faults = {"not a JSON object": is_absent(fields), "none of the fields that other lines have": is_foreign}
            yield Chunk(columns, line + np.arange(len(lines)), lines.take, faults)
            line += len(lines)

    first = islice(chunks(range(len(keys)), sample_size(len(keys))), bool(keys))
    samples = [one.filter(~head.is_malformed()).fill_null("").to_pylist() for head in first for one in head.columns]
    header = [".".join(part for part in key if not part.startswith("$")) for key in keys]  # MongoDB's "$oid"
    return Grid(form, header, samples, chunks)


def _records(document: Any) -> list[dict[str, Any]]:
    """A list of records, alone or inside an object; or an object of columns; or {user: {item: rating}}."""
    if isinstance(document, dict):
        values = list(document.values())
        tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(tables) == 1:
            document = tables[0]
        elif {"columns", "data"} <= document.keys():
            document = [dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]]
        elif values and all(isinstance(value, list) for value in values) and not tables:
            document = [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        elif all(isinstance(value, dict) for value in values):
            document = _nested_records(document)
    if not isinstance(document, list) or not all(isinstance(record, dict) for record in document):
        raise RecommenderError("this JSON holds no list of records. Save one object for each rating or event.")
    return document


def _nested_records(document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    if _are_fields(document):  # pandas writes {column: {row: value}}
        rows = dict.fromkeys(chain.from_iterable(document.values()))
        return [{name: column.get(row) for name, column in document.items()} for row in rows]
    if _are_fields(next(iter(document.values()), {})):  # {id: record}
        return [{"id": key, **record} for key, record in document.items()]
    return [{"user": user, "item": item, "rating": own[item]} for user, own in document.items() for item in own]


def _are_fields(names: Iterable[str]) -> bool:
    """Whether an object's keys are the names of columns, and not ids, one of which may happen to look like one."""
    first = list(islice(names, 100))
    known = [one for one in map(meaning, first) if one.kind in ("user", "item", "rating", "time")]
    ids = [one for one in known if one.kind in ("user", "item")]
    has_ids = any(one.rank < 2 for one in ids) or len({one.kind for one in ids}) == 2
    return has_ids or (len(known) > 1 and min(one.rank for one in known) < SURE) or "title" in first or "name" in first
