"""Erases what version 0.1 sent to Prefect. Its logs, reports and errors named users; today's runs are tagged apart."""

import base64
import json
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from recommender.errors import RecommenderError

from .home import SERVER_LOG, prefect_home
from .session import named_server, set_defaults

FLOW_NAME = "recommender"  # a flow of the user's own may have this name too, but not our parameters
CLEAN_TAG = "no-user-data"
REPORT_KEY = "report"

_OLD_REPORT = ("# Recommendation report", "## Rejected rows")  # headings; today's artifact lacks the second
_OLD_ERROR = b"recommender.errors"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OF_A_RUN = ("log", "artifact", "artifact_collection")  # these outlive their flow run
_COPIES_OF_EVENTS = {
    "automation_bucket": "last_event",
    "automation_event_follower": "follower",
    "composite_trigger_child_firing": "child_firing",
}
_SECONDS_TO_WAIT = 60
_PAGE = 200  # the most that the API lists at once


def erase_released_records() -> list[str]:
    """From Prefect's home, and from the user's own server if they name one. Gives a sentence on whatever remains."""
    set_defaults()
    home = prefect_home()
    from prefect.settings import get_current_settings
    from sqlalchemy import make_url

    settings, remaining = get_current_settings(), []
    assert settings.server.database.connection_url
    configured = make_url(settings.server.database.connection_url.get_secret_value())
    files = {home / "prefect.db"}
    if configured.get_backend_name() == "sqlite":
        files.add(Path(configured.database or ""))
    elif not settings.api.url:
        remaining.append(
            "Any runs of recommender 0.1 are still in Prefect's PostgreSQL database. "
            "Start your server on it, set PREFECT_API_URL and repeat this command."
        )
    # The files first: through the API, each deletion would be copied into one more event.
    for file in filter(Path.is_file, files):
        _erase_from_database(file)
    _erase_stored_errors(settings.results.local_storage_path)
    if (home / SERVER_LOG).exists():
        (home / SERVER_LOG).write_bytes(b"")
    return remaining + (_erase_from_server(settings.api.url) if settings.api.url else [])


def _erase_from_database(file: Path) -> None:
    """In plain SQL, which migrates nothing, and which a server that has the file open can bear."""
    try:
        with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT)) as database:
            database.execute("pragma foreign_keys = on")  # so that a run takes its states and tasks with it
            with database:
                if not _delete_rows(database):
                    return
            database.execute("vacuum")  # deleted rows stay in free pages, and old pages in the write-ahead log
            if database.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                raise sqlite3.OperationalError("it is in use")
    except sqlite3.Error as error:
        raise RecommenderError(
            f"What recommender 0.1 left in {file} could not be erased ({error}). "
            "Stop any Prefect server that uses it, and repeat this command."
        ) from error


