import numpy as np
import psutil

import recommender
from recommender import generation
from recommender.dataset import paging
from recommender.generation.files import write_ratings
from recommender.pipeline import fitting


def test_a_paged_column_and_its_selections_keep_their_values_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(paging, "_PIECE", 100)
    plain = np.random.default_rng(0).random(1_234)
    column = paging.paged(plain, tmp_path)
    for mask in (plain > 0.3, plain > 2):
        selection = paging.selected(column, mask)
        paging.release()
        assert np.array_equal(selection, plain[mask])
    assert np.array_equal(column, plain)
    assert not list(tmp_path.iterdir())


def test_releasing_a_selection_gives_its_memory_back(tmp_path):
    column = paging.paged(np.ones(10_000_000), tmp_path)
    selection = paging.selected(column, np.ones(len(column), bool))
    assert selection.sum() == len(column)
    before = psutil.Process().memory_info().rss
    paging.release(selection)
    assert before - psutil.Process().memory_info().rss > 0.5 * selection.nbytes


def test_a_paged_run_publishes_the_same_tables(tmp_path, monkeypatch):
    write_ratings(generation.planted(300, 100, 8_000, seed=1), tmp_path / "ratings.csv")
    plain = recommender.run(tmp_path / "ratings.csv", warehouse=tmp_path / "plain", models=["als"])
    monkeypatch.setattr(fitting, "_MOST_IN_MEMORY", 0)
    monkeypatch.setattr("recommender.evaluation.trainer._WORTH_PAGING", 0)
    paged = recommender.run(tmp_path / "ratings.csv", warehouse=tmp_path / "paged", models=["als"])
    for table in ("ratings", "recommendations", "similar_items", "test_predictions"):
        assert paged.table(table).equals(plain.table(table))
