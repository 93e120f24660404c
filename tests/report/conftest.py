from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pyarrow as pa
import pytest

import recommender
from recommender.dataset.ratings import Ratings
from recommender.lists.recommender import Recommender
from recommender.pipeline.data_tables import write_data_tables
from recommender.report.build import write_report
from recommender.report.markdown import to_markdown
from recommender.report.trends import Past
from recommender.warehouse.tables import arrow_schema, write_missing_tables, write_table

AWKWARD = [
    '<script>alert("x")</script>',
    "<img src=x onerror=alert(1)>",
    "a|b \\| `c` **d** _e_ ~~f~~",
    "[link](http://example.invalid) ![i](x)",
    "www.example.invalid me@example.invalid",
    "=SUM(A1) $x^$ &amp; {{ 7 * 7 }}",
    "千と千尋の神隠し",
    "O'Brien; drop table items --",
]


def rows_of(names, *rows):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def report_on(folder, ratings, *, past=None, tables=None, **lines):
    """Fit `baseline`, write the run's tables with `tables` as given, and report on it."""
    folder.mkdir(parents=True, exist_ok=True)
    baseline, correlation = (
        model.fit(ratings)._recommender for model in (recommender.Baseline(), recommender.ItemKNN())
    )
    replace(baseline, comparer=correlation.ranker).save(folder / "models")
    write_data_tables(folder, ratings)
    write_table(folder, "recommendations", Recommender.load(folder / "models").recommend(ratings.users.text, 10))
    for name, rows in (tables or {}).items():
        write_table(folder, name, pa.Table.from_pylist(rows, arrow_schema(name)))
    write_missing_tables(folder)
    made = write_report(
        folder, run_id="now", past=past or Past({}), **{"summary": [], "notes": [], "verdict": []} | lines
    )
    return SimpleNamespace(
        markdown=to_markdown(made), figures=to_markdown(made.figures()), page=folder / "report.html", folder=folder
    )


@pytest.fixture
def report(tmp_path):
    """Reports on (user, item, rating) triples, in a folder whose name would confuse a glob or a query."""

    def made(triples, **options):
        ratings = Ratings.from_rows(pa.Table.from_pylist(rows_of("user_id item_id rating", *triples)))
        return report_on(tmp_path / "it's [a] run=1", ratings, **options)

    return made


@pytest.fixture(scope="session")
def full_report(tmp_path_factory, planted):
    """Every section filled, with figures that are made up so that a test can tell where each one went."""
    accuracy = "model test_rmse rmse_low rmse_high improvement_pct chosen beyond_noise interval_width interval_coverage"
    tables = {
        "rmse_report": [
            row | {"n_test": 1200, "train_rmse": 0.5, "test_mae": 0.7, "fit_seconds": 1.5}
            for row in rows_of(
                accuracy,
                ("mean", 1.0, 0.97, 1.03, 0.0, False, True, 2.6, 0.79),
                ("baseline", 0.9, 0.88, 0.92, 10.0, True, False, 2.25, 0.805),
                ("als", 0.898, 0.878, 0.918, 10.2, False, False, 2.2, 0.8),
            )
        ],
        "ranking_report": rows_of(
            "model ndcg recall precision coverage chosen beyond_noise n_users",
            ("als", 0.1, 0.1, 0.05, 0.5, False, True, 190),
            ("baseline", 0.25, 0.3, 0.125, 0.4, True, False, 190),
        ),
        "segment_report": rows_of(
            "model segment n rmse", ("mean", "cold items", 7, 1.25), ("baseline", "cold items", 7, 1.125)
        ),
        "similar_items": rows_of(
            "item_id rank neighbor_id similarity n_common",
            ("1", 1, "2", 0.85, 40),
            ("2", 1, "1", 0.85, 40),
            ("3", 1, "4", 0.3, 12),
            ("4", 1, "5", -0.2, 9),
            ("5", 1, "6", 1.0, 1),
        ),
        "sources": rows_of("path role n_rows", ("ratings.csv", "ratings", 6000)),
        "rejected_rows": rows_of(
            "path line reason text",
            *(("ratings.csv", line, "no rating", "1,2,") for line in range(2, 500)),
            ("ratings.csv", 900, "not a number", "1,2,five"),
        ),
        "tuning_trials": rows_of("model settings metric value chosen", ("als", '{"factors": 8}', "rmse", 0.91, True)),
        "stages": rows_of("stage seconds peak_memory_mb", ("ingest", 0.25, 1234.0)),
    }
    runs = rows_of(
        "run_id day status split model test_rmse ndcg",
        ("second", 2, "published", "time", "als", 0.93, 0.3),
        ("first", 1, "published", "time", "baseline", 0.95, 0.2),
        ("suspect", 3, "held", "time", "baseline", 0.5, 0.9),
        ("unlike", 4, "published", "random", "baseline", 0.6, 0.8),
    )
    runs = [run | {"started_at": datetime(2025, 3, run["day"], tzinfo=UTC), "chosen": True} for run in runs]
    live = rows_of(
        "model n_users ndcg hit_rate chosen yardstick beyond_noise",
        ("als", 1500, 0.04, 0.11, True, False, False),
        ("trending", 1500, 0.07, 0.2, False, True, True),
    )
    history = {"rmse_history": runs, "ranking_history": runs, "live_report": [runs[0] | row for row in live]}
    past = Past(
        {name: pa.Table.from_pylist(rows, arrow_schema(name)) for name, rows in history.items()}, "time", "second"
    )
    folder = tmp_path_factory.mktemp("full")
    return report_on(folder, planted, past=past, tables=tables, verdict=["baseline wins."], summary=["Read whole."])


@pytest.fixture(scope="session")
def awkward_report(tmp_path_factory):
    """Markup in every place that a user's text can reach; `texts` must each be shown as they are."""
    pairs = [(user, item) for u, user in enumerate(AWKWARD) for i, item in enumerate(AWKWARD) if (u + i) % 3]
    rows = rows_of("user_id item_id rating", *((*pair, 1.0 + place % 5) for place, pair in enumerate(pairs)))
    tables = {
        "rejected_rows": [{"path": text, "line": 1, "reason": text, "text": text + "\x1b\n"} for text in AWKWARD],
        "similar_items": rows_of("item_id neighbor_id similarity n_common", (AWKWARD[0], AWKWARD[1], 0.5, 2)),
    }
    ratings = Ratings.from_rows(pa.Table.from_pylist(rows))
    made = report_on(tmp_path_factory.mktemp("awkward"), ratings, tables=tables, summary=AWKWARD, held=AWKWARD[0])
    return SimpleNamespace(**vars(made), texts=AWKWARD)
