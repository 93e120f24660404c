"""Ingest: brings the store into line with the sources, reading only the files that are new or have changed."""

import hashlib
import json
import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recommender import readers
from recommender.errors import RecommenderError
from recommender.frames import TIME
from recommender.headers import Role
from recommender.ratings import Ratings
from recommender.readers.attributes import Attributes, read_attributes
from recommender.readers.collection import Collection
from recommender.readers.formats import blaming
from recommender.readers.options import ReadOptions
from recommender.readers.part import Facts, Named, Part, with_path
from recommender.readers.sources import (
    CHANGED,
    Stamp,
    input_files,
    members_taken,
    named_file,
    printable,
    split_member,
    stamp,
    unchanged,
)
from recommender.readers.tidy import read_file, side_tables
from recommender.warehouse.mirror import Mirror, open_mirror
from recommender.wording import counted, visible

PathName = str | Path
Hashed = dict[Path, tuple[str, Stamp]]
_CLOCK_TICK_NS = 50_000_000  # a file changed this recently could change again and keep its stamp


@dataclass
class Ingested:
    ratings: Ratings
    test: Ratings | None
    sources: pa.Table  # path, sha256, n_rows, role (ratings, test, items or users), modified_at
    rejected: pa.Table  # path, line, reason, text
    summary: list[str]
    n_read: int  # files of ratings that the store did not have


