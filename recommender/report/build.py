"""Puts a run's report together, and writes it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from recommender.lists.recommender import Recommender
from recommender.report import accuracy, cells, inputs, samples, trends
from recommender.report.content import Block, Headline, Report, Row, Section
from recommender.report.page import to_html
from recommender.report.run_tables import open_tables
from recommender.warehouse.layout import MODELS_FOLDER, REPORT_FILE
from recommender.wording import counted

# Only these leave the warehouse. Items count as text of a row: with the columns swapped, their ids are users'.
_FIGURES_ONLY = {
    "Verdict",
    "Leaderboard",
    "Quality of the lists",
    "Earlier lists in use",
    "Earlier runs",
    "Error by segment",
    "Activity",
    "Tuning",
    "Time and memory",
}


def write_report(
    run_folder: Path,
    *,
    run_id: str,
    summary: Sequence[str],
    notes: Sequence[str],
    verdict: Sequence[str],
    past: trends.Past,
    held: str | None = None,
) -> Report:
    """Write report.html from the run's tables and models.

    `summary` says how the sources were read, `verdict` which models were chosen, and `held` why the gate held the run.
    """
    recommender = Recommender.load(run_folder / MODELS_FOLDER)
    with open_tables(run_folder) as tables:
        [overview] = tables.query("overview")
        predictors, rankers = tables.whole("rmse_report"), tables.whole("ranking_report")
        verdict = [*verdict, *trends.verdict(predictors, rankers, past)]
        sample = samples.Sample.of(tables)
        contents: dict[str, Iterable[Block]] = {
            "Verdict": [cells.bullets(verdict)] if verdict else [],
            "Notes": [cells.bullets(notes)] if notes else [],
            "Leaderboard": accuracy.leaderboard(predictors) if recommender.predictor else [],
            "Quality of the lists": accuracy.list_quality(rankers),
            "Earlier lists in use": trends.live(past),
            "Earlier runs": trends.earlier_runs(predictors, rankers, past),
            "Error by segment": accuracy.segments(predictors, tables.whole("segment_report")),
            "Activity": inputs.distributions(tables, overview),
            "Predictions": samples.heat_map(sample, recommender) if recommender.predictor else [],
            "Similar items": samples.similar_pairs(
                tables,
                doubtful=accuracy.found_no_pattern(predictors),
                is_correlation=bool(recommender.comparer and recommender.comparer.similarity_is_correlation),
            ),
            "Sample lists": samples.lists(sample, tables, recommender, overview["row_name"]),
            "Sources": inputs.sources(tables, summary),
            "Rejected rows": inputs.rejects(tables),
            "Tuning": accuracy.tuning(tables.whole("tuning_trials")),
            "Time and memory": inputs.stage_times(tables.whole("stages")),
        }
        sections = [
            Section(title, blocks, title in _FIGURES_ONLY)
            for title, content in contents.items()
            if (blocks := list(content))
        ]
    headlines = [
        *_sizes(overview),
        *(
            [_chosen("Predictor", recommender.predicting.name, predictors, "test_rmse", "test RMSE")]
            if recommender.predictor
            else []
        ),
        _chosen("Ranker", recommender.ranker.name, rankers, "ndcg", "NDCG"),
    ]
    since = "`recommender status` says whether it has been accepted since."
    alerts = [f"This run was held back when it was made. {cells.line(held)} {since}"] if held else []
    report = Report("Recommendation report", run_id, alerts, headlines, sections)
    (run_folder / REPORT_FILE).write_text(to_html(report), encoding="utf-8")
    return report


def _sizes(overview: Row) -> Iterator[Headline]:
    row, mean = overview["row_name"], overview["mean_rating"]
    average = "with no ratings" if mean is None else f"average rating {cells.rating(mean)}"
    yield Headline(f"{row.capitalize()}s", cells.count(overview["n_rows"]), average)
    yield Headline("Users", cells.count(overview["n_users"]), f"median {counted(overview['typical_user'], row)}")
    yield Headline("Items", cells.count(overview["n_items"]), f"median {counted(overview['typical_item'], row)}")


def _chosen(role: str, model: str, rows: Sequence[Row], metric: str, metric_name: str) -> Headline:
    value = next((row[metric] for row in rows if row["model"] == model), None)
    return Headline(role, model, "not tested" if value is None else f"{metric_name} {cells.figure(value)}")
