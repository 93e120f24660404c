import logging

import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import RecommenderError
from recommender.dataset.ratings import Ratings
from recommender.evaluation import duration
from recommender.evaluation.options import ExperimentSettings
from recommender.evaluation.plan import make_plan
from recommender.settings import checked


@pytest.fixture(scope="module")
def survey():
    """Everyone has rated the same few items, so every two users are compared, and hardly any items."""
    users, items = np.divmod(np.arange(600_000), 4)
    return Ratings.from_frame(pd.DataFrame({"user_id": users, "item_id": items, "rating": (users + items) % 5 + 1}))


def plan(events, **settings):
    return make_plan(events, None, checked(ExperimentSettings, settings))


def test_only_the_side_with_long_columns_is_warned_of(survey, planted, monkeypatch):
    monkeypatch.setattr(duration, "thread_count", lambda: 2)
    models = {"models": ["item_knn", "slope_one", "user_knn", "als", "hybrid"], "hybrid": {"models": ["user_knn"]}}
    slow = plan(survey, **models)
    assert [line.split()[0] for line in slow.warnings] == ["user_knn", "hybrid"]
    assert "With 2 cores" in slow.warnings[0] and "minutes more if it is chosen" in slow.warnings[0]
    assert slow.named == models["models"]
    assert plan(planted, **models).warnings == []


@pytest.mark.parametrize("n_cores", [1, 256])
def test_past_the_limit_a_named_model_is_refused_and_a_default_one_skipped(survey, planted, monkeypatch, n_cores):
    monkeypatch.setattr(duration, "thread_count", lambda: n_cores)
    with pytest.raises(RecommenderError, match=r"user_knn would take about \d+ minutes of one core.*max_core_hours"):
        plan(survey, models=["user_knn"], max_core_hours=0.05)
    default = plan(planted, max_core_hours=1e-9)
    assert "item_knn" not in default.named and "als" in default.named
    assert any(note.startswith("Skipped: item_knn would take") for note in default.notes)


class Ponderous(recommender.Model):
    @classmethod
    def seconds(cls, settings, events, n_lists):
        return 10_000.0

    def fit(self, context):
        raise RecommenderError("It has begun.")


def test_any_model_can_have_a_run_or_a_comparison_warn_before_its_fit(planted, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(duration, "thread_count", lambda: 2)
    monkeypatch.setattr(logging.getLogger("recommender"), "propagate", True)
    (tmp_path / "ratings.csv").write_text("user_id,item_id,rating\na,x,1\na,y,5\nb,x,2\n")
    with pytest.raises(RecommenderError, match="begun"):
        recommender.run(tmp_path / "ratings.csv", warehouse=tmp_path / "w", models=[Ponderous], progress=False)
    assert "about 3 hours to evaluate, and 83 minutes more if it is chosen." in caplog.text
    with pytest.raises(RecommenderError, match="begun"):
        recommender.compare(planted, [Ponderous], progress=False)
    assert "about 3 hours to evaluate." in caplog.text
