"""Default settings on MovieLens 100K's published u1 split. benchmarks/accuracy.py covers the other data sets."""

import pytest

import recommender


@pytest.fixture(scope="module")
def u1(shared):
    folder = shared / "data" / "ml-100k"
    train = recommender.read_ratings(folder / "u1.base", items=folder / "u.item", users=folder / "u.user")
    return train, recommender.read_ratings(folder / "u1.test")


def test_the_classics(u1):
    train, test = u1
    assert recommender.Mean().fit(train).rmse(test) == pytest.approx(1.1537, abs=5e-5)
    assert recommender.Baseline().fit(train).rmse(test) <= 0.960
    assert recommender.ALS().fit(train).rmse(test) <= 0.930


def test_bayes_and_its_lists(u1):
    train, test = u1
    ranker = recommender.LikelyLiked().fit(train)
    bayes = ranker._trainer.recommender(ranker._model.parts["bayes"])
    predicted = bayes.estimates(*test.indices_in(train), times=test.times)
    assert ((predicted["predicted"] - test.values) ** 2).mean() ** 0.5 <= 0.876
    assert 0.77 <= ((predicted["low"] <= test.values) & (test.values <= predicted["high"])).mean() <= 0.83
    assert ranker.ndcg(test) >= 0.480
