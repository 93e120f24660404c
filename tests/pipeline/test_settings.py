import re
from pathlib import Path

import pytest

from recommender.errors import RecommenderError
from recommender.models.registry import MODELS
from recommender.pipeline.config import RunSettings, load_settings

PROJECT = Path(__file__).parents[2]
SOURCE = {"sources": ["ratings.csv"]}


def test_flags_override_the_file_and_assignments_override_both(tmp_path):
    config = tmp_path / "recommender.toml"
    config.write_text("\ufefftop = 3\nseed = 1\n[als]\nfactors = 4\nepochs = 5\n[reading]\nmissing = 0", "utf-8")
    flags = SOURCE | {"top": 7, "seed": 2, "reading": {"sheet": "2"}}
    settings = load_settings(config, flags, ["seed=3", "als.factors = 6"])
    assert (settings.top, settings.seed, settings.als.factors, settings.als.epochs) == (7, 3, 6, 5)
    assert (settings.reading.missing, settings.reading.sheet) == (["0"], "2")


def test_assigned_text_needs_no_quotes():
    settings = load_settings(None, SOURCE, ["models=[als, mean]", "where=year = 1999", "als.factors=[8,16]"])
    assert (settings.models, settings.where, settings.als.factors) == (["als", "mean"], "year = 1999", [8, 16])
    assert load_settings(None, SOURCE, ["models=als,mean", "test-size=0.5"]).models == ["als", "mean"]


def test_paths_start_from_where_they_are_written(tmp_path, monkeypatch):
    (tmp_path / "odd[1]").mkdir()
    (tmp_path / "odd[1]/settings.toml").write_text('sources = ["*.csv", "../b.csv"]\nitems = "items.csv"')
    monkeypatch.chdir(tmp_path)
    settings = load_settings(Path("odd[1]/settings.toml"), {"test": "test.csv"})
    assert settings.sources == [f"{tmp_path}/odd[[]1]/*.csv", f"{tmp_path}/b.csv"]
    assert (settings.items, settings.test) == (f"{tmp_path}/odd[1]/items.csv", f"{tmp_path}/test.csv")
    assert RunSettings.model_validate(settings.model_dump(mode="json")) == settings


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("als.factor=8", "Did you mean 'als.factors'"),
        ("asl.factors=8", "Did you mean 'als'"),
        ("gate.max_rating_drop=1", "Did you mean 'gate.max_ratings_drop'"),
        ("models=basline", "Did you mean 'baseline'"),
        ("top=0", "top cannot be 0"),
        ("als.factors", "NAME=VALUE"),
        ("dask={workers=2,scheduler='x'}", "not both"),
        ("sources=[]", "Name the rating files"),
        ("sources=", "file name is empty"),
    ],
)
def test_a_mistake_is_explained(assignment, message):
    with pytest.raises(RecommenderError, match=re.escape(message)):
        load_settings(None, SOURCE, [assignment])


def test_a_missing_or_broken_file_is_named(tmp_path):
    with pytest.raises(RecommenderError, match="no settings file"):
        load_settings(tmp_path / "a.toml", SOURCE)
    (tmp_path / "a.toml").write_text("top = 1\nmodels = [als]")
    with pytest.raises(RecommenderError, match=r"a\.toml is not valid TOML.*line 2"):
        load_settings(tmp_path / "a.toml", SOURCE)


def test_the_sample_file_loads_and_the_docs_name_every_setting():
    settings = load_settings(PROJECT / "data/recommender.toml", {})
    assert settings.als.factors == [32, 64]
    docs = "".join((PROJECT / f"docs/{page}.md").read_text() for page in ("settings", "operations", "scheduling"))
    inner = [f"{part}.{name}" for part in ("gate", "keep", "dask") for name in getattr(settings, part).model_dump()]
    names = [name for name in RunSettings.model_fields if name not in MODELS] + inner
    assert [name for name in names if not re.search(rf"[`\[ ]{name}[`\]=]", docs)] == []
