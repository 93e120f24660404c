"""A run on a scheduler of the user's own, whose workers are other processes."""

import json
import os
import sys
from collections import defaultdict

import pytest
from recommender.flows.cli.main import main

from recommender import generation
from recommender.generation.files import write_catalogue, write_ratings
from recommender.warehouse.layout import Warehouse

OWN_MODELS = """
import time, numpy as np, recommender

class Level(recommender.Predictor):
    def fit(self, context):
        time.sleep(0.7)  # long enough for another worker to want it too
        self.level = float(self.train.mean)

    def predict(self, users, items):
        return np.full(len(users), self.level)

class Echo(recommender.Predictor):
    @classmethod
    def part_names(cls, settings, shape):
        return ("Level",)

    def fit(self, context):
        pass

    def predict(self, users, items):
        return self.parts["Level"].predict(users, items)

class Rare(recommender.Model):
    def fit(self, context):
        self.scores = -self.train.item_counts.astype(np.float32)

    def score(self, users, items):
        return np.tile(self.scores[items], (len(users), 1))
"""
# Each worker notes its fits and its lists.
SPY = """
import json, os
from recommender.evaluation.trainer import Trainer
from recommender.lists.recommender import Recommender

def note(*work):
    with open({log!r}, "a") as log:
        log.write(json.dumps([os.getpid(), *work]) + "\\n")

def fit_with(self, name, settings, *more, fit_with=Trainer.fit_with, **named):
    note("fit", name, len(self.train), settings.model_dump_json())
    return fit_with(self, name, settings, *more, **named)

def recommend(self, users, *more, recommend=Recommender.recommend, **named):
    note("lists", self.ranker.name, len(users), str(users[0]))
    return recommend(self, users, *more, **named)

Trainer.fit_with, Recommender.recommend = fit_with, recommend
"""


@pytest.fixture(scope="module")
def cluster(prefect_api, tmp_path_factory):
    from distributed import LocalCluster

    folder = tmp_path_factory.mktemp("cluster")
    (folder / "spy.py").write_text(SPY.format(log=str(folder / "work")))
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0, "preload": [str(folder / "spy.py")]}
    no_pages = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(host="127.0.0.1", env={"RECOMMENDER_THREADS": "1"}, **workers, **no_pages) as started:
        started.log = folder / "work"
        yield started


@pytest.fixture
def on_both(cluster, tmp_path, monkeypatch, contents):
    """Runs with and without the cluster, compares the tables, and gives the workers that did each piece of work."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dask_models.py").write_text(OWN_MODELS)
    cluster.log.write_text("")

    def run(settings, source):
        (tmp_path / "recommender.toml").write_text(settings)
        assert main(["run", str(source), "--set", f"dask.scheduler={cluster.scheduler_address}"]) == 0
        assert main(["run", str(source), "--warehouse", "alone"]) == 0
        assert contents(Warehouse("warehouse")) == contents(Warehouse("alone"))
        doers = defaultdict(set)
        for process, *work in map(json.loads, cluster.log.read_text().splitlines()):
            doers[tuple(work)].add(process)
        assert os.getpid() not in set().union(*doers.values())
        assert [work for work, processes in doers.items() if len(processes) > 1] == []
        return doers

    yield run
    sys.modules.pop("dask_models", None)


def test_the_signals_of_next_are_fitted_side_by_side_and_its_lists_are_sharded(on_both, tmp_path):
    made = generation.events(700, 200, 12_000, seed=1)
    write_ratings(made, tmp_path / "events.csv")
    write_catalogue(made, tmp_path / "items.csv")
    settings = 'models = ["next"]\nnext.signals = ["dask_models:Rare"]\nitems = "items.csv"\n'
    doers = on_both(f"{settings}top = 5000", "events.csv")  # such long lists are made 200 at a time

    def doers_of(kind, size=None):
        return set().union(*(doers[work] for work in doers if work[0] == kind and size in (None, work[2])))

    validation, train, everything = sorted(size for kind, name, size, _ in doers if (kind, name) == ("fit", "Rare"))
    assert [len(doers_of("fit", size)) for size in (validation, train, everything)] == [2, 2, 2]
    assert sorted(size for kind, name, size, _ in doers if (kind, name) == ("lists", "next")) == [100, 200, 200, 200]
    assert len(doers_of("lists")) == 2


def test_two_models_that_want_one_validation_fit_share_it(on_both, example):
    variants = "".join(f'variants.{name}.model = "dask_models:Echo"\n' for name in "ab")
    doers = on_both(f'models = ["a", "b", "dask_models:Level"]\n{variants}', example / "ratings.csv")
    assert len([work for work in doers if work[:2] == ("fit", "Level")]) == 3  # on validation, train and everything
