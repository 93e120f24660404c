"""The reading of all the sources as settings, which would give it again with nothing left to infer."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from recommender.sources.gathering import Piece
from recommender.sources.options import ReadOptions
from recommender.sources.sources import printable
from recommender.sources.times import spelling


def pinned(pieces: Sequence[Piece], options: ReadOptions) -> dict[str, Any]:
    """What all the tables share and, under `files`, what is only some one's."""
    tables = {printable(piece.name): _options(piece, options) for piece in pieces if piece.reading.layout}
    first, *others = tables.values()
    shared = {name: value for name, value in first.items() if all(other.get(name) == value for other in others)}
    if options.encoding is None:
        shared.pop("encoding", None)  # there it would hold for the items too, which may be in another
    names = [PurePath(path).name for path in tables]
    files = {
        name if names.count(name) == 1 else path: own
        for name, (path, table) in zip(names, tables.items(), strict=True)
        if (own := {key: value for key, value in table.items() if key not in shared})
    }
    return shared | ({"files": files} if files else {})


def _options(piece: Piece, options: ReadOptions) -> dict[str, Any]:
    timing, encoding = piece.reading.timing, piece.part.findings.encoding
    found = piece.reading.pinned | {
        "time_format": timing.order and timing.example and spelling(timing.example, timing.order),
        "time_unit": timing.unit,
        "encoding": None if (encoding or "").startswith("utf") else encoding,  # those are never mistaken
    }
    given = options.for_table(piece.name).model_dump(mode="json", exclude_defaults=True, exclude={"files"})
    if "ignore_col" in found:  # which holds those that were given
        given.pop("ignore_col", None)
    return {name: value for name, value in found.items() if value not in (None, "")} | given


def as_toml(settings: dict[str, Any], section: str = "reading") -> str:
    lines = [f"[{section}]", *(f"{name} = {_toml(value)}" for name, value in settings.items() if name != "files")]
    files = (f"\n{as_toml(own, f'{section}.files.{_toml(name)}')}" for name, own in settings.get("files", {}).items())
    return "\n".join([*lines, *files])


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too. What a terminal might obey is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
