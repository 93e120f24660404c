import threading

import numpy as np
import pytest

from recommender.kernels.threads import in_parallel, over_rows


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("RECOMMENDER_THREADS", "3")


def test_jobs_run_side_by_side_and_answer_in_order():
    together = threading.Barrier(3, timeout=30)
    assert in_parallel(lambda job: (together.wait(), job * 2)[1], range(6)) == [0, 2, 4, 6, 8, 10]


def test_nested_jobs_do_not_wait_for_each_other():
    assert in_parallel(lambda row: sum(in_parallel(lambda cell: cell * row, range(5))), range(9)) == list(
        range(0, 90, 10)
    )


@pytest.mark.parametrize("failing", [0, 1, 49])
def test_a_failure_on_any_thread_reaches_the_caller(failing):
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda job: 1 / (job - failing), range(50))


def test_ranges_cover_every_row_once():
    work = np.append(0, np.random.default_rng(0).choice([0, 0, 5, 90_000], 300).cumsum())
    assert [row for span in over_rows(range, work) for row in span] == list(range(300))
