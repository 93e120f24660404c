"""The comparison that holds a suspect run back. Its reasons reach Prefect, so they quote no id and no title."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from recommender.warehouse.history import Attempt, Figures, History
from recommender.warehouse.measuring import can_be_measured, kept_rows, shared_ids
from recommender.warehouse.objections import GateSettings, has_rolled_on, lost_rows, smaller_data, worse_results

WEEK = timedelta(days=7)
HARDLY_ANY = 0.05  # of ids in common
FEWEST_PAIRS = 100  # from the same days, for their loss to mean anything


class Verdict(NamedTuple):
    objections: list[str]
    is_another_set: bool = False  # and so was not compared


def judge(new: Attempt, folder: Path, history: History, settings: GateSettings) -> Verdict:
    """Why the run that was built in `folder` should not replace the current one: nothing, if it may."""
    current = history.current()
    if current is None or new.figures is None:
        return Verdict([])
    week = [(run, run.figures) for run in _past_week(history, current, new) if run.figures]
    week = [(run, figures) for run, figures in week if figures.n_ratings >= settings.min_ratings]
    # If the current run is damaged, the one before it has nearly the same rows.
    nearest = next((whole for run, _ in week if (whole := _whole_folder(history, run))), None)
    has_other_sources = set(current.source_arguments) != set(new.source_arguments)
    if nearest and has_other_sources and shared_ids(nearest, folder) < HARDLY_ANY:
        return Verdict([], is_another_set=True)

    for run, old in week:
        if run is not current and current.figures and _differences(old, current.figures, settings):
            continue  # that step was accepted
        found = _differences(old, new.figures, settings, counts=run is current)
        # A window that is merely quieter still has the earlier run's rows from the days that they share.
        is_smaller_window = not found and smaller_data(old, new.figures, settings)
        if (is_smaller_window or (nearest and nearest.name == run.run_id)) and (rows := _whole_folder(history, run)):
            found = _missing_rows(rows, folder, new.figures, settings) + found
        if found:
            since = [] if run is current else [f"Compared with run {run.run_id}, which was current in the past week:"]
            return Verdict(since + found)
    return Verdict([])


def _past_week(history: History, run: Attempt | None, new: Attempt) -> Iterator[Attempt]:
    """The current run and those that led to it, back to one that was published without the gate's consent."""
    while run:
        yield run
        if run.bypassed_gate or new.started_at - run.started_at > WEEK:
            return
        run = history.find(run.previous_run_id) if run.previous_run_id else None


def _whole_folder(history: History, run: Attempt) -> Path | None:
    folder = history.warehouse.runs_folder / run.run_id
    return folder if can_be_measured(folder) else None


def _differences(old: Figures, new: Figures, settings: GateSettings, counts: bool = False) -> list[str]:
    """Counts always matter if `counts`, and otherwise only where the data is no rolling window."""
    smaller = smaller_data(old, new, settings) if counts or not has_rolled_on(old, new) else []
    return smaller + worse_results(old, new, settings)


def _missing_rows(old: Path, folder: Path, new: Figures, settings: GateSettings) -> list[str]:
    """Re-keyed or swapped ids leave every figure as it was: only the rows themselves show them."""
    kept = kept_rows(old, folder, new.first_time)
    if new.first_time is not None and kept.n_pairs < FEWEST_PAIRS:
        kept = kept_rows(old, folder, None)
        if min(kept.users, kept.items) >= HARDLY_ANY and not kept.is_swapped:  # each export has days of its own
            return []
    return lost_rows(kept, settings, has_times=new.first_time is not None)
