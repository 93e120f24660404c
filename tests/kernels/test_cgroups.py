import os

import pytest

from recommender.evaluation.capacity import memory_limit
from recommender.kernels import cgroups, threads

SYSTEMD_UNIT = {
    "cgroup": "0::/batch.slice/nightly.service",
    "mountinfo": "30 24 0:26 / {0}/v2 rw shared:4 - cgroup2 cgroup2 rw",
    "v2/batch.slice/memory.max": "500000000",
    "v2/batch.slice/cpu.max": "max 100000",
    "v2/batch.slice/nightly.service/memory.max": "max",
    "v2/batch.slice/nightly.service/cpu.max": "250000 100000",
    "v2/other.slice/memory.max": "1",
}
OLD_CONTAINER = {
    "cgroup": "4:memory:/docker/abc/job\n2:cpu,cpuacct:/docker/abc\n0::/",
    "mountinfo": "1 0 0:1 /docker/abc {0}/m rw - cgroup cgroup rw,memory\n"
    "2 0 0:2 /docker/abc {0}/c rw - cgroup cgroup rw,cpu,cpuacct",
    "m/memory.limit_in_bytes": "9223372036854771712",
    "m/job/memory.limit_in_bytes": "500000000",
    "c/cpu.cfs_quota_us": "150000",
    "c/cpu.cfs_period_us": "50000",
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores, and the given files in place of the system's."""

    def having(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.format(tmp_path) + "\n")

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "_cpu_quota", threads._cpu_quota.__wrapped__)
    monkeypatch.delenv("RECOMMENDER_THREADS", raising=False)
    return having


@pytest.mark.parametrize("files", [SYSTEMD_UNIT, OLD_CONTAINER])
def test_the_tightest_limit_above_the_process_applies(machine, files):
    machine(files)
    assert (memory_limit(), threads.thread_count()) == (500_000_000, 3)


@pytest.mark.parametrize("files", [{}, OLD_CONTAINER | {"c/cpu.cfs_quota_us": "-1", "m/job/memory.limit_in_bytes": ""}])
def test_without_limits_it_has_the_machine(machine, files):
    machine(files)
    assert 500_000_000 < memory_limit() < 2**60
    assert threads.thread_count() == 64
