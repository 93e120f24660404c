"""Brings the store into line with the sources, reading only the files that are new or have changed."""

import hashlib
import json
import logging
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.formats import blaming
from recommender.sources.mirror import Mirror
from recommender.sources.options import ReadOptions
from recommender.sources.part import Named, Part
from recommender.sources.sources import CHANGED, Stamp, members_taken, split_member, stamp, unchanged
from recommender.sources.tidy import read_file, side_tables
from recommender.wording import visible

_CLOCK_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000  # some file systems count in seconds, or in twos
_WORTH_ANNOUNCING = 50 * 2**20


class Seen(NamedTuple):
    sha256: str
    stamp: Stamp


def signature(options: ReadOptions, dropped: Dropped) -> str:
    """All that a file's rows depend on beside its content, down to the code that reads it."""
    digest = hashlib.sha256(json.dumps([options.model_dump(), dropped.key]).encode())
    for code in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(code.read_bytes())
    return digest.hexdigest()


def hash_files(mirror: Mirror, paths: Iterable[Path]) -> dict[Path, Seen]:
    """A file is read only if its stamp is not the one that it had when it was last hashed."""
    known = mirror.hashes()
    lasting, seen = {}, {}
    for path in paths:
        file = split_member(path)[0]
        with blaming(path), unchanged(file):
            before = stamp(file)
            key = json.dumps([str(file.absolute()), *before])
            tick = _CLOCK_TICK_NS if before.changed_ns % 10**9 else _COARSE_TICK_NS
            is_settled = time.time_ns() - before.changed_ns > tick  # or it could change again and keep its stamp
            seen[path] = Seen(known.get(key) or _sha256(file), before)
        if is_settled:
            lasting[key] = seen[path].sha256
    if lasting.keys() - known.keys():
        mirror.set_hashes({key: known[key] for key in known if key in lasting or _still_holds(key)} | lasting)
    return seen


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _still_holds(key: str) -> bool:
    name, *before = json.loads(key)
    return Path(name).is_file() and list(stamp(Path(name))) == before


def check_unchanged(path: Path, seen: Seen) -> None:
    """What was read must be what was hashed."""
    if stamp(path) != seen.stamp:
        raise RecommenderError(f"{path}: {CHANGED}")


def gather_parts(
    mirror: Mirror, groups: Sequence[list[Path]], seen: dict[Path, Seen], options: ReadOptions, dropped: Dropped
) -> tuple[list[list[Named]], dict[str, list[Part]]]:
    """The parts of each group of files, and by key those that the store lacks. The store forgets all other files."""
    doubtful = set().union(*map(side_tables, groups))
    named_members = [path for path in seen if split_member(path)[1]]
    taken = {path: members_taken(path, named_members) for group in groups for path in group}
    keys = {
        path: json.dumps([seen[path].sha256, split_member(path)[1], path in doubtful, taken[path]]) for path in taken
    }
    stored = mirror.keep_only(set(keys.values()))
    fresh: dict[str, list[Part]] = {}
    for path, key in keys.items():
        if key not in stored and key not in fresh:
            if seen[path].stamp.size > _WORTH_ANNOUNCING:
                logging.getLogger("recommender").info("Reading %s", visible(str(path)))
            parts = read_file(path, options, may_be_other=path in doubtful, without=taken[path])
            check_unchanged(path, seen[path])
            fresh[key] = [part.without(dropped) for part in parts] if dropped else parts
    everything = stored | fresh
    return [[(str(path), part) for path in group for part in everything[keys[path]]] for group in groups], fresh
