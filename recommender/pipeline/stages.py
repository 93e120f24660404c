"""The order of a run. `steps` decides where each stage runs, and whether Prefect sees it."""

import logging

from recommender.pipeline import finishing, fitting, monitoring, scoring
from recommender.pipeline import ingesting as inputs
from recommender.pipeline.outcome import Outcome
from recommender.pipeline.run import Run
from recommender.pipeline.steps import Steps

log = logging.getLogger("recommender")

# The first word of each step's name, in order, for showing how far a run has come.
STAGES = (
    "ingest",
    "split",
    "fit",
    "evaluate",
    "choose",
    "refit",
    "save",
    "score",
    "write",
    "check",
    "monitor",
    "report",
    "publish",
)


def run_stages(run: Run, steps: Steps) -> Outcome:
    data = steps.run("ingest", inputs.ingest, run)
    experiment = steps.run("split", fitting.split, run, data)
    for warning in experiment.plan.warnings:
        log.warning("%s", warning)
    for wave in experiment.plan.waves:
        steps.each("fit", experiment.fit, wave, progress=True)
    steps.each("evaluate", experiment.evaluate, experiment.plan.reported)
    choice = steps.run("choose", fitting.choose, run, data, experiment)
    for wave in experiment.plan.recipe.waves(experiment.refit_order(choice), experiment.plan.shape):
        steps.each("refit", experiment.refit, wave, progress=True)
    shards = steps.run("save models", scoring.save_models, run, experiment, choice)
    steps.each("score", scoring.score, shards, progress=True)
    steps.run("write tables", scoring.write_tables, run, data, experiment, choice, shards)
    del data, experiment, shards  # most of the memory; the rest works from the files
    held = steps.run("check", finishing.check, run)
    steps.run("monitor", monitoring.score_earlier_lists, run, held)
    report = steps.run("report", finishing.report, run, choice, held, steps.stages)
    return steps.run("publish", finishing.publish, run, choice, held, report, steps.stages)
