"""What every registered model must do. A new model is tested here without a line being added."""

import pytest

import recommender
from recommender import generation
from recommender.api.estimator import estimator_class
from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.models.base import Model, Predictor
from recommender.models.registry import MODELS, model_class

PREDICTORS = [name for name in MODELS if issubclass(model_class(name), Predictor)]
RANKERS = [name for name in MODELS if name not in PREDICTORS]
ON_RATINGS = [name for name in MODELS if not model_class(name).lacks(Shape(9, 9, 9, True, True, True, True))]
ON_EVENTS = [name for name in MODELS if not model_class(name).lacks(Shape(9, 9, 9, False, True, True, True, True))]
QUICK = {
    "bayes": {"epochs": 12},
    "autoencoder": {"epochs": 2},
    "sequence": {"epochs": 0.3},
    "next": {"trees": 10},
    "implicit_als": {"epochs": 2},
}


def quick(name):
    return estimator_class(name)(**{part: dict(QUICK[part]) for part in QUICK if part != name}, **QUICK.get(name, {}))


CHECKS = {name: recommender.contract_checks(name, quick(name)) for name in MODELS}


def fit(name, ratings):
    return estimator_class(name)().fit(ratings)


@pytest.mark.parametrize(("name", "check"), [(name, check) for name in MODELS for check in CHECKS[name]])
def test_the_contract(name, check):
    CHECKS[name][check]()


@pytest.mark.parametrize("name", MODELS)
def test_the_registry_and_the_class_agree(name):
    kind = model_class(name)
    assert kind.name == name
    assert getattr(recommender, kind.__name__).__doc__ == kind.__doc__ is not None
    assert kind.fold_in is not Model.fold_in
    assert all(field.description for field in kind.Settings.model_fields.values())


@pytest.mark.parametrize("name", [name for name in PREDICTORS if name != "mean"])
def test_planted_tastes_are_predicted_better_than_by_the_mean(name, planted):
    train, test = recommender.split(planted, "random")
    fitted = CHECKS[name]["saving changes nothing"].__self__.fitted  # on the same train: a second fit would be slow
    assert fitted.rmse(test) < 0.95 * fit("mean", train).rmse(test)


@pytest.mark.parametrize("name", [name for name in RANKERS if name != "popular"])
def test_every_ranker_beats_popular_on_planted_ratings_and_events(name, shop):
    made = generation.planted(600, 200, 20_000, seed=3)
    suited = [Ratings.from_rows(made.rows)] * (name in ON_RATINGS) + [shop] * (name in ON_EVENTS)
    assert suited
    follows_the_clock = model_class(name).lacks(shop.shape._replace(has_times=False))
    for data in suited:
        train, test = recommender.split(data, None if data.ratings or follows_the_clock else "latest")
        assert fit(name, train).ndcg(test) > 1.05 * fit("popular", train).ndcg(test)
