"""What a monitor should hear about."""

from datetime import datetime, timedelta

from recommender.warehouse.history import Attempt, History, Status
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.lock import is_held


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
    ended = [attempt for attempt in history.attempts if not attempt.is_under_way]
    found = [_last_verdict(history, ended[-1])] if ended else []
    if history.warehouse.current_or_none() is None:
        found.append(f"No run is published in {history.warehouse.root}.")
    if max_age is not None:
        found.append(_staleness(ended, max_age, now))
    return [alert for alert in found if alert]


def _last_verdict(history: History, last: Attempt) -> str | None:
    judged = history.latest_finished() if last.status is Status.UNCHANGED else last
    if judged and judged.status is Status.FAILED:
        return f"The last attempt, {judged.run_id}, failed. {judged.reason or ''}".strip()
    if judged and judged.status is Status.HELD:
        return f"The last run, {judged.run_id}, is held back. {judged.reason}"
    return None


def _staleness(attempts: list[Attempt], max_age: timedelta, now: datetime) -> str | None:
    # As the pipeline last saw it, so that a schedule that has died raises the alarm too.
    newest = next((attempt.newest_source_at for attempt in reversed(attempts) if attempt.newest_source_at), None)
    if newest is None or now - newest <= max_age:
        return None
    hours = (now - newest) / timedelta(hours=1)
    return (
        f"The newest source that the pipeline has seen is from {newest:%Y-%m-%d %H:%M} UTC. "
        f"That is {hours:,.1f} hours ago, and older than --max-age."
    )