def _delete_rows(database: sqlite3.Connection) -> bool:
    """Says whether recommender ever wrote here. A run that was deleted before is known only by what it left."""

    def found(query: str, *parameters: str) -> set[str]:
        return {value for (value,) in database.execute(query, parameters) if value}

    def ids_in(texts: Iterable[str]) -> set[str]:
        return {found_id for text in texts for found_id in _UUID.findall(text)}

    def define(name: str, ids: set[str]) -> None:
        database.create_function(name, 1, lambda text: not ids.isdisjoint(_UUID.findall(str(text))))

    tables = found("select name from sqlite_master where type = 'table'")
    if not {"flow", "events"} <= tables:
        return False
    flows = found("select id from flow where name = ?", FLOW_NAME)
    flows |= ids_in(
        found(
            "select resource_id from event_resources where resource_id like 'prefect.flow.%' and resource like ?",
            f'%"{FLOW_NAME}"%',
        )
    )
    define("names_our_flow", flows)
    tagged, old_report = f'%{CLEAN_TAG}"%', f"%{'%'.join(_OLD_REPORT)}%"
    is_released = "names_our_flow(flow_id) and tags not like ? and json_type(parameters, '$.warehouse') is not null"
    old = found(f"select id from deployment where {is_released}", tagged)
    of_runs = "select resource_id from events where resource_id like 'prefect.flow-run.%' and "
    old |= ids_in(found(of_runs + "names_our_flow(related_resource_ids)") - found(of_runs + "related like ?", tagged))
    old |= found("select flow_run_id from log where name = 'recommender'")
    old |= found("select flow_run_id from artifact where data like ?", old_report)
    old = old - found("select id from flow_run") | found(f"select id from flow_run where {is_released}", tagged)
    define("is_old", old)

    for stored in found("select data from artifact where is_old(flow_run_id) and type is null"):
        _remove_result(json.loads(stored))
    before = database.total_changes
    events = "from events where is_old(resource_id || related_resource_ids) or payload like ?"
    database.execute(f"delete from event_resources where event_id in (select id {events})", [old_report])
    database.execute(f"delete {events}", [old_report])
    for table in tables.intersection(_COPIES_OF_EVENTS):
        database.execute(f"delete from {table} where is_old({_COPIES_OF_EVENTS[table]})")
    for table in _OF_A_RUN:
        database.execute(f"delete from {table} where is_old(flow_run_id)")
    for table in ("flow_run", "deployment"):
        database.execute(f"delete from {table} where is_old(id)")
    return bool(flows) or database.total_changes > before


def _remove_result(record: object) -> None:
    """Prefect stored a failed run's error in a file with a random name."""
    key = record.get("storage_key") if isinstance(record, dict) else None
    if isinstance(key, str) and re.fullmatch("/.*/[0-9a-f]{32}", key):
        Path(key).unlink(missing_ok=True)


def _erase_stored_errors(storage: Path) -> None:
    """Those whose flow run is gone. They are pickles in base64, which begin with the error's module."""
    for file in filter(Path.is_file, storage.glob("?" * 32)):
        with file.open("rb") as stored, suppress(ValueError):
            if _OLD_ERROR in base64.b64decode(stored.readline(76)):
                file.unlink()


def _erase_from_server(url: str) -> list[str]:
    import httpx
    from prefect.client.schemas import filters

    def listed(read: Callable[..., list[Any]], **which: object) -> list[Any]:
        found: list[Any] = []
        while page := read(**which, offset=len(found), limit=_PAGE):
            found += page
        return found

    def old(read: Callable[..., list[Any]]) -> list[UUID]:
        ours = listed(read, flow_filter=filters.FlowFilter(name=filters.FlowFilterName(any_=[FLOW_NAME])))
        return [one.id for one in ours if CLEAN_TAG not in one.tags and "warehouse" in one.parameters]

    shown = httpx.URL(url).copy_with(userinfo=b"")
    try:
        with named_server(url) as client:
            for run_id in (runs := old(client.read_flow_runs)):
                of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run_id]))
                for artifact in client.read_artifacts(flow_run_filter=of_run):
                    _remove_result(None if artifact.type else artifact.data)
                    client.delete_artifact(artifact.id)
                client.delete_flow_run(run_id)  # the server then deletes its log
            reports = filters.ArtifactFilter(key=filters.ArtifactFilterKey(any_=[REPORT_KEY]))
            for artifact in listed(client.read_artifacts, artifact_filter=reports):  # of runs deleted in the UI
                if all(heading in str(artifact.data) for heading in _OLD_REPORT):
                    client.delete_artifact(artifact.id)
            for deployment_id in old(client.read_deployments):
                client.delete_deployment(deployment_id)
    except httpx.HTTPError:
        return [
            f"{shown} is down or refused, so any runs of recommender 0.1 are still there. Repeat this command later."
        ]
    if not runs:
        return []
    return [
        f"The runs of recommender 0.1 were deleted from {shown}. Its API cannot delete events, which may name users "
        "until that server's retention removes them (7 days by default)."
    ]
