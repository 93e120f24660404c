"""`recommender.run`: the whole pipeline, without Prefect."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from recommender.answers.published import PublishedRun, open_warehouse
from recommender.errors import RecommenderError
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Steps
from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

File = str | PathLike[str]


def run(
    sources: File | Sequence[File], *, warehouse: File = DEFAULT_WAREHOUSE, force: bool = False, **settings: Any
) -> PublishedRun:
    """Do what `recommender run` does, and open the new run. One that the gate holds back raises an error.

    `settings` are those of recommender.toml, which is not read. A section is a dict, and a reading option may
    also stand alone: `run("ratings.csv", top=20, als={"factors": 64}, missing=0)`.
    """
    if not isinstance(sources, str | PathLike | list | tuple):
        raise RecommenderError(f"A run reads files, not a {type(sources).__name__}. Save it first, as with to_parquet.")
    alone = [name for name, value in settings.items() if not isinstance(value, dict)]  # `keep` is a section too
    reading = {name: settings.pop(name) for name in alone if name in ReadOptions.model_fields}
    named = [sources] if isinstance(sources, str | PathLike) else list(sources)
    checked = load_settings(None, settings | {"sources": named, "reading": settings.get("reading", {}) | reading})
    with start_run(Warehouse(warehouse), checked, force) as started:
        outcome = run_stages(started, Steps())
    if outcome.held or outcome.failed_exports:
        raise RecommenderError(" ".join([outcome.message, *outcome.failed_exports]))
    return open_warehouse(warehouse, outcome.run_id)
