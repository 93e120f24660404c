"""The charts of a run's report, drawn again from its tables."""

from collections.abc import Iterable

from matplotlib.figure import Figure

from recommender.answers.open_run import OpenRun
from recommender.report import accuracy, inputs, samples, trends
from recommender.report.content import Block, Chart, Row
from recommender.report.run_tables import RunTables

_BEFORE = "started_at < (select started_at from runs where run_id = ?)"


def run_figures(run: OpenRun) -> dict[str, Figure]:
    with run.cursor() as cursor:
        tables = RunTables(run.folder, cursor)
        # Through the catalog, which fills in what an older run lacks.
        predictors: list[Row] = cursor.sql("from rmse_report").to_arrow_table().to_pylist()
        rankers: list[Row] = cursor.sql("from ranking_report").to_arrow_table().to_pylist()
        history = {
            name: cursor.sql(f"from {name} where {_BEFORE}", params=[run.run_id]).to_arrow_table()
            for name in ("rmse_history", "ranking_history")
        }
        split = cursor.execute("select max(split) from ranking_history where run_id = ?", [run.run_id]).fetchall()[0][0]
        [overview] = tables.query("overview")
        blocks: dict[str, Iterable[Block]] = {
            "rmse": accuracy.leaderboard(predictors),
            "ndcg_by_run": trends.earlier_runs([], rankers, trends.Past(history, split)),
            "rmse_by_run": trends.earlier_runs(predictors, [], trends.Past(history, split)),
            "activity": inputs.distributions(tables, overview),
            "predictions": samples.heat_map(samples.Sample.of(tables), run.recommender) if predictors else [],
        }
        return {name: one.drawing.figure for name, some in blocks.items() for one in some if isinstance(one, Chart)}
