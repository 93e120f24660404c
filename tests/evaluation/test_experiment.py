import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recommender
from recommender import RecommenderError, generation
from recommender.dataset.ratings import Ratings
from recommender.evaluation import capacity
from recommender.evaluation.experiment import Experiment
from recommender.evaluation.options import ExperimentSettings
from recommender.models.baselines.baseline import Baseline
from recommender.models.registry import MODELS
from recommender.pipeline.model_tables import model_tables
from recommender.settings import checked


def run(ratings, folder, test=None, travel=None, **settings):
    experiment = Experiment(ratings, test, checked(ExperimentSettings, settings), folder=folder if travel else None)
    travel = travel or (lambda experiment: experiment)
    for wave in experiment.plan.waves:
        for name in wave:
            travel(experiment).fit(name)
    for name in experiment.plan.reported:
        travel(experiment).evaluate(name)
    choice = experiment.leaderboard.choose()
    for name in experiment.refit_order(choice):
        travel(experiment).refit(name)
    pieces = {name: list(table) for name, table in model_tables(experiment, choice).items()}
    return experiment, choice, {name: pa.concat_tables(found).to_pandas() for name, found in pieces.items() if found}


@pytest.mark.parametrize("split", ["latest", "random", "time", "users", "kfold"])
def test_the_reports_follow_from_the_test_predictions(planted, tmp_path, split):
    _, choice, tables = run(planted, tmp_path, models=["als", "baseline", "popular"], split=split)
    predictions = tables["test_predictions"]
    expected = ((predictions.rating - predictions.predicted) ** 2).groupby(predictions.model).mean() ** 0.5
    report = tables["rmse_report"].set_index("model")
    assert report.test_rmse.to_dict() == pytest.approx(expected.to_dict())
    assert report.index[report.chosen].tolist() == [choice.predictor] == ["als"]
    assert report.beyond_noise["mean"]
    assert ((report.rmse_low < report.test_rmse) & (report.test_rmse < report.rmse_high)).all()
    assert report.interval_coverage.between(0.72, 0.88).all()
    by_users = tables["segment_report"].query("model == 'als' and segment.str.contains('users')")
    assert (by_users.n * by_users.rmse**2).sum() / by_users.n.sum() == pytest.approx(report.test_rmse["als"] ** 2)
    assert (report.n_test == len(planted)).all() == (split == "kfold")


def test_changing_the_test_ratings_changes_no_test_prediction(planted, tmp_path):
    train, test = recommender.split(planted, "random")
    scrambled = replace(test, values=np.random.default_rng(0).uniform(-50, 50, len(test)))
    settings = {"models": list(MODELS), "als": {"factors": [2, 8]}}
    first = run(train, tmp_path / "first", test, **settings)[2]["test_predictions"]
    second = run(train, tmp_path / "second", scrambled, **settings)[2]["test_predictions"]
    assert not first.rating.equals(second.rating)
    assert first.predicted.equals(second.predicted)


def test_nor_does_it_when_the_product_makes_the_split(planted, tmp_path):
    first = run(planted, tmp_path / "first")[2]["test_predictions"]
    held_out = planted.to_frame().merge(first.query("model == 'mean'"), "left", ["user_id", "item_id"]).model.notna()
    changed = replace(planted, values=np.where(held_out, 100.0, planted.values))
    assert first.predicted.equals(run(changed, tmp_path / "second")[2]["test_predictions"].predicted)


def test_test_pairs_in_the_sources_are_not_trained_on(planted, tmp_path):
    train, test = recommender.split(planted, "random")
    experiment, choice, tables = run(planted, tmp_path, test, models=["baseline"])
    assert tables["rmse_report"].test_rmse[0] == pytest.approx(recommender.Baseline().fit(train).rmse(test))
    assert f"({len(test):,})" in experiment.plan.notes[0]
    assert len(experiment.recommender(choice).ratings) == len(planted)


def test_steps_in_other_processes_give_the_same_tables(planted, tmp_path):
    local = run(planted, tmp_path / "local")[2]
    spread = run(planted, tmp_path / "spread", travel=lambda experiment: pickle.loads(pickle.dumps(experiment)))[2]
    assert local.keys() == spread.keys()
    for name in local:
        pd.testing.assert_frame_equal(
            *(one[name].drop(columns="fit_seconds", errors="ignore") for one in (local, spread))
        )


