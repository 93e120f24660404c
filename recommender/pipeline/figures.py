"""What is remembered of a run, and compared by the gate."""

from recommender.evaluation.leaderboard import Choice
from recommender.pipeline.run import Run
from recommender.warehouse.history import Figures
from recommender.warehouse.measuring import measured


def figures_of(run: Run, choice: Choice) -> Figures:
    """Call it once the run's tables are written."""
    found = measured(run.folder)
    return Figures(
        **found,
        predictor=choice.predictor,
        ranker=choice.ranker,
        test_rmse=next((row["test_rmse"] for row in found["models"] if row["chosen"]), None),
        gain=choice.gain,
        gain_error=choice.gain_error,
        split=choice.split,
        repeats=choice.repeats,
        top=run.settings.top,
        where=run.settings.where,
    )
