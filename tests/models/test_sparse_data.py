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
    names = "ItemKNN", "UserKNN", "SVD", "NMF", "SlopeOne", "CoCluster", "Hybrid"
    ratios = {name: getattr(recommender, name)().fit(train).rmse(test) / baseline for name in names}
    assert max(ratios.values()) < 1.005, ratios
