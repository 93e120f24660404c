"""Where there is little to learn, a model that has the baseline inside it must not do harm."""

import pytest

import recommender

SPARSE = {
    "movietweetings/ratings.dat": {},
    "filmtrust/ratings.txt": {},
    "book-crossing/ratings_semicolon_excel.csv": {"missing": ["0"]},
}


@pytest.mark.parametrize("source", SPARSE)
def test_no_classic_loses_to_the_baseline(shared, source):
    train, test = recommender.split(recommender.read_ratings(shared / "data" / source, **SPARSE[source]))
    baseline = recommender.Baseline().fit(train).rmse(test)
    models = [getattr(recommender, name)() for name in ("ItemKNN", "UserKNN", "SVD", "NMF", "SlopeOne", "CoCluster")]
    models += [recommender.Autoencoder(), recommender.Hybrid(models=["als", "item_knn", "content"])]
    ratios = {model.name: model.fit(train).rmse(test) / baseline for model in models}
    assert max(ratios.values()) < 1.005, ratios
