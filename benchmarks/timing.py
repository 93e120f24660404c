"""Times a call in this process, or a command as a whole process."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

RECOMMENDER = Path(sys.executable).with_name("recommender")
_MOST_REPEATS = 5
_SECONDS_OF_REPEATS = 10


class Measured(NamedTuple):
    """A time, and beside it how good the answer was."""

    seconds: float
    quality: float
    timings: int = 1  # `seconds` is the best of this many
    remark: str = ""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest single process
    output: str


class CommandFailed(Exception):
    """Its message is the last line that the command wrote to standard error."""


def once(call: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def fastest(call: Callable[[], Result], judge: Callable[[Result], float]) -> Measured:
    """`judge` gives the quality of the call's result, off the clock."""
    seconds, result = once(call)
    return _repeated(call, seconds, judge(result))


def fewest_sweeps(
    fit: Callable[[int], Result],
    judge: Callable[[Result], float],
    suffices: Callable[[float], bool],
    tries: Sequence[int],
) -> Measured:
    """The time of the first of `tries` whose quality suffices, or else of the last. Each is a fresh fit."""
    for sweeps in tries:
        seconds, result = once(partial(fit, sweeps))
        if suffices(quality := judge(result)):
            break
    return _repeated(partial(fit, sweeps), seconds, quality)._replace(remark=f"{sweeps} sweeps")


def wants_another(times: Sequence[float]) -> bool:
    """A time is the best of five, or of as many as start within ten seconds: other load only ever adds time."""
    return len(times) < _MOST_REPEATS and sum(times) < _SECONDS_OF_REPEATS


def _repeated(call: Callable[[], object], first: float, quality: float) -> Measured:
    times = [first]
    while wants_another(times):
        times.append(once(call)[0])
    return Measured(min(times), quality, len(times))


def run_command(*command: object, timeout: float | None = None) -> Finished:
    with tempfile.NamedTemporaryFile("r") as figures:
        launcher = [sys.executable, "-IS", str(Path(__file__).with_name("launcher.py")), figures.name]
        with subprocess.Popen(
            [*launcher, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                raise CommandFailed(f"stopped after {timeout:g} s") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        seconds, megabytes, status = map(float, figures.read().split() or (0, 0, process.returncode))
    if status:
        raise CommandFailed(errors.strip().rpartition("\n")[2] or f"exit status {status:g}")
    return Finished(seconds, megabytes, output)
