"""Ingest: from the files that a run names to its events, by way of store.duckdb."""

from collections import Counter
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
        train_pieces, test_pieces = gatherer.gather(files, test_files, others=seen)
        _check_unchanged(seen)
        writing = writer.submit(gatherer.save)  # while the rows are checked and sorted
        train = Collection(train_pieces, options)
        held_out = Collection(test_pieces, options, beside=train) if test_files else None
        found = {
            role: read_attributes(path, role, options, train.ids(role), dropped) for role, path in described.items()
        }
        events = train.events(**{f"{role}s": one.table for role, one in found.items()})
        writing.result()
    _check_unchanged(seen)

    pieces = [("ratings", piece) for piece in train.pieces] + [
        ("test", piece) for piece in getattr(held_out, "pieces", [])
    ]
    sizes: Counter[tuple[Path, str]] = Counter()
    for role, piece in pieces:
        sizes[Path(piece.path), role] += len(piece.part.rows)
    rejected, summary, test_events = (
        [(piece.name, piece.part.rejected) for _, piece in pieces],
        train.summary(events),
        None,
    )
    if held_out:
        test_events = Events.from_rows(held_out.rows, scale=options.scale)
        size = (
            counted(len(test_events.pairs), "rating")
            if test_events.is_all_rated
            else counted(len(test_events), "event")
        )
        summary += [f"Test: {line}" for line in (*held_out.forms(), f"{size}; {held_out.losses(test_events)}")]
    for role, path in described.items():
        table, lost, account = found[role]
        sizes[path, f"{role}s"] = len(table)
        rejected.append((str(path), lost))
        summary.append(visible(f"{path}: {counted(len(table), role)}; {account}."))
    reading = pinned([piece for _, piece in pieces], options)
    return Ingested(events, test_events, _sources(sizes, seen), with_paths(rejected), summary, reading, train.seen)


def _check_unchanged(seen: dict[Path, Seen]) -> None:
    """What was read must be what was hashed."""
    for path, one in seen.items():
        if stamp(path) != one.stamp:
            raise RecommenderError(f"{path}: {CHANGED}")


def _sources(sizes: Counter[tuple[Path, str]], seen: dict[Path, Seen]) -> pa.Table:
    rows = [(printable(path), seen[path].sha256, size, role) for (path, role), size in sizes.items()]
    times = pa.array([seen[path].stamp.modified_ns // 1000 for path, _ in sizes], TIME)
    return pa.table([*map(list, zip(*rows, strict=True)), times], ["path", "sha256", "n_rows", "role", "modified_at"])
