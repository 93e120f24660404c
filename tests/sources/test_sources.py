import pytest

from recommender.errors import RecommenderError
from recommender.sources.input_files import input_files
from recommender.sources.sources import find_sources

CLUTTER = [".hidden.csv", "~$a.xlsx", "c.csv.part", "d.csv.crdownload", "README.txt", "_SUCCESS"]
WAREHOUSE = ["warehouse/runs/1/ratings.parquet", "warehouse/history/runs.parquet", "warehouse/store.duckdb"]


def test_only_finished_data_files_are_found(save, tmp_path):
    for name in [*CLUTTER, *WAREHOUSE, ".git/x.csv"]:
        save("", name)
    expected = [save("", name) for name in ("a.csv", "b [1].xlsx", "more/license_plates.csv")]
    assert find_sources([tmp_path]) == find_sources([tmp_path / "**/*"]) == expected
    assert find_sources(sorted(tmp_path.glob("[!.]*"))) == expected  # as a shell expands it
    assert find_sources([tmp_path / "*.csv", expected[0]]) == expected[:1]
    assert find_sources([tmp_path / "c.csv.part"]) == [tmp_path / "c.csv.part"]


def test_the_test_file_and_the_items_are_not_sources(save, tmp_path):
    train, test, items = (save("", name) for name in ("a.csv", "b.csv", "c.csv"))
    assert (
        input_files([tmp_path], test, [items]) == input_files([train, test, items], test, [items]) == ([train], [test])
    )
    with pytest.raises(RecommenderError, match="both a source and the --test file"):
        input_files([test], test, [])


def test_a_file_of_items_that_holds_ratings_too_stays_a_source(save, tmp_path):
    files = [save("user,item,genre,rating\nAnn,Up,Family,4\n", name) for name in ("a.csv", "b.csv")]
    assert input_files([tmp_path], attributes=files[:1]) == (files, [])
    assert input_files([tmp_path], exclusions=files[:1]) == (files[1:], [])


def test_a_missing_file_gets_a_suggestion(save, tmp_path):
    save("", "ratings.csv")
    with pytest.raises(RecommenderError, match=r"Did you mean .*ratings\.csv"):
        find_sources([tmp_path / "ratngs.csv"])
