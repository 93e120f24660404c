"""Ingest: from the files that a run names to its events, by way of store.duckdb."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.events import Events
from recommender.dataset.tidy_rows import TIME
from recommender.sources.attributes import Attributes, read_attributes
from recommender.sources.collection import Collection
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.gathering import gather
from recommender.sources.input_files import input_files
from recommender.sources.mirror import open_mirror
from recommender.sources.options import ReadOptions
from recommender.sources.part import rejected_without, with_path
from recommender.sources.pinning import pinned
from recommender.sources.reading import Role
from recommender.sources.sources import named_file, printable
from recommender.sources.syncing import Seen, Stored, check_unchanged, hash_files, signature
from recommender.wording import counted, visible

PathName = str | Path


@dataclass
class Ingested:
    events: Events
    test: Events | None
    sources: pa.Table  # path, sha256, n_rows, role (ratings, test, items or users), modified_at
    rejected: pa.Table  # path, line, reason, text
    summary: list[str]
    reading: dict[str, Any]  # as the settings that would pin it
    seen_pairs: pa.Table  # user_id and item_id of the unrated rows, under --unrated-is-seen

    def add_files(self, role: str, sizes: dict[Path, int], seen: dict[Path, Seen], rejected: pa.Table) -> None:
        files = {
            "path": [printable(path) for path in sizes],
            "sha256": [seen[path].sha256 for path in sizes],
            "n_rows": list(sizes.values()),
            "role": [role] * len(sizes),
            "modified_at": pa.array([seen[path].stamp.modified_ns // 1000 for path in sizes], TIME),
        }
        self.sources = pa.concat_tables([self.sources, pa.table(files)], promote_options="default")
        self.rejected = pa.concat_tables([self.rejected, rejected], promote_options="default")


def fingerprints(store_path: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """The SHA-256 of each file. One that has not changed since it was last hashed is not read."""
    with open_mirror(store_path) as mirror:
        return {path: seen.sha256 for path, seen in hash_files(mirror, paths).items()}


def ingest(
    store_path: Path,
    sources: Sequence[PathName],
    options: ReadOptions,
    *,
    items: PathName | None = None,
    users: PathName | None = None,
    test: PathName | None = None,
    dropped: Dropped = NOBODY,
    without: Sequence[PathName] = (),
) -> Ingested:
    """The events of the sources, which never include the files in `without`. The caller holds the warehouse's lock."""
    given: dict[Role, PathName | None] = {"item": items, "user": users}
    described = {role: named_file(path) for role, path in given.items() if path is not None}
    files, test_files = input_files(sources, test, described.values(), without)

    with open_mirror(store_path, signature(options, dropped)) as mirror, ThreadPoolExecutor(1) as writer:
        seen = hash_files(mirror, [*files, *test_files, *described.values()])
        memory = Stored(mirror, {path: seen[path] for path in (*files, *test_files)}, options)
        train_pieces, test_pieces = gather([files, test_files], options, dropped=dropped, memory=memory, others=seen)
        writing = writer.submit(memory.save)  # while the rows are checked and sorted
        try:
            train = Collection.of(train_pieces, options)
            held_out = Collection.of(test_pieces, options, beside=train) if test_files else None
            attributes = {role: _attributes(path, role, options, train, dropped) for role, path in described.items()}
            events = train.events(options.scale, **{f"{role}s": found.table for role, found in attributes.items()})
        finally:
            writing.result()

    reading = pinned([*train_pieces, *test_pieces], options)
    result = Ingested(events, None, pa.table({}), pa.table({}), train.summary(events), reading, train.seen())
    result.add_files("ratings", _sizes(train), seen, train.rejected())
    if held_out is not None:
        result.test = test_events = Events.from_rows(held_out.rows, scale=options.scale)
        result.add_files("test", _sizes(held_out), seen, held_out.rejected())
        rows, noun = (test_events.pairs, "rating") if test_events.is_all_rated else (test_events, "event")
        size = counted(len(rows), noun)
        result.summary += [f"Test: {line}" for line in (*held_out.forms(), f"{size}; {held_out.losses(test_events)}")]
    for role, (table, rejected, account) in attributes.items():
        path = described[role]
        check_unchanged(path, seen[path])
        result.add_files(f"{role}s", {path: len(table)}, seen, with_path(rejected, str(path)))
        lost = f"; {counted(len(rejected), 'rejected row')}" if len(rejected) else ""
        result.summary.append(visible(f"{path}: {counted(len(table), role)}; {account}{lost}."))
    return result


def _attributes(path: Path, role: Role, options: ReadOptions, train: Collection, dropped: Dropped) -> Attributes:
    found = read_attributes(path, role, options, train.ids(role))
    if role == "item" or not dropped:
        return found
    table = found.table.filter(pc.invert(dropped.among(found.table["user_id"].combine_chunks())))
    return Attributes(table, rejected_without(found.rejected, dropped), found.reading)


def _sizes(collection: Collection) -> dict[Path, int]:
    sizes: Counter[Path] = Counter()
    for piece in collection.pieces:
        sizes[Path(piece.path)] += len(piece.part.rows)
    return sizes
