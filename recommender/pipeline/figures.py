"""What is remembered of a run, and compared by the gate."""

from pathlib import Path

import pyarrow.parquet as pq

from recommender.dataset.ratings import Ratings
from recommender.evaluation.leaderboard import Choice
from recommender.warehouse.history import Figures
from recommender.warehouse.tables import arrow_schema, table_path


def figures_of(run_folder: Path, ratings: Ratings, choice: Choice) -> Figures:
    leaderboard = pq.ParquetFile(table_path(run_folder, "rmse_report"))
    remembered = [name for name in arrow_schema("rmse_history").names if name in leaderboard.schema_arrow.names]
    models = leaderboard.read(remembered).to_pylist()
    return Figures(
        n_ratings=len(ratings),
        n_users=ratings.n_users,
        n_items=ratings.n_items,
        mean_rating=ratings.mean,
        rating_spread=ratings.spread,
        # As seen, not as declared: an export that turns to another scale may still fit inside --scale.
        lowest_rating=ratings.extremes[0],
        highest_rating=ratings.extremes[1],
        predictor=choice.predictor,
        ranker=choice.ranker,
        test_rmse=next((row["test_rmse"] for row in models if row["chosen"]), None),
        gain=choice.gain,
        gain_error=choice.gain_error,
        models=models,
    )
