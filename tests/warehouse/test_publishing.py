"""Publishing, rollback, retention and status, on stand-in runs of two small files."""

import errno
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys
import zlib
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import duckdb
import pyarrow.parquet as pq
import pytest

from recommender.errors import RecommenderError
from recommender.warehouse.health import alerts, observed_history
from recommender.warehouse.history import Figures, History
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.publishing import writing
from recommender.warehouse.retention import RetentionSettings, expired

SCORES = {"model": "als", "test_rmse": 0.8, "test_mae": 0.6, "improvement_pct": 20.0, "n_test": 9, "chosen": True}
FIGURES = Figures(50, 5, 10, "als", "als", 3.5, test_rmse=0.8, models=[SCORES], top=10)
FILES = ["catalog.duckdb", "models", "models/weights"]


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "warehouse")


def checksum(text):
    return [len(text), zlib.crc32(text.encode())]


def publish(warehouse, reason=None, source_age=timedelta(0), **keep):
    with writing(warehouse) as writer, writer.attempt(["ratings.csv"]) as attempt:
        built = writer.work_folder(attempt) / "run"
        (built / "models").mkdir(parents=True)
        (built / "models/weights").write_text(attempt.run_id)
        (built / "catalog.duckdb").write_text(attempt.run_id)
        record = {"format_version": 2, "run_id": attempt.run_id, "started_at": attempt.started_at.isoformat()}
        record |= {"held": reason, "settings": {"sources": []}, "figures": asdict(FIGURES)}
        record |= {"files": FILES, "checksums": {"catalog.duckdb": checksum(attempt.run_id)}}
        (built / "run.json").write_text(json.dumps(record))
        attempt.figures, attempt.newest_source_at = FIGURES, attempt.started_at - source_age
        writer.publish(attempt, built, reason)
        writer.prune(RetentionSettings(**keep))
    return attempt.run_id


def fail(warehouse, message):
    with pytest.raises(RecommenderError), writing(warehouse) as writer, writer.attempt([]):
        raise RecommenderError(message)


def promote(warehouse, run_id):
    with writing(warehouse) as writer:
        writer.promote(run_id)


def kept(warehouse):
    return {folder.name for folder in warehouse.runs_folder.iterdir()}


def alarms(warehouse, max_age=None):
    return " ".join(alerts(observed_history(warehouse), max_age, datetime.now(UTC)))


def test_a_held_run_is_kept_and_changes_nothing_until_it_is_promoted(warehouse):
    good, held = publish(warehouse), publish(warehouse, "Too few.")
    assert warehouse.catalog_link.read_text() == good
    assert f"{held}, is held back. Too few." in alarms(warehouse)
    promote(warehouse, held)
    assert warehouse.catalog_link.read_text() == held
    assert not alarms(warehouse)
    promote(warehouse, good)
    assert warehouse.catalog_link.read_text() == good
    assert not alarms(warehouse)


def test_a_failure_raises_the_alarm_until_the_next_success_which_forgets_its_text(warehouse):
    assert "No run is published" in alarms(warehouse)
    assert not warehouse.root.exists()
    good = publish(warehouse)
    fail(warehouse, "Line 3 is bad: alice,7,x")
    assert "failed. Line 3 is bad" in alarms(warehouse)
    assert warehouse.current().name == good
    publish(warehouse)
    assert not alarms(warehouse)
    assert "alice" not in History(warehouse).file.read_text()


def test_an_attempt_under_way_is_no_failure(warehouse):
    publish(warehouse)
    with writing(warehouse) as writer, writer.attempt([]):
        assert [attempt.status for attempt in observed_history(warehouse).attempts] == ["published", "running"]
        assert not alarms(warehouse)


def test_old_sources_raise_the_alarm(warehouse):
    publish(warehouse, source_age=timedelta(hours=30))
    assert "30.0 hours ago" in alarms(warehouse, timedelta(hours=29))
    assert not alarms(warehouse, timedelta(hours=31))


def test_a_date_in_the_future_does_not_make_a_source_fresh(warehouse):
    publish(warehouse, source_age=-timedelta(hours=30))
    later = datetime.now(UTC) + timedelta(hours=37)
    assert not alarms(warehouse, timedelta(hours=36))
    assert "37.0 hours ago" in alerts(History(warehouse), timedelta(hours=36), later)[0]
    assert "in the future" in alarms(warehouse, timedelta(hours=29))


def raised_from(cause):
    error = RecommenderError("It cannot be used.")
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "is_full"),
    [
        (RecommenderError("Line 3 is bad: a,'10 requested and 4 written',No space left on device"), False),
        (ValueError("3 requested and 2 written"), False),
        (FileNotFoundError(errno.ENOENT, "No such file", "File too large, requested and sent.csv"), False),
        (raised_from(duckdb.ConversionException("Could not convert 'Disk quota exceeded'")), False),
        (OSError("4096 requested and 12 written"), True),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), True),
        (raised_from(duckdb.IOException('Could not write file "x": No space left on device')), True),
    ],
)
def test_only_a_failed_write_is_called_a_full_disk(warehouse, error, is_full):
    with pytest.raises((type(error), RecommenderError)), writing(warehouse) as writer, writer.attempt([]):
        raise error
    assert ("no space left on the disk" in alarms(warehouse)) == is_full


