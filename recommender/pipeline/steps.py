"""Runs a pipeline's steps, and notes each one's seconds and peak memory."""

import logging
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import psutil

from recommender.dataset.paging import release, trim_heap

log = logging.getLogger("recommender")

Result = TypeVar("Result")
Progress = Callable[[float], None]
Job = Callable[[Progress], Result]  # is given a function to call with the fraction done

SECONDS_BETWEEN_SAMPLES = 0.025
SECONDS_BETWEEN_LINES = 10.0
SECONDS_WORTH_A_LINE = 1.0  # the table `stages` has every step


class Stage(NamedTuple):
    """A row of the `stages` table."""

    stage: str
    seconds: float
    peak_memory_mb: float


class Steps:
    """Runs each step in this process. A subclass can hand them to an orchestrator instead."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []

    def run(self, name: str, function: Callable[..., Result], *arguments: Any) -> Result:
        """A step that must run in this process."""
        result, stage = self.execute(name, partial(_without_progress, function, arguments))
        self.record(stage)
        return result

    def each(self, verb: str, function: Callable[..., object], subjects: Iterable[Any], progress: bool = False) -> None:
        """A step for each subject. They are independent and leave their results on disk, so they may run anywhere."""
        self.spread(
            {
                f"{verb} {subject}": partial(function, subject)
                if progress
                else partial(_without_progress, function, (subject,))
                for subject in subjects
            }
        )

    def spread(self, jobs: dict[str, Job[object]]) -> None:
        for name, job in jobs.items():  # one at a time, as each already uses every core
            self.record(self.execute(name, job)[1])

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        return measured(name, job)

    def record(self, stage: Stage) -> None:
        self.stages.append(stage)
        if stage.seconds >= SECONDS_WORTH_A_LINE:
            log.info("%s: %.1f s", stage.stage, stage.seconds)


def measured(name: str, job: Job[Result], watch: Progress | None = None) -> tuple[Result, Stage]:
    """Run `job`. Its progress goes to `watch` and, now and then, to the log."""
    started = last_line = time.perf_counter()

    def progress(fraction: float) -> None:
        nonlocal last_line
        if time.perf_counter() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.perf_counter()
            log.info("%s: %.0f%% done", name, 100 * fraction, extra={"is_progress": True})
        if watch:
            watch(fraction)

    release()  # what this step needs of paged data, it will read again
    trim_heap()
    with _memory_samples() as samples:
        result = job(progress)
        seconds = time.perf_counter() - started
    return result, Stage(name, seconds, max(samples) / 1e6)


def _without_progress(function: Callable[..., Result], arguments: tuple[Any, ...], _: Progress) -> Result:
    return function(*arguments)


@contextmanager
def _memory_samples() -> Iterator[set[int]]:
    """The system knows only the peak of the process's whole life, so a stage that stays below that is sampled."""
    process, ended, earlier_peak = psutil.Process(), threading.Event(), _lifetime_peak()
    samples = {process.memory_info().rss}

    def sample() -> None:
        while not ended.wait(SECONDS_BETWEEN_SAMPLES):
            samples.add(process.memory_info().rss)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield samples
    finally:
        ended.set()
        sampler.join()
    if (peak := _lifetime_peak()) > earlier_peak:
        samples.add(peak)


def _lifetime_peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
