"""What a notebook and an editor show."""

import ast
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import recommender
from recommender.api import progress

MARKUP = "<script>alert(1)</script>"


class Slow(recommender.Model):
    def fit(self, context):
        context.progress(0.5)
        time.sleep(0.5)


@pytest.fixture(scope="module")
def runs(planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("<img src=x>")
    planted.to_frame().to_parquet(folder / "ratings.parquet")
    return [recommender.run(folder / "ratings.parquet", warehouse=folder / "w", models="baseline") for _ in range(2)]


def test_ratings_and_events_show_a_summary_with_their_text_escaped(shop):
    frame = pd.DataFrame({"user": [MARKUP, "b"], "item": ["x", MARKUP], "rating": [1, 4], "date": ["2020-03-01"] * 2})
    page = recommender.read_ratings(frame)._repr_html_()
    assert "<script" not in page
    assert all(text in page for text in ("&lt;script&gt;", "1 to 4, mean 2.5", "2020-03-01", "2 users"))
    assert "purchase=" in shop._repr_html_()
    assert shop._repr_html_().count("<tr") < 15
    assert "0 users" in shop.select(shop.user_index < 0)._repr_html_()


def test_a_model_shows_its_settings_and_its_search(planted):
    model = recommender.Baseline(damping=[1, 1000])
    assert "not fitted" in model._repr_html_()
    assert all(text in model.fit(planted)._repr_html_() for text in ("6,000", "damping", "1000", "chosen"))


def test_a_comparison_shows_its_verdict_and_draws_its_intervals(planted):
    board = recommender.compare(planted, {MARKUP: "baseline"})
    assert "<script" not in board._repr_html_() + board.figure()._repr_svg_()
    assert "Tested on" in board._repr_html_()
    assert list(board.figure().axes[0].lines[0].get_xdata()) == [board.rmse_low[0], board.rmse_high[0]]
    assert "<table" in board.head(1)._repr_html_() + board.copy()._repr_html_()


def test_a_run_shows_its_leaderboard(runs):
    page = runs[0]._repr_html_()
    assert "<img" not in page
    assert all(text in page for text in (runs[0].run_id, "published", "test_rmse", "ndcg", "report.html"))
    with recommender.open(runs[0].folder.parents[1]) as closed:
        pass
    assert "no longer open" in closed._repr_html_()


def test_the_figures_are_the_charts_of_the_report(runs):
    from base64 import b64decode

    assert list(runs[0].figures()) == ["rmse", "activity", "predictions"]
    figures = runs[1].figures()
    page = (runs[1].folder / "report.html").read_text(encoding="utf-8")
    charts = [b64decode(text).decode() for text in re.findall(r"svg\+xml;base64,([^\"]*)", page)]
    assert [figure._repr_svg_() for figure in figures.values()] == charts
    assert len(charts) == 5


def test_a_run_of_the_first_format_has_figures_too(format_1):
    run = recommender.open(format_1 / "warehouse")
    assert {"rmse", "activity", "predictions"} <= run.figures().keys()
    assert "test_rmse" in run._repr_html_()


def test_only_a_long_fit_shows_a_bar_and_it_is_erased(planted, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_BARS", 0.02)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 60)
    Slow().fit(planted)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    Slow().fit(planted, progress=False)
    assert capsys.readouterr() == ("", "")
    Slow().fit(planted)
    out, err = capsys.readouterr()
    assert re.search(r"\rfit Slow \[#{12} {12}\] 50%.*\r +\r$", err)
    assert not out


def test_the_stub_has_every_public_name():
    stub = ast.parse(Path(recommender.__file__).with_suffix(".pyi").read_text(encoding="utf-8")).body
    imports = [(node.module, one) for node in stub if isinstance(node, ast.ImportFrom) for one in node.names]
    names = {one.asname for _, one in imports if one.asname} | {"open"}
    assert sorted(names | {node.name for node in stub if isinstance(node, ast.ClassDef)}) == dir(recommender)
    for module, one in imports:
        assert getattr(recommender, one.asname or "open") is getattr(sys.modules[module], one.name)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, recommender; dir(recommender); assert not {'numpy', 'pandas', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_a_run_works_in_a_jupyter_that_has_no_widgets(planted, tmp_path):
    """DuckDB asks IPython where it is, and there refuses any change to its progress bar."""
    planted.to_frame().to_csv(tmp_path / "ratings.csv", index=False)
    (tmp_path / "IPython").mkdir()
    (tmp_path / "IPython/__init__.py").write_text(
        "class Shell: config = {'IPKernelApp': {}}\nget_ipython = Shell\nversion_info = (9, 0)"
    )
    (tmp_path / "ipywidgets.py").write_text("raise ImportError")
    code = "import IPython, recommender; recommender.run('ratings.csv', models='baseline').recommend('1')"
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
