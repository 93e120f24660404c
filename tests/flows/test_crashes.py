"""Real runs that are killed, run out of disk or collide, while another process queries."""

import logging
import multiprocessing
import os
import random
import resource
import signal
import threading
import time
from contextlib import contextmanager

import duckdb
import pytest
from recommender.flows.cli.main import main

from recommender.errors import RecommenderError
from recommender.pipeline.stages import STAGES
from recommender.pipeline.steps import Steps
from recommender.warehouse.history import History
from recommender.warehouse.layout import Warehouse

forked = multiprocessing.get_context("fork")  # a fork has the libraries and kernels loaded already


class Dying(Steps):
    """Is killed `delay` seconds into a stage, or else at that stage's end."""

    def __init__(self, stage, delay):
        super().__init__()
        self.stage, self.delay = stage, delay

    def execute(self, name, job):
        if not name.startswith(self.stage):
            return super().execute(name, job)
        threading.Timer(self.delay, self.die).start()
        super().execute(name, job)
        return self.die()

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)


def start(function, *arguments, **keywords):
    process = forked.Process(target=function, args=arguments, kwargs=keywords)
    process.start()
    return process


def read_until(stop, warehouse, n_reads):
    """Runs differ in the length of their lists, which two tables give, and must agree on."""
    while not stop.is_set():
        with duckdb.connect(warehouse.catalog_link, read_only=True) as connection:
            [(top,)] = connection.sql("select top from scoring").fetchall()
            time.sleep(0.1)
            assert connection.sql("select count(*) from recommendations").fetchall() == [(120 * top,)]
            assert connection.sql("select count(*) from runs").fetchall() != [(0,)]
        n_reads.value += 1


@contextmanager
def constant_reader(warehouse):
    stop, n_reads = forked.Event(), forked.Value("i")
    reader = start(read_until, stop, warehouse, n_reads)
    try:
        yield
    finally:
        stop.set()
        reader.join()
    assert reader.exitcode == 0
    assert n_reads.value > 0


def assert_no_debris(warehouse):
    published = {attempt.run_id for attempt in History(warehouse).attempts if attempt.status == "published"}
    assert {folder.name for folder in warehouse.runs_folder.iterdir()} == published
    left = {path.name for path in warehouse.root.iterdir()} | {path.name for path in warehouse.work_folder.iterdir()}
    assert left == {".work", "catalog.duckdb", "current", "history", "runs", "store.duckdb", "store.lock"}


def test_a_kill_at_any_stage_leaves_one_whole_run(warehouse, tmp_path, example, plain_run, contents):
    source, chance, timed = tmp_path / "ratings.csv", random.Random(0), Steps()
    source.write_bytes((example / "ratings.csv").read_bytes())
    plain_run(warehouse, source, top=1)
    plain_run(warehouse, source, top=1, steps=timed)  # now with nothing left to load
    seconds = {stage.stage.split()[0]: stage.seconds for stage in timed.stages}

    with constant_reader(warehouse):
        for turn, stage in enumerate([*STAGES, *["publish"] * 4, "ingest"]):
            text = source.read_text()
            source.write_text(text + text.splitlines(keepends=True)[-1])  # so that ingest has work to be caught at
            before, steps = warehouse.current(), Dying(stage, chance.uniform(0, 1.2) * seconds[stage])
            victim = start(plain_run, warehouse, source, top=2 + turn % 3, steps=steps)
            victim.join()
            assert victim.exitcode == -signal.SIGKILL
            was_published = warehouse.current() != before
            assert stage == "publish" or not was_published
            if stage != "ingest":
                assert main(["status", "--warehouse", str(warehouse.root)]) == (0 if was_published else 1)
        plain_run(warehouse, source)

    assert_no_debris(warehouse)
    clean = Warehouse(tmp_path / "clean")
    plain_run(clean, source)
    assert contents(warehouse) == contents(clean)


@pytest.mark.parametrize("room", [0, 6_000, 100_000])
def test_a_full_disk_loses_nothing(warehouse, example, plain_run, room):
    def run_out_of_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        logging.disable()
        with pytest.raises(RecommenderError, match=r"no space left.*Nothing was published or lost"):
            plain_run(warehouse, example / "ratings.csv")

    good = plain_run(warehouse, example / "ratings.csv")
    cramped = start(run_out_of_room)
    cramped.join()
    assert cramped.exitcode == 0
    assert warehouse.current() == good.folder
    assert main(["status", "--warehouse", str(warehouse.root)]) == 1
    assert plain_run(warehouse, example / "ratings.csv").folder == warehouse.current()
    assert_no_debris(warehouse)


def test_two_runs_started_together_take_turns(warehouse, tmp_path, example, plain_run):
    def run():
        logging.getLogger("recommender").addHandler(logging.FileHandler(tmp_path / "log"))
        plain_run(warehouse, example / "ratings.csv")

    both = [start(run), start(run)]
    for process in both:
        process.join()
    assert [process.exitcode for process in both] == [0, 0]
    first, second = History(warehouse).attempts
    assert first.finished_at < second.started_at
    assert warehouse.current().name == second.run_id
    assert (tmp_path / "log").read_text().count("Another run is writing") == 1
    assert_no_debris(warehouse)
