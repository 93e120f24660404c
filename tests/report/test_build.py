import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import pandas as pd
import pytest

SMALL = [("ann", "tea", 5.0), ("ann", "jam", 3.0), ("bob", "tea", 4.0), ("bob", "pie", 1.0), ("cy", "tea", 2.0)]


def section(report, title):
    return unescape(report.markdown.split(f"## {title}\n")[1].split("\n## ")[0]).replace("**", "")


def chart_texts(markdown):
    svg = ElementTree.fromstring(b64decode(re.search(r"base64,(.*?)\)", markdown)[1]))
    return [element.text for element in svg.iterfind(".//{*}text")]


def test_the_leaderboard_is_in_order_with_intervals_and_gaps(full_report):
    text = section(full_report, "Leaderboard")
    assert (
        "| als | 0.8980 | 0.8780 to 0.9180 | 10.2% | −0.0020, within noise |\n"
        "| baseline | 0.9000 | 0.8800 to 0.9200 | 10.0% | chosen |\n"
        "| mean | 1.0000 | 0.9700 to 1.0300 | 0.0% | +0.1000, beyond noise |\n"
    ) in text
    assert "| baseline | 2.25 | 80.5% | 0.7000 | 0.5000 | 1.50 s |" in text


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Verdict", "- baseline wins."),
        ("Quality of the lists", "| als | 0.1000 | 10.0% | 5.0% | 50.0% | −0.1500, beyond noise |"),
        ("Verdict", "lists tested worse than the last published run's: NDCG 0.2500 against 0.3000"),
        ("Verdict", "predictions tested better than the last published run's: RMSE 0.9000 against 0.9300"),
        ("Earlier lists in use", "| als | 1,500 | 11.0% | 0.0400 | lost to trending (0.0700) |"),
        ("Error by segment", "| cold items | 7 | 1.1250 | 1.2500 |"),
        ("Activity", "from 1 to 5, and fill 37.5%"),
        ("Sources", "| ratings.csv | ratings | 6,000 |"),
        ("Rejected rows", "499 rows could not be read"),
        ("Rejected rows", "| ratings.csv | 900 | not a number | 1,2,five |"),
        ("Tuning", "| als | factors: 8 | rmse | 0.9100 |"),
        ("Time and memory", "| ingest | 0.25 s | 1,234 MB |"),
    ],
)
def test_each_section_shows_its_table(full_report, title, expected):
    assert expected in section(full_report, title)


def test_trends_leave_out_held_runs_and_other_splits(full_report):
    drawn = [line for line in section(full_report, "Earlier runs").splitlines() if "base64" in line]
    for chart, measure in zip(map(chart_texts, drawn), ("NDCG", "Test RMSE"), strict=True):
        assert measure in chart
        assert [text for text in chart if text.startswith("2025")] == ["2025-03-01", "2025-03-02"]


def test_similar_pairs_appear_once_by_title_with_their_strength(full_report, planted):
    titles = planted.item_attributes["title"].to_pylist()
    assert section(full_report, "Similar items").strip().splitlines()[4:] == [
        f"| {titles[0]} | {titles[1]} | very strong | 0.85 | 40 |",
        f"| {titles[2]} | {titles[3]} | weak | 0.30 | 12 |",
    ]


def test_pairs_come_with_a_caution_only_where_no_pattern_was_found(report, full_report):
    tested = {"test_rmse": 1.0, "n_test": 2, "beyond_noise": False}
    tables = {
        "rmse_report": [tested | {"model": "baseline", "chosen": True}, tested | {"model": "mean", "chosen": False}],
        "similar_items": [{"item_id": "tea", "neighbor_id": "jam", "similarity": 0.9, "n_common": 2}],
    }
    assert "may be chance" in section(report(SMALL, tables=tables), "Similar items")
    assert "may be chance" not in full_report.markdown


def test_sample_lists_are_the_published_ones(full_report):
    published = pd.read_parquet(full_report.folder / "recommendations.parquet")
    samples = section(full_report, "Sample lists").split("### User ")[1:]
    assert len(samples) == 3
    for sample in samples:
        for row in published[published.user_id == sample.split(",")[0]].head(5).itertuples():
            assert f"| {row.rank} | {row.title} | {row.predicted:.2f} | {row.low:.2f} to {row.high:.2f} |" in sample


def test_the_heat_map_of_a_small_table_holds_its_ratings_and_fills_its_gaps(report):
    made = report(SMALL)
    guess = pd.read_parquet(made.folder / "recommendations.parquet").set_index(["user_id", "item_id"]).predicted
    guess = guess.map("{:.1f}".format)
    assert chart_texts(section(made, "Predictions")) == [
        *("tea", "jam", "pie", "ann", "bob", "cy"),
        *("5", "3", guess["ann", "pie"]),
        *("4", guess["bob", "jam"], "1"),
        *("2", guess["cy", "jam"], guess["cy", "pie"]),
    ]


def test_with_empty_tables_it_says_what_is_missing(report):
    made = report([("ann", "tea", 4.0), ("bob", "tea", 2.0)])
    assert "too small to split" in section(made, "Leaderboard")
    assert "no item left" in section(made, "Sample lists")
    assert "No row was rejected" in section(made, "Rejected rows")
    assert not re.search(r"\b(None|nan)\b(?! found)|\|  \|", re.sub(r"base64,.*", "", made.markdown))


def test_a_hold_is_announced_first(report):
    made = report(SMALL, held="The ratings fell by half.")
    top = made.markdown.split("\n## ")[0]
    assert "held back" in top
    assert "The ratings fell by half." in top


def test_the_report_stays_small_whatever_it_is_given(report):
    long = "x" * 100_000
    triples = [(f"{user}{long}", f"{item}{long}", user * 1e-7 - item) for user in range(15) for item in range(user + 1)]
    rejected = [{"path": long, "line": line, "reason": long, "text": long} for line in range(30)]
    made = report(triples, summary=[long] * 1_000, held=long, tables={"rejected_rows": rejected})
    assert len(made.markdown.encode()) < 300_000


def test_users_text_stays_text_in_charts(awkward_report):
    shown = chart_texts(section(awkward_report, "Predictions"))
    assert all(any(label.startswith(text[:20]) for label in shown) for text in awkward_report.texts)


def test_the_part_that_leaves_the_warehouse_has_figures_and_no_text_of_a_row(report, full_report):
    triples = [(f"secret-{user}", f"secret-{item}", rating) for user, item, rating in SMALL]
    rejected = [{"path": "a.csv", "line": 2, "reason": "no rating", "text": "secret-row"}]
    made = report(triples, summary=["secret-summary"], notes=["secret-note"], tables={"rejected_rows": rejected})
    assert all(f"secret-{word}" in made.markdown for word in ("summary", "note", "row", SMALL[0][1]))
    charts = [b64decode(svg).decode() for svg in re.findall(r"base64,(.*?)\)", made.figures)]
    assert charts
    assert not any("secret" in text for text in (made.figures, *charts))
    assert section(full_report, "Leaderboard") in unescape(full_report.figures).replace("**", "")
