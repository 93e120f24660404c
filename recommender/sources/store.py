"""Ingest: from the files that a run names to its events, by way of store.duckdb."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from recommender.dataset.events import Events
from recommender.dataset.tidy_rows import TIME
from recommender.errors import RecommenderError
from recommender.sources.attributes import read_attributes
from recommender.sources.collection import Collection, pinned, with_paths
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.input_files import input_files
from recommender.sources.mirror import Seen, open_mirror
from recommender.sources.options import ReadOptions
from recommender.sources.remembering import Remembering
from recommender.sources.sources import CHANGED, named_file, printable, stamp
from recommender.wording import counted, visible

_TOO_MANY_TO_SHARE = 2**24  # rows. While they are being stored, sorting cannot free them


@dataclass
class Ingested:
    events: Events
    test: Events | None
    sources: pa.Table  # path, sha256, n_rows, role (ratings, test, items or users), modified_at
    rejected: pa.Table  # path, line, reason, text
    summary: list[str]
    reading: dict[str, Any]  # as the settings that would pin it
    seen_pairs: pa.Table  # user_id and item_id of the unrated rows, under --unrated-is-seen


def fingerprints(store_path: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """The SHA-256 of each file. One that has not changed since it was last hashed is not read."""
    with open_mirror(store_path) as mirror:
        return {path: seen.sha256 for path, seen in mirror.hashed(paths).items()}


def ingest(
    store_path: Path,
    sources: Sequence[str | Path],
    options: ReadOptions,
    *,
    items: str | Path | None = None,
    users: str | Path | None = None,
    test: str | Path | None = None,
    dropped: Dropped = NOBODY,
    without: Sequence[str | Path] = (),
) -> Ingested:
    """The events of the sources, which never include the files in `without`. The caller holds the warehouse's lock."""
    described = {role: named_file(path) for role, path in (("item", items), ("user", users)) if path is not None}
    files, test_files = input_files(sources, test, described.values(), without)
    with open_mirror(store_path) as mirror, ThreadPoolExecutor(1) as writer:
        seen = mirror.hashed([*files, *test_files, *described.values()])
        gatherer = Remembering(mirror, seen, options, dropped)
        groups = gatherer.gather(files, test_files, others=seen)
        _check_unchanged(seen)
        writing = writer.submit(gatherer.save)  # while the rows are checked and sorted
        train = Collection(groups.pop(0), options)
        held_out = Collection(groups.pop(), options, beside=train) if test_files else None
        read = {"ratings": train} | ({"test": held_out} if held_out else {})
        found = {role: read_attributes(one, role, options, train.ids(role), dropped) for role, one in described.items()}
        if len(train.rows) > _TOO_MANY_TO_SHARE:
            writing.result()
        events = train.events(keep_rows=False, **{f"{role}s": one.table for role, one in found.items()})
        writing.result()
    _check_unchanged(seen)

    sizes = {(path, role): size for role, one in read.items() for path, size in one.sizes.items()}
    rejected = [one.rejected() for one in read.values()]
    reading = pinned([piece for one in read.values() for piece in one.pieces], options)
    summary, test_events = train.summary(events), None
    if held_out:
        test_events = Events.from_rows(held_out.rows, scale=options.scale)
        rows, noun = (test_events.pairs, "rating") if test_events.is_all_rated else (test_events, "event")
        size = f"{counted(len(rows), noun)}; {held_out.losses(test_events)}"
        summary += [f"Test: {line}" for line in (*held_out.forms(), size)]
    for role, (table, lost, account) in found.items():
        sizes[described[role], f"{role}s"] = len(table)
        rejected.append(with_paths([(str(described[role]), lost)]))
        summary.append(visible(f"{described[role]}: {counted(len(table), role)}; {account}."))
    table = _sources(sizes, seen)
    return Ingested(events, test_events, table, pa.concat_tables(rejected), summary, reading, train.seen)


def _check_unchanged(seen: dict[Path, Seen]) -> None:
    """What was read must be what was hashed."""
    for path, one in seen.items():
        if stamp(path) != one.stamp:
            raise RecommenderError(f"{path}: {CHANGED}")


def _sources(sizes: dict[tuple[Path, str], int], seen: dict[Path, Seen]) -> pa.Table:
    rows = [(printable(path), seen[path].sha256, size, role) for (path, role), size in sizes.items()]
    times = pa.array([seen[path].stamp.modified_ns // 1000 for path, _ in sizes], TIME)
    return pa.table([*map(list, zip(*rows, strict=True)), times], ["path", "sha256", "n_rows", "role", "modified_at"])
