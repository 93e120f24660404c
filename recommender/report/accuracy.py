"""The sections on how good the models are."""

from collections.abc import Iterator, Sequence

from recommender.report import cells, charts
from recommender.report.cells import figure, number, share, span, words
from recommender.report.content import Block, Chart, Column, Paragraph, Row, Table
from recommender.wording import counted

_FEW_TEST_RATINGS = 100
_LAST_DIGIT = 0.0001
_MOST_MODELS = 6
_MOST_SEGMENTS = 30
_MOST_TRIALS = 30


def by_rmse(models: Sequence[Row]) -> list[Row]:
    """The models that were tested, best first."""
    return sorted((row for row in models if row["test_rmse"] is not None), key=lambda row: row["test_rmse"])


def found_no_pattern(models: Sequence[Row]) -> bool:
    """Whether another model was chosen, and yet is within noise of `mean`."""
    return any(row["model"] == "mean" and not row["chosen"] and not row["beyond_noise"] for row in by_rmse(models))


def leaderboard(models: Sequence[Row]) -> Iterator[Block]:
    model = words("Model", "model")
    train_rmse, fit_time = number("Train RMSE", "train_rmse", figure), number("Fit", "fit_seconds", cells.duration)
    if not (tested := by_rmse(models)):
        yield Paragraph(
            "The data was too small to split, so it was fitted whole and accuracy was not measured. "
            "Train RMSE is the error on the very ratings that a model learned from, which flatters it."
        )
        if models:
            yield Table.of(models, [model, train_rmse, fit_time])
        return
    yield Paragraph(
        f"RMSE is the typical error, in rating points, on the {counted(tested[0]['n_test'], 'rating')} held out for "
        "testing; the gain is how far it is below that of mean, the raw average. A gap to the chosen model is beyond "
        "noise when, compared user by user, chance does not explain it."
    )
    if tested[0]["n_test"] < _FEW_TEST_RATINGS:
        yield Paragraph("With so few test ratings, every figure here is rough.")
    yield Table.of(
        tested,
        [
            model,
            number("Test RMSE", "test_rmse", figure),
            span("95% confidence", "rmse_low", "rmse_high", figure),
            number("Gain", "improvement_pct", lambda percent: share(percent / 100)),
            _gap("test_rmse", tested),
        ],
    )
    yield Chart("Each model's test RMSE, with its confidence interval", charts.rmse_intervals(tested))
    if any(row["interval_coverage"] is not None for row in tested):
        yield Paragraph(
            "Every prediction has an 80% interval. Coverage is the share of test ratings that fell inside theirs, "
            "measured on ratings that did not set the intervals: near 80% is right, and then narrower is better."
        )
    width, coverage = (
        number("Interval width", "interval_width", cells.rating),
        number("Coverage", "interval_coverage", share),
    )
    yield Table.of(tested, [model, width, coverage, number("Test MAE", "test_mae", figure), train_rmse, fit_time])


def list_quality(models: Sequence[Row]) -> Iterator[Block]:
    scored = sorted((row for row in models if row["ndcg"] is not None and row["n_users"]), key=lambda row: -row["ndcg"])
    if not scored:
        yield Paragraph("Not measured: that takes held-out items that known users liked.")
        return
    yield Paragraph(
        f"How well each model's lists find the held-out items that {counted(scored[0]['n_users'], 'user')} liked. "
        "NDCG runs from 0 to 1 and counts the top of a list most. Reach is the share of items in some list. "
        "A yardstick is a list that takes no learning."
    )
    shares = (("Recall", "recall"), ("Precision", "precision"), ("Reach", "coverage"))
    model = Column("Model", lambda row: cells.shortened(row["model"]) + " (yardstick)" * bool(row["yardstick"]))
    columns = [model, number("NDCG", "ndcg", figure), *(number(*column, share) for column in shares)]
    yield Table.of(scored, [*columns, _gap("ndcg", scored)])


def _gap(metric: str, models: Sequence[Row]) -> Column:
    chosen = next((row[metric] for row in models if row["chosen"]), None)

    def cell(row: Row) -> str:
        if row["chosen"]:
            return "chosen"
        if chosen is None or row["beyond_noise"] is None:
            return ""
        gap = row[metric] - chosen
        size = 0.0 if abs(gap) < _LAST_DIGIT <= chosen else abs(gap)
        return f"{'−' if gap < 0 else '+'}{figure(size)}, {'beyond' if row['beyond_noise'] else 'within'} noise"

    return Column("Gap to chosen", cell)


def segments(models: Sequence[Row], errors: Sequence[Row]) -> Iterator[Block]:
    rows: dict[str, dict[str, object]] = {}
    for error in errors:
        if error["n"]:
            rows.setdefault(error["segment"], {"segment": error["segment"], "n": error["n"]})[error["model"]] = error[
                "rmse"
            ]
    if not rows:
        return
    yield Paragraph("Test RMSE for each kind of user and item. A cold one had no rating to learn from.")
    columns = [number(row["model"], row["model"], figure) for row in _worth_comparing(models)]
    shown = list(rows.values())[:_MOST_SEGMENTS]
    yield Table.of(shown, [words("Segment", "segment"), number("Ratings", "n", cells.count), *columns])


def _worth_comparing(models: Sequence[Row]) -> list[Row]:
    """The chosen model, the best of the others, and `mean` as the yardstick."""
    tested = by_rmse(models)
    kept = sorted(tested, key=lambda row: not (row["chosen"] or row["model"] == "mean"))[:_MOST_MODELS]
    return sorted((row for row in tested if row in kept), key=lambda row: not row["chosen"])


def tuning(trials: Sequence[Row]) -> Iterator[Block]:
    if not trials:
        return
    shown = trials if len(trials) <= _MOST_TRIALS else [row for row in trials if row["chosen"]]
    yield Paragraph(
        f"{counted(len(trials), 'trial')} on validation ratings, which are taken from the training set. "
        "The settings in bold were kept; the table tuning_trials has every trial."
    )
    settings = words("Settings", "settings", lambda json: cells.line(json.strip("{}").replace('"', "")))
    yield Table.of(
        shown, [words("Model", "model"), settings, words("Metric", "metric"), number("Value", "value", figure)]
    )
