"""The stages around the fits. The fits themselves are the experiment's own methods."""

import logging
from importlib import import_module

from recommender.dataset.events import Events
from recommender.dataset.kinds import undoes
from recommender.evaluation.experiment import Experiment
from recommender.evaluation.leaderboard import Choice
from recommender.evaluation.meaning import has_one_rating_value, interpreted
from recommender.lists.rules import Rules
from recommender.lists.variety import Groups
from recommender.pipeline.data_tables import write_data_tables
from recommender.pipeline.ingesting import Inputs
from recommender.pipeline.run import Run

log = logging.getLogger("recommender")

_MOST_IN_MEMORY = 20_000_000  # events


def split(run: Run, data: Inputs) -> Experiment:
    if len(data.events) > _MOST_IN_MEMORY:
        data.events = data.events.paged_to(run.work)
    settings, events, test = run.settings, data.events, data.test
    if has_one_rating_value(events):
        run.note(
            "Every rating is the same, so the rows are taken as events: there are lists, but no predicted ratings."
        )
        events = events.without_ratings()
    events = interpreted(events, settings)
    if test is not None and settings.weights:
        test = test.weighted(settings.weights)
    rules = Rules.of(data.allowed_items, data.excluded_pairs, dict(settings))
    Groups.of(events, rules.variety)  # before any fit, so that a mistyped attribute costs no wait
    shared = run.work / "experiment" if settings.dask.is_used else None
    experiment = Experiment(events, test, settings, rules, shared)
    plan = experiment.plan
    for note in (*_meanings(plan.events), *plan.notes):
        run.note(note)
    if plan.splits:
        log.info("Comparing %s on the %s split.", ", ".join(plan.reported), plan.split_name)
    return experiment


def choose(run: Run, data: Inputs, experiment: Experiment) -> Choice:
    # No sooner: beside the compared fits, this work would count in the seconds that the report gives them.
    run.in_background(write_data_tables, run.folder, experiment.plan.events, data.allowed_items, data.excluded_pairs)
    run.in_background(import_module, "recommender.report.build")
    choice = experiment.leaderboard.choose()
    for trainer in experiment.trainers:
        trainer.page_out(run.work)
    return choice


def _meanings(events: Events) -> list[str]:
    """What was made of an event log, and the options that say otherwise."""
    if events.is_all_rated:
        return []
    weights = sorted(events.kind_weights.items(), key=lambda kind: kind[1])
    listed = ", ".join(f"{name or '(no kind)'}={weight:.3g}" for name, weight in weights)
    if undoing := [name for name, weight in weights if undoes(name) and weight < 1]:
        listed += f"; {' and '.join(undoing)} for so little because to take something back is not to like it"
    repeats = (
        "Lists may hold items that the user already has (--no-repeats keeps those out)."
        if events.repeats
        else "Lists hold only items that are new to the user (--repeats lets in the others)."
    )
    return [*[f"Events count as {listed} (--weights changes this)."] * (len(weights) > 1), repeats]
