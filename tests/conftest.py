import shutil
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from recommender import generation
from recommender.dataset.events import Events
from recommender.dataset.ratings import Ratings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which may not be redistributed with the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def planted():
    """6,000 ratings with planted tastes, by 200 users of 80 items that have titles and genres."""
    made = generation.planted(200, 80, 6_000, seed=1)
    return Ratings.from_rows(made.rows, item_attributes=made.item_attributes)


@pytest.fixture(scope="session")
def shop():
    """20,000 views, carts and purchases, with repeats, by 700 users of 200 items."""
    made = generation.events(700, 200, 20_000, seed=1)
    return Events.from_rows(made.rows, item_attributes=made.item_attributes)


@pytest.fixture
def format_1(tmp_path):
    """A fresh copy of what fixtures/make_format_1.py made: warehouse/, models/, their sources and answers.json."""
    with tarfile.open(Path(__file__).with_name("fixtures") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "format-1", filter="data")
    return tmp_path / "format-1"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
