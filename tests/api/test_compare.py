import numpy as np
import pandas as pd
import pytest

import recommender
from recommender import ALS, Baseline, Hybrid, ItemKNN, RecommenderError, Trending, compare


@pytest.mark.parametrize("how", [{}, {"split": "kfold", "folds": 2, "seed": 3}, {"split": "users"}])
def test_it_is_the_leaderboard_of_a_run(planted, tmp_path, how):
    planted.to_frame().to_parquet(file := tmp_path / "ratings.parquet")
    board = compare(recommender.read_ratings(file), [ALS(factors=3), "baseline", recommender.Ease], **how)
    run = recommender.run(file, warehouse=tmp_path / "w", models="als,baseline,ease", als={"factors": 3}, **how)
    for table, chosen, measure in (("rmse_report", "predictor", "rmse"), ("ranking_report", "ranker", "ndcg")):
        names = {"chosen": chosen, "gap": f"{measure}_gap", "beyond_noise": f"{measure}_beyond_noise"}
        report = run.table(table).rename(columns=names).set_index("model").drop(columns="fit_seconds", errors="ignore")
        pd.testing.assert_frame_equal(board.set_index("model").loc[report.index, report.columns], report, False, False)
    assert len(board) == len(report)


def test_each_row_is_what_that_model_gives_alone(planted):
    train, test = recommender.split(planted, "random")
    models = {
        "damped": Baseline(damping=500),
        "baseline": Baseline(),
        "on damped": ItemKNN(baseline={"damping": 500}),
        "item_knn": ItemKNN(),
        "blend": Hybrid(models=[Baseline(damping=50)]),
    }
    board = compare(train, models, test=test).set_index("model")
    assert board.test_rmse[list(models)].is_unique
    for label, model in models.items():
        assert board.test_rmse[label] == pytest.approx(model.fit(train).rmse(test))
        assert board.ndcg[label] == pytest.approx(model.ndcg(test))
    assert board.test_rmse["mean"] == pytest.approx(np.sqrt(np.mean((test.values - train.mean) ** 2)))


def test_a_configured_model_changes_neither_a_part_nor_a_yardstick(planted):
    plain = compare(planted, ["item_knn"]).set_index("model")
    board = compare(planted, ["item_knn", Baseline(damping=500), ALS(factors=1), ALS(factors=2)]).set_index("model")
    assert {"baseline", "ALS(factors=1)", "ALS(factors=2)"} < set(board.index)
    assert board.test_rmse["item_knn"] == plain.test_rmse["item_knn"]
    setting = dict([next(iter(Trending().fit(planted).settings.items()))])
    assert {"trending", repr(Trending(**setting))} < set(compare(planted, Trending(**setting)).model)


def test_events_have_no_rmse_and_a_predictor_is_skipped(shop):
    board = compare(shop, "follows,als")
    assert "test_rmse" not in board
    assert board.ndcg.is_monotonic_decreasing
    assert board.ranker.sum() == 1
    assert "Skipped: als needs ratings" in " ".join(board.verdict)
    with pytest.raises(RecommenderError, match="no RMSE"):
        board.figure()


def test_data_too_small_to_split_says_so():
    board = compare(pd.DataFrame({"user": list("aab"), "item": list("xyx"), "rating": [1, 2, 3]}), ["baseline"])
    assert board.test_rmse.isna().all()
    assert "too small to split" in board._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["alss"]}, "Did you mean 'als'"),
        ({"models": []}, "at least one"),
        ({"models": [3]}, "3 is not a model"),
        ({"models": [dict]}, "is not a model"),
        ({"models": {"mean": ALS()}}, "already a model called mean"),
        ({"split": "kfolds"}, "Did you mean 'kfold'"),
        ({"split": "random", "folds": 3}, "for the kfold split"),
        ({"split": "random", "test": pd.DataFrame()}, "takes the place of a split"),
    ],
)
def test_a_mistake_is_named(planted, arguments, message):
    with pytest.raises(RecommenderError, match=message):
        compare(planted, **arguments)
