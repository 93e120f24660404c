import re
from pathlib import Path

import pytest

from recommender import generation
from recommender.models.registry import MODELS, model_class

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
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert names["model"].rmse(names["test"]) < names["train"].spread
