"""The Dask cluster that fits and scoring shards run on, when the settings ask for one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.task_runners import TaskRunner

from recommender.errors import RecommenderError
from recommender.kernels.threads import thread_count
from recommender.pipeline.config import DaskSettings

from .server import LOOPBACK

NO_WEB_PAGES: dict[str, list[str]] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}


@contextmanager
def dask_runner(settings: DaskSettings) -> Iterator[TaskRunner[Any]]:
    try:
        from dask import config
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise RecommenderError(
            "Dask is not installed. Install recommender with its extra: pip install '.[dask]'"
        ) from None

    if settings.workers:
        local_cluster = {
            "n_workers": settings.workers,
            "threads_per_worker": 1,  # one fit at a time: the kernels bring their own threads
            "env": {"RECOMMENDER_THREADS": str(max(1, thread_count() // settings.workers))},
            "memory_limit": 0,  # Dask would restart a worker whose one large fit passes its even share
            "host": LOOPBACK,
            "security": True,  # keys made for this run alone: otherwise any local account could hand it code to run
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
            "silence_logs": logging.CRITICAL,
        }
        runner = DaskTaskRunner(cluster_kwargs=local_cluster)
    else:
        runner = DaskTaskRunner(address=settings.scheduler, client_kwargs={"timeout": 10})
    with config.set(NO_WEB_PAGES), runner:
        try:
            runner.client.wait_for_workers(1, timeout=300)
        except (OSError, ValueError) as error:
            place = settings.scheduler or "this machine"
            raise RecommenderError(f"No Dask cluster with a worker answers at {place}: {error}") from error
        yield runner
