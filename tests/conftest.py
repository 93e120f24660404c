from pathlib import Path

import pytest
from hypothesis import settings

from recommender import generation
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
