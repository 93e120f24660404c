"""From the refitted models to the published tables: every user's list, a shard at a time, and the rest."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from recommender.dataset.arrays_on_disk import load_tables, save_arrays
from recommender.dataset.events import Events
from recommender.evaluation.experiment import Experiment
from recommender.evaluation.leaderboard import Choice
from recommender.kernels.threads import thread_count
from recommender.lists.recommender import Recommender
from recommender.lists.rules import Rules
from recommender.models.own import Imports, import_again, imported
from recommender.pipeline.data_tables import write_macro_tables
from recommender.pipeline.figures import figures_of
from recommender.pipeline.ingesting import Inputs
from recommender.pipeline.model_tables import model_tables
from recommender.pipeline.run import Run
from recommender.pipeline.steps import Progress
from recommender.warehouse.layout import MODELS_FOLDER
from recommender.warehouse.tables import arrow_schema, write_missing_tables, write_table

MOST_PREDICTIONS = 1_000_000
SHARD_USERS = 50_000
CLUSTER_SHARDS = 8  # if there are that many batches; each shard has to load the models
# Batches depend on the data alone, not on the shards, so that the lists are the same wherever they are made.
BATCH_USERS = 10_000
BATCH_ROWS = 1_000_000


class SavedModels:
    """Loaded once for all the shards of a process, as a first list takes several passes over all the events."""

    def __init__(self, folder: Path, events: Events | None = None) -> None:
        self._folder, self._events = folder, events
        self._loaded: Recommender | None = None

    @property
    def recommender(self) -> Recommender:
        if self._loaded is None:  # on a copy of the events, so that what it works out from them can be let go
            self._loaded = Recommender.load(self._folder, self._events and replace(self._events))
        return self._loaded

    def unload(self) -> None:
        self._loaded = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedModels, (self._folder,)


@dataclass(frozen=True)
class Shard:
    """A range of users, and where to find all that their lists need."""

    start: int
    stop: int
    top: int
    models: SavedModels
    work: Path
    imports: Imports = field(default_factory=imported)

    def __str__(self) -> str:
        return f"users {self.start + 1}-{self.stop}"

    @property
    def batches(self) -> dict[range, Path]:
        size = _batch_users(self.top)
        starts = range(self.start, self.stop, size)
        return {range(start, min(start + size, self.stop)): self.work / f"lists-{start}" for start in starts}


def save_models(run: Run, experiment: Experiment, choice: Choice) -> list[Shard]:
    """Save the chosen models and the rules where any worker can load them, and share out the users."""
    recommender = experiment.recommender(choice)
    models = SavedModels(run.folder / MODELS_FOLDER, recommender.events)
    experiment.release_evaluated_fits()
    recommender.save(run.folder / MODELS_FOLDER)
    experiment.final.page_out(run.work)
    experiment.rules.save(run.work / "rules")
    n_users, batch = recommender.events.n_users, _batch_users(run.settings.top)
    most = min(SHARD_USERS, n_users // CLUSTER_SHARDS) if run.settings.dask.is_used else SHARD_USERS
    size = batch * max(1, most // batch)
    starts = range(0, n_users, size)
    return [Shard(start, min(start + size, n_users), run.settings.top, models, run.work) for start in starts]


def _batch_users(top: int) -> int:
    return min(BATCH_USERS, math.ceil(BATCH_ROWS / top))


def score(shard: Shard, progress: Progress) -> None:
    import_again(shard.imports)
    recommender, rules = shard.models.recommender, Rules.load(shard.work / "rules")
    for users, folder in shard.batches.items():
        lists = recommender.recommend(recommender.events.users.text[users.start : users.stop], shard.top, rules)
        save_arrays(folder, {"lists": lists})
        progress((users.stop - shard.start) / (shard.stop - shard.start))


def write_tables(run: Run, data: Inputs, experiment: Experiment, choice: Choice, shards: list[Shard]) -> None:
    shards[0].models.unload()  # which frees the histories that the lists needed
    recommender = shards[0].models.recommender  # as saved, so that the tables say what later calls of `predict` will
    run.finish_background_work()
    tables = model_tables(experiment, choice) | {
        "recommendations": _lists(shards),
        "predictions": _predictions(recommender, shards),
    }
    with ThreadPoolExecutor(thread_count()) as pool:
        writes = [pool.submit(write_table, run.folder, name, rows) for name, rows in tables.items()]
        writes.append(pool.submit(write_macro_tables, run.folder, recommender, data.allowed_items, run.settings.top))
    for write in writes:
        write.result()
    write_missing_tables(run.folder)
    run.attempt.figures = figures_of(run, choice)


def _lists(shards: list[Shard]) -> Iterator[pa.Table]:
    return (load_tables(folder)["lists"] for shard in shards for folder in shard.batches.values())


def _predictions(recommender: Recommender, shards: list[Shard]) -> Iterator[pa.Table]:
    if recommender.predictor is None:
        return iter(())
    is_small = recommender.n_unrated <= MOST_PREDICTIONS
    parts = [recommender.predict(*recommender.unrated_pairs())] if is_small else _lists(shards)
    return (part.select(arrow_schema("predictions").names) for part in parts)
