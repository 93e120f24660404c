"""The classics beside Surprise, on MovieLens 100K's published split."""

import numpy as np
import pytest
import surprise

import recommender

SURPRISE_BASELINE = {"damping": 15, "item_damping": 10}
N_COMPARED = 1_500  # Surprise makes a Python call for each pair


@pytest.fixture(scope="module")
def u1(shared):
    folder = shared / "data" / "ml-100k"
    train = recommender.read_ratings(folder / "u1.base", items=folder / "u.item")
    return train, recommender.read_ratings(folder / "u1.test")


@pytest.fixture(scope="module")
def both(u1):
    """Our predictions and theirs, for a sample of the test pairs and for all whose item has no ratings."""
    train, test = (part.to_frame()[["user_id", "item_id", "rating"]] for part in u1)
    trainset = surprise.Dataset.load_from_df(train, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()
    pairs = test[test.index.isin(test.sample(N_COMPARED, random_state=0).index) | ~test.item_id.isin(train.item_id)]

    def predictions(ours, theirs):
        expected = [one.est for one in theirs.fit(trainset).test(list(pairs.itertuples(index=False)))]
        return ours.fit(u1[0]).predict(pairs).predicted.to_numpy(), np.array(expected)

    return predictions


def test_baseline_agrees(both):
    np.testing.assert_allclose(*both(recommender.Baseline(**SURPRISE_BASELINE), surprise.BaselineOnly()), atol=1e-9)


def test_slope_one_agrees(both):
    np.testing.assert_allclose(*both(recommender.SlopeOne(form="user_mean", damping=0), surprise.SlopeOne()), atol=1e-5)


@pytest.mark.parametrize("user_based", [True, False])
@pytest.mark.parametrize(
    ("theirs", "centering", "similarity", "k"),
    [
        (surprise.KNNBaseline, "baseline", "pearson_baseline", 40),
        # These similarities tie, and the two libraries break ties differently: so every neighbour votes.
        (surprise.KNNBasic, "none", "msd", 2_000),
        (surprise.KNNWithMeans, "mean", "pearson", 2_000),
        (surprise.KNNWithZScore, "zscore", "co_rated_cosine", 2_000),
    ],
)
def test_knn_agrees(both, user_based, theirs, centering, similarity, k):
    kind = recommender.UserKNN if user_based else recommender.ItemKNN
    ours = kind(similarity=similarity, centering=centering, neighbors=k, damping=0, baseline=SURPRISE_BASELINE)
    options = {"name": similarity.removeprefix("co_rated_"), "user_based": user_based}
    np.testing.assert_allclose(*both(ours, theirs(k=k, sim_options=options, verbose=False)), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "surprise_rmse"),
    {
        "ItemKNN": 0.9359,
        "UserKNN": 0.9335,
        "SVD": 0.9513,
        "NMF": 0.9798,
        "SlopeOne": 0.9567,
        "CoCluster": 0.9654,
    }.items(),
)
def test_defaults_are_at_least_as_accurate(u1, name, surprise_rmse):
    assert getattr(recommender, name)().fit(u1[0]).rmse(u1[1]) <= surprise_rmse
