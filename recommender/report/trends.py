"""This run beside the earlier published ones: by their tests, and by what their users went on to do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import nan

import pyarrow as pa

from recommender.report import cells, charts
from recommender.report.cells import figure, number, share, words
from recommender.report.content import Block, Chart, Column, Paragraph, Row, Table
from recommender.wording import counted

_MOST_RUNS = 60
_MOST_LIVE_RUNS = 10
_SAME = {"ndcg": 0.05, "test_rmse": 0.01}  # a smaller relative change is usual from one test to the next


@dataclass(frozen=True)
class Past:
    """The history's tables, the split method that tested this run, and the run that was current before it."""

    tables: Mapping[str, pa.Table]
    split: str | None = None
    previous_run_id: str | None = None

    def rows(self, name: str) -> list[Row]:
        return list(self.tables[name].to_pylist()) if name in self.tables else []

    def comparable(self, name: str, metric: str) -> dict[str, list[Row]]:
        """The rows of each published run that was tested as this one was, oldest first."""
        alike = {row["run_id"] for row in self.rows("ranking_history") if row["split"] == self.split}
        runs: dict[str, list[Row]] = {}
        for row in sorted(self.rows(name), key=lambda row: (row["started_at"], row["run_id"])):
            if row["status"] == "published" and row["run_id"] in alike and row[metric] is not None:
                runs.setdefault(row["run_id"], []).append(row)
        return runs


def verdict(predictors: Sequence[Row], rankers: Sequence[Row], past: Past) -> list[str]:
    """Better or worse than the last published run: each by the model that it published."""
    lines = []
    for subject, label, rows, table, metric, sign in (
        ("lists", "NDCG", rankers, "ranking_history", "ndcg", 1),
        ("predictions", "RMSE", predictors, "rmse_history", "test_rmse", -1),
    ):
        now, was = (
            _chosen(rows, metric),
            _chosen(past.comparable(table, metric).get(past.previous_run_id or "", []), metric),
        )
        if now is not None and was is not None:
            gain = sign * (now - was)
            word = (
                "about as well as" if abs(gain) <= _SAME[metric] * was else "better than" if gain > 0 else "worse than"
            )
            lines.append(
                f"The {subject} tested {word} the last published run's: {label} {figure(now)} against {figure(was)}."
            )
    if past.previous_run_id and past.split and not lines:
        return ["The last published run was not tested in the same way, so the two cannot be compared."]
    return lines


def earlier_runs(predictors: Sequence[Row], rankers: Sequence[Row], past: Past) -> Iterator[Block]:
    yardsticks = [row["model"] for row in rankers if row["yardstick"]]
    averages = [row["model"] for row in predictors if row["model"] == "mean"]
    drawn = [
        *_trend("NDCG", "ndcg", rankers, yardsticks, past.comparable("ranking_history", "ndcg")),
        *_trend("Test RMSE", "test_rmse", predictors, averages, past.comparable("rmse_history", "test_rmse")),
    ]
    if drawn:
        yield Paragraph(
            f"What each run published, beside the yardsticks: higher NDCG and lower RMSE are better. Only published "
            f"runs that were tested as this one was (split: {past.split}) are shown. Each has its own test, so a "
            "change that the yardsticks share comes from the data."
        )
        yield from drawn
    elif past.split:
        yield Paragraph("No earlier published run was tested as this one was.")


def _trend(
    label: str, metric: str, rows: Sequence[Row], yardsticks: Sequence[str], earlier: Mapping[str, Sequence[Row]]
) -> Iterator[Chart]:
    if not earlier or _chosen(rows, metric) is None:
        return
    runs = [*list(earlier.values())[-_MOST_RUNS:], rows]
    series = {"published": [nan if (value := _chosen(run, metric)) is None else value for run in runs]}
    for name in yardsticks:
        series[name] = [next((row[metric] for row in run if row["model"] == name), nan) for run in runs]
    times = [*(_moment(run[0]["started_at"]).replace(" ", "\n", 1) for run in runs[:-1]), "this run"]
    yield Chart(f"{label} in this run and {counted(len(runs) - 1, 'earlier one')}", charts.by_run(label, times, series))


def live(past: Past) -> Iterator[Block]:
    rows = past.rows("live_report")
    yardsticks = {row["run_id"]: row for row in rows if row["yardstick"]}
    if not (published := [row for row in rows if row["chosen"]]):
        return
    yield Paragraph(
        "The lists that earlier runs published, scored on what their users went on to like. The hit rate is the share "
        "of those users who liked something in their top ten. Older lists have had longer to be right or to go stale, "
        "so compare along a row, and not down a column."
    )
    shown = [
        {**row, "chosen": False, "against": yardsticks[row["run_id"]]} for row in published[: -_MOST_LIVE_RUNS - 1 : -1]
    ]
    yield Table.of(
        shown,
        [
            words("Published", "started_at", _moment),
            words("Ranker", "model"),
            number("Users", "n_users", cells.count),
            number("Hit rate", "hit_rate", share),
            number("NDCG", "ndcg", figure),
            Column("Against the yardstick", _against),
        ],
    )


def _against(row: Row) -> str:
    other = row["against"]
    if other["chosen"]:
        return "it is the yardstick"
    outcome = "within noise of" if not other["beyond_noise"] else "beat" if row["ndcg"] > other["ndcg"] else "lost to"
    return f"{outcome} {other['model']} ({figure(other['ndcg'])})"


def _chosen(rows: Sequence[Row], metric: str) -> float | None:
    return next((row[metric] for row in rows if row["chosen"]), None)


def _moment(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
