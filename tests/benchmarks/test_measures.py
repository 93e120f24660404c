"""The benchmarks themselves are not run here; the measures that they judge by are checked."""

import sys
from math import log2

import pytest

from benchmarks.jobs import JOBS
from benchmarks.metrics import ndcg, rmse
from benchmarks.speed import verdict
from benchmarks.timing import CommandFailed, Measured, run_command


def test_rmse_by_hand():
    assert rmse([1, 5], [4, 1]) == pytest.approx(12.5**0.5)


def test_ndcg_by_hand():
    lists = {"ann": ["a", "b", "c"], "bob": ["a"], "cy": ["a"]}
    relevant = {"ann": {"b", "z"}, "bob": {"a"}, "cy": set(), "unlisted": {"a"}}
    assert ndcg(lists, relevant) == pytest.approx(((1 / log2(3)) / (1 + 1 / log2(3)) + 1 + 0) / 3)


@pytest.mark.parametrize(
    ("job", "ours", "expected"),
    [
        ("als", Measured(1, 0.901), "met"),
        ("als", Measured(1, 0.5), "met"),
        ("als", Measured(1, 0.903), "MISSED: accuracy"),
        ("als", Measured(1, float("nan")), "MISSED: accuracy"),
        ("als", Measured(1.1, 0.9), "MISSED: speed"),
        ("top_n", Measured(1, 0.5), "MISSED: accuracy"),
    ],
)
def test_speed_counts_only_with_accuracy(job, ours, expected):
    assert verdict(JOBS[job], ours, Measured(3, 0.9)) == expected


def test_a_commands_peak_memory_is_its_own():
    finished = run_command(sys.executable, "-c", "print(len(b'x' * 50_000_000))")
    assert finished.output == "50000000\n"
    assert 50 < finished.peak_mb < 90


@pytest.mark.parametrize(("code", "message"), [("exit('no good')", "no good"), ("while True: pass", "stopped after")])
def test_a_command_that_fails_or_hangs_says_so(code, message):
    with pytest.raises(CommandFailed, match=message):
        run_command(sys.executable, "-Sc", f"from sys import exit\n{code}", timeout=2)
