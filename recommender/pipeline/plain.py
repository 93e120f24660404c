"""`recommender.run`: the whole pipeline, without Prefect."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from recommender.answers.published import PublishedRun, open_warehouse
from recommender.api.estimator import as_estimator
from recommender.api.lineup import Lineup
from recommender.api.progress import Meter, metered
from recommender.errors import RecommenderError
from recommender.models.registry import MODELS, class_address
from recommender.pipeline.config import load_settings
from recommender.pipeline.run import start_run
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Job, Result, Stage, Steps, measured
from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

File = str | PathLike[str]


class _MeteredSteps(Steps):
    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self._meter = meter

    def execute(self, name: str, job: Job[Result]) -> tuple[Result, Stage]:
        return measured(name, job, self._meter.step(name))


def run(
    sources: File | Sequence[File],
    *,
    warehouse: File = DEFAULT_WAREHOUSE,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> PublishedRun:
    """Do what `recommender run` does, and open the new run. One that the gate holds back raises an error.

    `settings` are those of recommender.toml, which is not read. A section is a dict, and a reading option may
    also stand alone: `run("ratings.csv", top=20, als={"factors": 64}, missing=0)`. `models` may also hold
    classes and configured models, as for `compare`.
    """
    if not isinstance(sources, str | PathLike | list | tuple):
        raise RecommenderError(f"A run reads files, not a {type(sources).__name__}. Save it first, as with to_parquet.")
    alone = [name for name, value in settings.items() if not isinstance(value, dict)]  # `keep` is a section too
    reading = {name: settings.pop(name) for name in alone if name in ReadOptions.model_fields}
    named = [sources] if isinstance(sources, str | PathLike) else list(sources)
    settings = _with_models_as_text(settings)
    checked = load_settings(None, settings | {"sources": named, "reading": settings.get("reading", {}) | reading})
    with start_run(Warehouse(warehouse), checked, force) as started, metered(progress) as meter:
        outcome = run_stages(started, _MeteredSteps(meter))
    if outcome.held or outcome.failed_exports:
        raise RecommenderError(" ".join([outcome.message, *outcome.failed_exports]))
    return open_warehouse(warehouse, outcome.run_id)


def _with_models_as_text(settings: dict[str, Any]) -> dict[str, Any]:
    """Classes and configured models become the names, sections and variants that a run can record."""
    if (models := settings.get("models")) is None or isinstance(models, str):
        return settings
    lineup, names = Lineup(), []
    entrants = models if isinstance(models, Iterable) else [models]
    for label, given in models.items() if isinstance(models, Mapping) else ((None, one) for one in entrants):
        if label is None and isinstance(given, str):
            names.append(given)
            continue
        model = as_estimator(given)
        lineup.include(model._parts)
        names.append(label or lineup.free_name(model.name, model._member))
        if names[-1] not in MODELS or model._member.settings or names[-1] != model.name:
            lineup.include({names[-1]: model._member})
    sections = {name: own for name, (kind, own) in lineup.items() if name == class_address(kind)}
    variants = {name: {"model": class_address(kind), **own} for name, (kind, own) in lineup.items()}
    variants = {name: one for name, one in variants.items() if name not in sections} | settings.get("variants", {})
    for name in sections.keys() & settings.keys():
        raise RecommenderError(f"The settings of {name} are given twice: in models, and as {name}=.")
    return settings | sections | {"models": names, "variants": variants}
