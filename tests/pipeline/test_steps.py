import time

import numpy as np

from recommender.pipeline import steps


def test_each_stage_gets_its_own_time_and_peak():
    def hungry():
        held = np.ones(25_000_000)
        time.sleep(0.2)
        return len(held)

    runner = steps.Steps()
    assert runner.run("hungry", hungry) == 25_000_000
    runner.each("rest", time.sleep, [0, 0.1])
    first, second, third = runner.stages
    assert [stage.stage for stage in runner.stages] == ["hungry", "rest 0", "rest 0.1"]
    assert first.seconds >= 0.2
    assert third.seconds >= 0.1
    assert first.peak_memory_mb - second.peak_memory_mb > 150


def test_a_long_step_logs_its_progress(monkeypatch):
    lines, watched = [], []
    monkeypatch.setattr(steps, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(steps.log, "info", lambda text, *values, **_: lines.append(text % values))
    steps.measured("fit als", lambda progress: progress(0.4), watched.append)
    assert (lines, watched) == (["fit als: 40% done"], [0.4])


def test_only_a_slow_step_gets_a_line(monkeypatch):
    lines, runner = [], steps.Steps()
    monkeypatch.setattr(steps.log, "info", lambda text, *values: lines.append(text % values))
    for stage in (steps.Stage("split", 0.04, 100), steps.Stage("fit als", 3.0, 100)):
        runner.record(stage)
    assert (lines, len(runner.stages)) == (["fit als: 3.0 s"], 2)