def fingerprints(store_path: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """The SHA-256 of each file. One that has not changed since it was last hashed is not read."""
    with open_mirror(store_path) as mirror:
        return {path: sha256 for path, (sha256, _) in _hashed(mirror, paths).items()}


def ingest(
    store_path: Path,
    sources: Sequence[PathName],
    options: ReadOptions,
    *,
    items: PathName | None = None,
    users: PathName | None = None,
    test: PathName | None = None,
    drop_users: Iterable[str] | pa.Array | None = None,
    without: Iterable[PathName] = (),
) -> Ingested:
    """The ratings of the sources. The caller holds the warehouse's lock.

    A folder or glob never gives the files named by `items`, `users`, `test` or `without`.
    """
    dropped = pa.array([] if drop_users is None else drop_users, pa.string()).unique().sort()
    given: dict[Role, PathName | None] = {"item": items, "user": users}
    described = {role: named_file(path) for role, path in given.items() if path is not None}
    files, test_files = input_files(sources, test, [*described.values(), *without])

    with open_mirror(store_path, _signature(options, dropped)) as mirror, ThreadPoolExecutor(1) as writer:
        hashed = _hashed(mirror, [*files, *test_files, *described.values()])
        parts, fresh = _parts(mirror, [files, test_files], hashed, options, dropped, [*described.values(), *test_files])
        writing = writer.submit(mirror.add, fresh) if fresh else None
        train = Collection.of(parts[0], options)
        held_out = Collection.of(parts[1], options, beside=train) if test_files else None
        attributes = {role: _attributes(path, role, options, train, dropped) for role, path in described.items()}
        for path, (_, seen) in hashed.items():
            if stamp(path) != seen and path in described.values():
                raise RecommenderError(f"{path}: {CHANGED}")
        tables = {f"{role}_attributes": found.table for role, found in attributes.items()}
        ratings = Ratings.from_rows(train.rows, scale=options.scale, **tables)
        test_ratings = None if held_out is None else Ratings.from_rows(held_out.rows, scale=options.scale)
        summary = train.summary(ratings)
        if writing:
            writing.result()

    listed = [
        (path, role, n_rows)
        for role, named in zip(("ratings", "test"), parts, strict=True)
        for path, n_rows in _sizes(named).items()
    ]
    rejected = [train.rejected()]
    if held_out is not None and test_ratings is not None:
        summary += [f"Test: {line}" for line in held_out.forms()]
        summary.append(f"Test: {counted(len(test_ratings), 'rating')}; {held_out.losses(test_ratings)}")
        rejected.append(held_out.rejected())
    for role, found in attributes.items():
        path = described[role]
        listed.append((path, f"{role}s", len(found.table)))
        rejected.append(with_path(found.rejected, str(path)))
        lost = f"; {counted(len(found.rejected), 'rejected row')}" if len(found.rejected) else ""
        summary.append(visible(f"{path}: {counted(len(found.table), role)}; {found.reading}{lost}."))
    return Ingested(
        ratings, test_ratings, _sources_table(listed, hashed), pa.concat_tables(rejected), summary, len(fresh)
    )


def _signature(options: ReadOptions, dropped: pa.Array) -> str:
    """All that a file's rows depend on beside its content, down to the code that reads it."""
    folder = Path(readers.__file__).parent
    code = [
        file.read_bytes()
        for file in (*sorted(folder.glob("*.py")), folder.parent / "headers.py", folder.parent / "frames.py")
    ]
    return hashlib.sha256(
        b"".join([*code, json.dumps([options.model_dump(), dropped.to_pylist()]).encode()])
    ).hexdigest()


def _hashed(mirror: Mirror, paths: Iterable[Path]) -> Hashed:
    known = mirror.hashes()
    hashed: Hashed = {}
    lasting = {}
    for path in paths:
        file = split_member(path)[0]
        with blaming(path), unchanged(file):
            seen = stamp(file)
            key = ascii((str(file.absolute()), *seen))
            # Some file systems count in whole seconds, or in twos.
            is_settled = time.time_ns() - seen.changed_ns > (_CLOCK_TICK_NS if seen.changed_ns % 10**9 else 2 * 10**9)
            if (sha256 := known.get(key)) is None:
                with file.open("rb") as content:
                    sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        hashed[path] = sha256, seen
        if is_settled:
            lasting[key] = sha256
    if not lasting.items() <= known.items():
        paths_seen = {key.rsplit(",", 4)[0] for key in lasting}
        still_there = {key: sha256 for key, sha256 in known.items() if key.rsplit(",", 4)[0] not in paths_seen}
        mirror.set_hashes(dict(list(still_there.items())[-1000:]) | lasting)
    return hashed


def _parts(
    mirror: Mirror,
    groups: list[list[Path]],
    hashed: Hashed,
    options: ReadOptions,
    dropped: pa.Array,
    others: list[Path],
) -> tuple[list[list[Named]], dict[str, list[Part]]]:
    """The parts of each group of files, and those among them that the store lacks, by key."""
    doubtful = set().union(*map(side_tables, groups))
    files = [path for group in groups for path in group]
    taken = {path: members_taken(path, others) for path in files}
    keys = {path: json.dumps([hashed[path][0], split_member(path)[1], path in doubtful, taken[path]]) for path in files}
    stored = mirror.keep_only(set(keys.values()))
    fresh: dict[str, list[Part]] = {}
    for path, key in keys.items():
        if key not in stored and key not in fresh:
            if hashed[path][1].size > 50 * 2**20:
                logging.getLogger("recommender").info("Reading %s", visible(str(path)))
            parts = read_file(path, options, may_be_other=path in doubtful, without=taken[path])
            if stamp(path) != hashed[path][1]:
                raise RecommenderError(f"{path}: {CHANGED}")
            fresh[key] = [part.without(dropped) for part in parts] if len(dropped) else parts
    everything = stored | fresh
    return [[(str(path), part) for path in group for part in everything[keys[path]]] for group in groups], fresh


def _attributes(path: Path, role: Role, options: ReadOptions, train: Collection, dropped: pa.Array) -> Attributes:
    found = read_attributes(path, role, options, train.ids(role))
    if role == "item" or not len(dropped):
        return found
    table = found.table.filter(pc.invert(pc.is_in(found.table["user_id"], dropped)))
    return Attributes(table, Part(Facts(), rejected=found.rejected).without(dropped).rejected, found.reading)


def _sizes(parts: list[Named]) -> dict[Path, int]:
    sizes: Counter[Path] = Counter()
    for path, part in parts:
        sizes[Path(path)] += len(part.rows)
    return sizes


def _sources_table(listed: list[tuple[Path, str, int]], hashed: Hashed) -> pa.Table:
    return pa.table(
        {
            "path": [printable(path) for path, _, _ in listed],
            "sha256": [hashed[path][0] for path, _, _ in listed],
            "n_rows": [n_rows for _, _, n_rows in listed],
            "role": [role for _, role, _ in listed],
            "modified_at": pa.array([hashed[path][1].modified_ns // 1000 for path, _, _ in listed], TIME),
        }
    )
