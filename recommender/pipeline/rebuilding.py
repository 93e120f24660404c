"""Makes the current run again without some users: the same stages and settings, on the run's own saved data."""

from pathlib import Path

from recommender.errors import RecommenderError
from recommender.pipeline.config import RunSettings
from recommender.pipeline.run import attempting
from recommender.pipeline.saved_data import can_be_rebuilt, saved_events
from recommender.pipeline.stages import run_stages
from recommender.pipeline.steps import Steps
from recommender.settings import checked
from recommender.sources.dropping import Dropped
from recommender.warehouse.history import History, Status
from recommender.warehouse.publishing import Writer
from recommender.warehouse.record import read_record


def base_run(history: History) -> Path:
    """The current run or, if its data is damaged, the newest published one whose data is not."""
    published = [attempt for attempt in reversed(history.attempts) if attempt.status is Status.PUBLISHED]
    for attempt in filter(None, [history.current(), *published]):
        if can_be_rebuilt(folder := history.warehouse.runs_folder / attempt.run_id):
            return folder
    raise RecommenderError("The current run is too damaged to be made again.")


def rebuild(writer: Writer, base: Path, users: Dropped) -> str | None:
    """Publishes the new run and gives its id, unless those users were all that there was."""
    if not len(saved_events(base, users)):
        return None
    settings = checked(RunSettings, read_record(base)["settings"])
    with attempting(writer, settings, rebuilt_from=base.name) as run:
        return run_stages(run, Steps()).run_id
