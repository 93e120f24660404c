"""Tells whether a run would only repeat the latest one."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recommender.models.own import source_hashes
from recommender.pipeline.config import RunSettings
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import Run
from recommender.sources.input_files import input_files
from recommender.sources.remote.drivers import DRIVERS, driver
from recommender.sources.remote.urls import Url, is_remote, is_url
from recommender.sources.sources import named_file, printable, split_member
from recommender.sources.store import fingerprints
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.forgotten import Forgotten
from recommender.warehouse.history import Status
from recommender.warehouse.tables import arrow_schema


def check_names(settings: RunSettings) -> None:
    """Refuse a mistyped file, a query out of place or a missing driver, without contacting anything."""
    for name in (*(request.argument for request in settings.requests().all), *settings.export):
        if is_url(name) and (scheme := Url.parse(name).scheme) in DRIVERS:
            driver(scheme)
    local: dict[str, object] = {name: None for name in ("items", "users", "test") if is_remote(getattr(settings, name))}
    local |= {name: [one for one in getattr(settings, name) if not is_remote(one)] for name in ("sources", "exclude")}
    named_files(settings.model_copy(update=local))


def named_files(settings: RunSettings) -> dict[str, list[Path]]:
    """The files that a run would read now, by their role in the `sources` table."""
    named: dict[str, Sequence[str | None]] = {
        "items": [settings.items],
        "users": [settings.users],
        "exclude": settings.exclude,
    }
    files = {role: [named_file(name) for name in names if name] for role, names in named.items()}
    ratings, test = input_files(settings.sources, settings.test, files["items"] + files["users"], files["exclude"])
    return files | {"ratings": ratings, "test": test}


def unread_sources(run: Run, files: dict[str, list[Path]]) -> pa.Table:
    """Rows of the `sources` table, as far as they can be known without reading the files' rows."""
    roles = [(role, path) for role, paths in files.items() for path in paths]
    hashes = fingerprints(run.warehouse.store, [path for _, path in roles]) if roles else {}
    rows = [
        {"path": printable(path), "sha256": hashes[path], "role": role, "modified_at": _modified_at(path)}
        for role, path in roles
    ]
    return pa.Table.from_pylist(rows, arrow_schema("sources"))


def record_inputs(run: Run, sources: pa.Table) -> None:
    """Note what the attempt's result depends on, and how fresh its ratings are."""
    files = sorted((row["role"], row["path"], row["sha256"]) for row in sources.to_pylist())
    inputs = [files, run.settings.model_dump(mode="json", exclude={"export", "export_tables"}), version("recommender")]
    inputs += source_hashes(run.settings.classes().values())
    run.attempt.fingerprint = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    run.attempt.newest_source_at = pc.max(sources.filter(pc.field("role") == "ratings")["modified_at"]).as_py()


def repeat_if_unchanged(run: Run) -> Outcome | None:
    """End the attempt with the latest finished run's verdict, if the files, settings and version are that run's."""
    latest, current = run.writer.history.latest_finished(), run.warehouse.current_or_none()
    if latest is None or current is None or damaged_files(current):
        return None
    if latest.status is Status.HELD and damaged_files(run.warehouse.runs_folder / latest.run_id):
        return None  # there must be a run to accept
    if Forgotten.read(run.warehouse).is_unfinished:
        return None  # the current run could not be rebuilt, so only a new one can replace it
    with run.local_files.reading() as (local, fetched):
        record_inputs(run, fetched.named_table(unread_sources(run, named_files(local))))
    if run.attempt.fingerprint != latest.fingerprint:
        return None
    run.attempt.end(Status.UNCHANGED)
    run.writer.save()
    run.writer.prune(run.settings.keep)
    if latest.status is not Status.HELD:
        run.exports.make_due(run.exports.behind(run.destinations))
    folder = run.warehouse.runs_folder / latest.run_id
    return Outcome(latest.run_id, folder, latest.reason, is_repeat=True, failed_exports=run.exports.deliver())


def _modified_at(path: Path) -> datetime:
    return datetime.fromtimestamp(split_member(path)[0].stat().st_mtime, UTC)