def test_good_and_held_runs_are_counted_apart_and_figures_outlive_them(warehouse):
    keep = {"good": 2, "held": 1, "days": 0}
    good = [publish(warehouse, **keep) for _ in range(3)]
    held = [publish(warehouse, "No.", **keep) for _ in range(3)]
    assert kept(warehouse) == {*good[1:], held[2]}
    runs = pq.read_table(warehouse.history_folder / "runs.parquet").to_pydict()
    assert runs["run_id"] == good + held
    assert runs["kept"] == [False, True, True, False, False, True]
    assert pq.read_table(warehouse.history_folder / "rmse_history.parquet")["test_rmse"].to_pylist() == [0.8] * 6


def test_a_run_stays_a_week_after_it_stops_being_current_and_the_current_one_for_ever(warehouse):
    first, second, third = (publish(warehouse, good=1) for _ in range(3))
    promote(warehouse, first)

    def expired_after(days):
        later = datetime.now(UTC) + timedelta(days=days)
        return {folder.name for folder in expired(History(warehouse), RetentionSettings(good=0), later)}

    assert expired_after(6.9) == set()
    assert expired_after(7.1) == expired_after(999) == {second, third}


def test_only_what_the_pipeline_wrote_is_deleted(warehouse):
    old = warehouse.runs_folder / publish(warehouse)
    shutil.copytree(old, warehouse.runs_folder / "20200101-000000-abcd")
    theirs = [old / "notes.txt", old / "models/mine", warehouse.runs_folder / "a.txt", warehouse.work_folder / "b"]
    for file in theirs:
        file.write_text("mine")
    new = publish(warehouse, good=0, days=0)
    assert all(file.read_text() == "mine" for file in theirs)
    assert not (old / "catalog.duckdb").exists()
    assert {folder.name for folder in warehouse.runs()} == {"20200101-000000-abcd", new}


def test_an_old_run_with_a_damaged_record_is_removed_all_the_same(warehouse):
    (warehouse.runs_folder / publish(warehouse) / "run.json").write_text("{")
    assert {publish(warehouse, good=0, days=0)} == kept(warehouse)


def test_an_old_run_that_cannot_be_removed_stops_nothing(warehouse, caplog):
    (warehouse.runs_folder / publish(warehouse) / ".removing.json").mkdir()
    publish(warehouse, good=0, days=0)
    assert publish(warehouse, good=0, days=0) == warehouse.current().name
    assert "could not be removed" in caplog.text


@pytest.mark.parametrize("name", ["current", "catalog.duckdb", "store.duckdb"])
def test_a_folder_with_someone_elses_files_is_refused(warehouse, name):
    warehouse.root.mkdir()
    (warehouse.root / name).write_text("mine")
    with pytest.raises(RecommenderError, match="is not a warehouse"):
        publish(warehouse)
    assert [(file.name, file.read_text()) for file in warehouse.root.iterdir()] == [(name, "mine")]


def test_a_copy_that_followed_the_links_works_on(warehouse, tmp_path):
    first = publish(warehouse)
    copy = Warehouse(shutil.copytree(warehouse.root, tmp_path / "copy"))
    assert (copy.current() / "catalog.duckdb").read_text() == first
    assert History(copy).current().run_id == first
    second = publish(copy)
    assert copy.catalog_link.read_text() == second
    assert warehouse.catalog_link.read_text() == first


def test_a_newer_format_is_refused(warehouse):
    publish(warehouse)
    History(warehouse).file.write_text('{"format_version": 99}')
    with pytest.raises(RecommenderError, match="newer recommender"):
        publish(warehouse)


def publish_and_die_at(warehouse, fatal_change, held):
    changes = itertools.count()

    def count(event, _):
        if event in ("os.rename", "os.remove", "os.rmdir", "os.symlink", "os.mkdir") and next(changes) == fatal_change:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    publish(warehouse, held, good=1, days=0)


@pytest.mark.parametrize("held", [None, "No."])
def test_death_before_any_change_to_the_disk_loses_nothing(warehouse, held):
    for fatal_change in itertools.count():
        before = publish(warehouse, good=1, days=0)
        assert not list(warehouse.work_folder.iterdir())
        statuses = {attempt.run_id: attempt.status for attempt in History(warehouse).attempts}
        assert [statuses[run_id] for run_id in kept(warehouse) if statuses[run_id] != "held"] == ["published"]

        arguments = warehouse, fatal_change, held
        victim = multiprocessing.get_context("fork").Process(target=publish_and_die_at, args=arguments)
        victim.start()
        victim.join()

        current = warehouse.current().name
        assert warehouse.catalog_link.read_text() == (warehouse.current_link / "models/weights").read_text() == current
        last = observed_history(warehouse).attempts[-1]
        assert (last.status == "published") == (last.run_id == current) == (not alarms(warehouse))
        assert current == before or not held
        if victim.exitcode == 0:
            break
        assert victim.exitcode == -signal.SIGKILL
    assert fatal_change > 15
