from dataclasses import replace

import pandas as pd
import pytest

from recommender import generation
from recommender.errors import RecommenderError
from recommender.generation.files import write_ratings


def triples(frame):
    return sorted(zip(frame.user_id.astype(str), frame.item_id.astype(str), frame.rating, strict=True))


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "R.CSV.GZ", "r.parquet"])
def test_each_format_holds_the_generated_rows(tmp_path, name):
    generated = generation.planted(20, 15, 100)
    path = tmp_path / "new" / name
    write_ratings(generated, path)
    written = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep="\t" if "tsv" in name else ",")
    expected = generated.rows.to_pandas()
    assert triples(written) == triples(expected)
    assert list(pd.to_datetime(written.timestamp, unit="s", utc=True)) == list(expected.rated_at)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("layout", "down", "across"), [("users-in-rows", "user_id", "item_id"), ("items-in-rows", "item_id", "user_id")]
)
def test_a_wide_table_holds_the_same_ratings(tmp_path, layout, down, across):
    generated = generation.uniform(9, 5, 30)
    write_ratings(generated, tmp_path / "wide.csv", layout)
    written = pd.read_csv(tmp_path / "wide.csv").melt(down, var_name=across, value_name="rating").dropna()
    assert triples(written) == triples(generated.rows.to_pandas())


def test_a_huge_wide_table_is_refused(tmp_path):
    with pytest.raises(RecommenderError, match="--layout long"):
        write_ratings(generation.uniform(10_001, 2, 5), tmp_path / "wide.csv", "items-in-rows")


def test_an_interrupted_write_leaves_the_old_file_and_no_debris(tmp_path):
    generated = generation.planted(20, 15, 100)

    def interrupted():
        yield next(generated.batches())
        raise KeyboardInterrupt

    path = tmp_path / "r.csv"
    path.write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        write_ratings(replace(generated, batches=interrupted), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_demo_rates_exactly_its_catalogue(tmp_path):
    ratings, items = map(pd.read_csv, generation.write_demo(tmp_path))
    assert set(ratings.item_id) == set(items.item_id)
    assert items.title.is_unique
    assert items.genres.str.fullmatch(r"[\w-]+(\|[\w-]+)?").all()
