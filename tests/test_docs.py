import re
import sys
from pathlib import Path

import pytest

from recommender import generation
from recommender.models.registry import MODELS, model_class
from recommender.pipeline.config import load_settings

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", MODELS)
def test_every_model_and_setting_is_documented(name):
    text = "".join(
        (ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("models.md", "classic-models.md", "signals.md")
    )
    assert [word for word in (name, *model_class(name).Settings.model_fields) if f"`{word}`" not in text] == []


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generation.write_demo(tmp_path)
    names = {}
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_models", raising=False)
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "class ItemMean" in block:
            assert len(block.splitlines()) < 30
            (tmp_path / "my_models.py").write_text(block, encoding="utf-8")
        else:
            exec(block, names)
    (tmp_path / "own.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    assert load_settings(tmp_path / "own.toml", {"sources": ["ratings.csv"]}).grids()["ItemMean"][0].damping == 10
    del sys.modules["my_models"]
    assert names["board"].set_index("model").test_rmse.idxmax() == "mean"
    assert names["model"].rmse(names["test"]) < names["train"].spread
