"""The stages around the fits. The fits themselves are the experiment's own methods."""

import logging
from importlib import import_module

from recommender.evaluation.experiment import Experiment
from recommender.pipeline.data_tables import write_data_tables
from recommender.pipeline.ingesting import Inputs
from recommender.pipeline.run import Run

log = logging.getLogger("recommender")


def split(run: Run, data: Inputs) -> Experiment:
    experiment = Experiment.prepare(data.ratings, data.test, run.settings, run.work / "experiment")
    for note in experiment.notes:
        run.note(note)
    if experiment.is_split:
        log.info("Comparing %s on the %s split.", ", ".join(experiment.reported), experiment.split_name)
    run.in_background(write_data_tables, run.folder, data.ratings, data.allowed_items, data.excluded_pairs)
    run.in_background(import_module, "recommender.report.build")
    return experiment
