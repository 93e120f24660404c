"""What a monitor should hear about."""

from datetime import datetime, timedelta

from recommender.warehouse.damage import damage, opens
from recommender.warehouse.export.record import export_alerts
from recommender.warehouse.forgotten import Forgotten
from recommender.warehouse.history import Attempt, History, Status
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.lock import is_held
from recommender.warehouse.record import DamagedError
from recommender.warehouse.schema import HISTORY_TABLES
from recommender.warehouse.tables import table_path


def observed_history(warehouse: Warehouse) -> History:
    """The history as a reader sees it: an attempt is still running only if a live process holds the lock."""
    was_writing = is_held(warehouse.lock)
    history = History(warehouse)
    unended = [attempt for attempt in history.attempts if attempt.is_under_way]
    is_writing = was_writing or is_held(warehouse.lock)  # one may have ended, or begun, while the file was read
    history.settle(spare=unended[-1] if unended and is_writing else None)
    return history


def alerts(history: History, max_age: timedelta | None, now: datetime) -> list[str]:
    """Nothing, if all is well."""
    ended = [attempt for attempt in history.attempts if not attempt.is_under_way and not attempt.rebuilt_from]
    found = [_last_verdict(history, ended[-1])] if ended else []
    if (current := history.warehouse.current_or_none()) is None:
        found.append(f"No run is published in {history.warehouse.root}.")
    elif fault := damage(current):
        found.append(f"The current run is damaged: {fault}. Run again to replace it, or promote another.")
    if names := _damaged_history_files(history):
        found.append(f"The history is damaged: {', '.join(names)} cannot be read. The next run makes it again.")
    found.append(_forgetting(history.warehouse))
    found += export_alerts(history.warehouse, is_held(history.warehouse.lock))
    if max_age is not None:
        found.append(_staleness(history, max_age, now))
    return [alert for alert in found if alert]


def _forgetting(warehouse: Warehouse) -> str | None:
    try:
        record = Forgotten.read(warehouse)
    except DamagedError as error:
        return str(error)
    if is_held(warehouse.lock):
        return None
    if record.is_unfinished:
        return "A `forget` is unfinished, so its users may still be here. Run it again, or the next run will finish it."
    if faulty := record.faulty_copies(warehouse):
        return f"{faulty[0]} is damaged or missing. The next run restores it from its copy."
    return None


def _damaged_history_files(history: History) -> list[str]:
    tables = (table_path(history.warehouse.history_folder, name) for name in HISTORY_TABLES)
    damaged = [file for file in tables if file.exists() and not opens(file)]
    return [file.name for file in [history.file] * history.is_damaged + damaged]


def _last_verdict(history: History, last: Attempt) -> str | None:
    judged = history.latest_finished() if last.status is Status.UNCHANGED else last
    if judged and judged.status is Status.FAILED:
        return f"The last attempt, {judged.run_id}, failed. {judged.reason or ''}".strip()
    if judged and judged.status is Status.HELD:
        is_kept = (history.warehouse.runs_folder / judged.run_id).exists()
        removed = "" if is_kept else " It has been removed since, so the next run is judged afresh."
        return f"The last run, {judged.run_id}, is held back. {judged.reason}{removed}"
    return None


def _staleness(history: History, max_age: timedelta, now: datetime) -> str | None:
    # As the pipeline last saw it, so that a schedule that has died raises the alarm too.
    stamp = history.newest_source_at()
    if stamp is None:
        return None
    if stamp - now > max_age:
        return f"A source is dated {stamp:%Y-%m-%d %H:%M} UTC, in the future, so --max-age cannot tell its age."
    # Whatever its date says, a file is no newer than the moment when the pipeline first saw it.
    seen = (one.finished_at or one.started_at for one in history.attempts if one.newest_source_at == stamp)
    newest = min(stamp, *seen)
    if now - newest <= max_age:
        return None
    hours = (now - newest) / timedelta(hours=1)
    return (
        f"The newest source that the pipeline has seen is from {newest:%Y-%m-%d %H:%M} UTC. "
        f"That is {hours:,.1f} hours ago, and older than --max-age."
    )
