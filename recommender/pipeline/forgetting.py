"""Removes users from a warehouse for good.

They go on record first, as unfinished. Every later step can be repeated, so the next writer finishes after a crash.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.dropping import Dropped
from recommender.sources.frames import without_points
from recommender.sources.remote.copies import clear_copies
from recommender.warehouse import traces
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.export.exporting import Exports
from recommender.warehouse.forgotten import Forgotten
from recommender.warehouse.history import Status
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.publishing import Writer, writing
from recommender.warehouse.record import DamagedError

log = logging.getLogger("recommender")


class Erasure(NamedTuple):
    rebuilt: str | None  # the run that is now current in place of one that held them
    removed: list[str]
    failed_exports: list[str]


def forget(warehouse: Warehouse, users: Sequence[str], start_over: bool = False) -> Erasure:
    """With `start_over`, a record that is lost gives way to a new one of these users."""
    with writing(warehouse) as writer:
        try:
            record = Forgotten.read(warehouse)
        except DamagedError:
            if not start_over:
                raise
            record = Forgotten.after_loss(warehouse)
        # An id is also forgotten as ingest would tidy it.
        tidied = [without_points(pa.array([user.strip()]))[0].as_py() for user in users]
        record = record.adding([*users, *tidied])
        record.save(warehouse)
        try:
            return _finish(writer, record)
        except RecommenderError as error:
            raise RecommenderError(
                f"{error} The users are on record, but still in the warehouse. "
                "The next `recommender run` that publishes will finish removing them."
            ) from error


def forgotten_users(warehouse: Warehouse) -> Dropped:
    return Forgotten.read(warehouse).as_dropped()


@contextmanager
def caught_up(warehouse: Warehouse) -> Iterator[Writer]:
    """Hold the warehouse for writing, once any `forget` that was cut short is finished."""
    with writing(warehouse) as writer:
        record = Forgotten.read(warehouse)
        record.save(warehouse)  # mends a damaged copy
        if record.is_unfinished:
            log.warning("A `forget` was cut short. Finishing it first.")
            record = _try_to_finish(writer, record)
        yield writer
        if record.is_unfinished:  # there may now be a current run that needs no rebuilding
            _try_to_finish(writer, record)


def refuse_if_holding(warehouse: Warehouse, run_id: str) -> None:
    """For a run that came back from a backup."""
    users, folder = forgotten_users(warehouse), warehouse.run(run_id)
    if users and not damaged_files(folder) and traces.may_hold(folder, users):
        raise RecommenderError(
            f"Run {run_id} holds a user who was forgotten, so it cannot become the current one. "
            "Any `recommender forget` removes it."
        )


def _try_to_finish(writer: Writer, record: Forgotten) -> Forgotten:
    """A run that cannot be rebuilt must not keep a new one from replacing it."""
    try:
        _finish(writer, record)
    except Exception as error:
        log.warning("Forgotten users are still in the warehouse. %s", error)
        return record
    return replace(record, is_unfinished=False)


def _finish(writer: Writer, record: Forgotten) -> Erasure:
    from recommender.pipeline.rebuilding import base_run, rebuild  # it loads the models, and they the pipeline

    warehouse, users = writer.warehouse, record.as_dropped()
    Exports(warehouse).make_due(erasing=True)
    clear_copies(warehouse.root)
    traces.erase_store(warehouse)
    traces.erase_old_scratch_files()
    for attempt in writer.history.attempts:
        if attempt.status is Status.FAILED:
            attempt.reason = None  # it may quote a row
    writer.save()

    held = {attempt.run_id for attempt in writer.history.attempts if attempt.status is Status.HELD}
    holding = [one for one in traces.run_folders(warehouse) if traces.may_hold(one, users, as_items=one.name in held)]
    rebuilt = None
    if _current_holds(warehouse, holding, users):
        rebuilt = rebuild(writer, base_run(writer.history), users)
        if rebuilt is None:
            writer.withdraw()
    for folder in holding:
        if folder.exists():  # or the rebuilt run's retention took it
            traces.erase_run(folder)
    writer.save()
    replace(record, is_unfinished=False).save(warehouse)
    return Erasure(rebuilt, [folder.name for folder in holding], Exports(warehouse).deliver())


def _current_holds(warehouse: Warehouse, holding: list[Path], users: Dropped) -> bool:
    link = warehouse.current_link
    if link.is_symlink():
        return link.readlink().name in {folder.name for folder in holding}
    return link.exists() and traces.may_hold(link, users)  # a copy that followed links has a folder there