def test_a_part_is_fitted_once_for_each_training_set(planted, tmp_path, monkeypatch):
    sizes, fit = [], Baseline.fit
    monkeypatch.setattr(Baseline, "fit", lambda self, context: (sizes.append(len(self.train)), fit(self, context)))
    run(planted, tmp_path, models=["als", "item_knn", "baseline"], als={"factors": [2, 4]})
    assert len(sizes) == len(set(sizes)) == 3  # validation, train and everything


def test_a_list_of_values_is_searched_and_the_winner_is_published(planted, tmp_path):
    experiment, choice, tables = run(planted, tmp_path, models=["als"], als={"penalty": [0.01, 1, 100], "factors": 8})
    trials = tables["tuning_trials"]
    assert [json.loads(one) for one in trials.settings] == [{"penalty": 0.01}, {"penalty": 1}, {"penalty": 100}]
    assert trials.chosen.tolist() == (trials.value == trials.value.min()).tolist() == [False, True, False]
    assert experiment.recommender(choice).predictor.settings.penalty == 1


def test_on_noise_no_model_is_called_an_improvement(tmp_path):
    noise = Ratings.from_rows(generation.uniform(300, 100, 9_000, seed=3).rows)
    _, choice, tables = run(noise, tmp_path)
    assert "No model is a real improvement" in choice.verdict[1]
    assert abs(tables["rmse_report"].set_index("model").improvement_pct["bayes"]) < 1


def test_data_too_small_to_split_is_fitted_whole(tmp_path):
    frame = pd.DataFrame({"user": list("uuvvw"), "item": list("abbca"), "rating": [1, 2, 3, 4, 5]})
    experiment, choice, tables = run(Ratings.from_frame(frame), tmp_path, models=["popular", "baseline", "als"])
    assert "too small to split" in experiment.plan.notes[0]
    assert (choice.predictor, choice.ranker, choice.gain) == ("baseline", "baseline", None)
    assert tables["rmse_report"].test_rmse.isna().all()
    assert tables["rmse_report"].set_index("model").train_rmse["mean"] == pytest.approx(2**0.5)


def test_equal_ratings_give_no_gain_and_no_failure(planted, tmp_path):
    _, choice, tables = run(replace(planted, values=np.ones(len(planted))), tmp_path)
    assert choice.gain is None
    assert (tables["rmse_report"].test_rmse == 0).all()


def test_what_cannot_fit_is_skipped_by_default_and_refused_by_name(planted, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "memory_limit", lambda: capacity._FIXED_BYTES + 5_000_000)
    too_wide = {"als": {"factors": 2000}}
    experiment = Experiment(planted, None, checked(ExperimentSettings, too_wide))
    assert "als" not in experiment.plan.reported
    assert any(note.startswith("Skipped als") for note in experiment.plan.notes)
    with pytest.raises(RecommenderError, match=r"Lower als\.factors"):
        Experiment(planted, None, checked(ExperimentSettings, too_wide | {"models": ["als"]}))


def test_the_libraries_count_toward_the_memory(planted, monkeypatch):
    monkeypatch.setattr(capacity, "memory_limit", lambda: 200_000_000)
    with pytest.raises(RecommenderError, match=r"need about 4\d\d MB of memory with any model, and there is 200 MB"):
        Experiment(planted, None, checked(ExperimentSettings, {"models": ["mean"]}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"models": ["alss"]}, "Did you mean 'als'"),
        ({"als": {"factor": 3}}, "Did you mean 'als.factors'"),
        ({"als": {"factors": 0}}, "als.factors cannot be 0"),
        ({"split": "randon"}, "Did you mean 'random'"),
        ({"sead": 1}, "Did you mean 'seed'"),
    ],
)
def test_a_wrong_setting_is_named(given, message):
    with pytest.raises(RecommenderError, match=message):
        checked(ExperimentSettings, given)


def test_an_empty_test_set_is_refused(planted, tmp_path):
    with pytest.raises(RecommenderError, match="no ratings"):
        run(planted, tmp_path, test=planted.select(np.zeros(len(planted), bool)))
