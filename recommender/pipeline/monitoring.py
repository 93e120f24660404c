"""Scores the lists of the earlier published runs on what has arrived since each of them."""

import glob
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recommender.dataset.events import Events
from recommender.evaluation.live import Sequel
from recommender.evaluation.metrics import LIST_LENGTH
from recommender.evaluation.significance import Contest
from recommender.lists.recommender import Recommender
from recommender.lists.rules import Rules
from recommender.models.registry import fallback_name
from recommender.models.saving import load_model
from recommender.pipeline.run import Run
from recommender.pipeline.saved_data import fitted_events, own_events, saved_filters
from recommender.sources.dropping import NOBODY
from recommender.sql import statement
from recommender.warehouse.connection import offline_connection
from recommender.warehouse.damage import damaged_files
from recommender.warehouse.history import Status
from recommender.warehouse.layout import MODELS_FOLDER
from recommender.warehouse.record import read_record
from recommender.warehouse.tables import table_path

# Each earlier run costs a pass over the rows, so larger data has fewer of them scored.
FEWEST_RUNS, MOST_RUNS, MOST_ROWS = 3, 60, 100_000_000


def score_earlier_lists(run: Run, held: str | None) -> None:
    """Note the scores in the history, which is saved when the run is published. Suspect data judges nothing."""
    if held or run.attempt.rebuilt_from:
        return
    events, kept = fitted_events(run.folder), {folder.name: folder for folder in run.warehouse.runs()}
    earlier = [one for one in run.writer.history.attempts if one.status is Status.PUBLISHED and one.run_id in kept]
    for attempt in earlier[-np.clip(MOST_ROWS // len(events), FEWEST_RUNS, MOST_RUNS) :]:
        if not damaged_files(folder := kept[attempt.run_id]) and (rows := _scores(folder, events)):
            attempt.live = [row | {"scored_by": run.attempt.run_id} for row in rows]


def _scores(folder: Path, events: Events) -> list[dict[str, Any]]:
    """A row for the run's ranker and one for its yardstick, or none if no user of it has liked anything since."""
    [scoring] = pq.ParquetFile(table_path(folder, "scoring")).read().to_pylist()
    old, settings = own_events(folder), read_record(folder)["settings"]
    liked = scoring.get("liked", settings["liked"])  # format 1 has it only where it was set
    sequel = Sequel.of(old, events, old.liked if liked is None else liked)
    if not len(sequel.users):
        return []
    ranker, fitted = scoring["ranker"], fitted_events(folder)
    scores = {ranker: sequel.ndcg(_published_lists(folder, sequel.users.text))}
    if (yardstick := fallback_name(fitted.shape)) != ranker:
        model = load_model(yardstick, folder / MODELS_FOLDER, fitted, {})
        rules = Rules.of(*saved_filters(folder, fitted, NOBODY), settings)
        n = min(scoring["top"], LIST_LENGTH)
        scores[yardstick] = sequel.ndcg(Recommender(model, model).recommend(sequel.users.text, n, rules))
    contest = Contest(scores, np.ones(len(sequel.users)))
    return [
        {
            "model": name,
            "n_users": len(ndcg),
            "ndcg": float(ndcg.mean()),
            "hit_rate": float((ndcg > 0).mean()),
            "chosen": name == ranker,
            "yardstick": name == yardstick,
            "beyond_noise": contest.differ(name, ranker),
        }
        for name, ndcg in scores.items()
    ]


def _published_lists(folder: Path, users: pa.Array) -> pa.Table:
    with offline_connection(local_files=True) as connection:
        connection.register("asked", pa.table({"user_id": users}))
        given = {"file": glob.escape(str(table_path(folder, "recommendations"))), "length": LIST_LENGTH}
        return connection.sql(statement("monitoring/published_lists"), params=given).to_arrow_table()
