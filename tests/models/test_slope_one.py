import pandas as pd
import pytest

import recommender

# B is 0.5 below A on two raters, and C is 3 below A on one.
RATINGS = pd.DataFrame(
    [
        ("John", "A", 5),
        ("John", "B", 3),
        ("John", "C", 2),
        ("Mark", "A", 3),
        ("Mark", "B", 4),
        ("Lucy", "B", 2),
        ("Lucy", "C", 5),
    ],
    columns=["user_id", "item_id", "rating"],
)
ASKED = pd.DataFrame({"user_id": ["Lucy"], "item_id": ["A"]})


@pytest.mark.parametrize(
    ("form", "by_hand"),
    [("weighted", (2 * 2.5 + 8) / 3), ("unweighted", (2.5 + 8) / 2), ("user_mean", 3.5 + (0.5 + 3) / 2)],
)
def test_each_form_gives_the_hand_calculation(form, by_hand):
    model = recommender.SlopeOne(form=form, damping=0).fit(recommender.Ratings.from_frame(RATINGS, scale=(1, 10)))
    assert model.predict(ASKED).predicted[0] == pytest.approx(by_hand)
    assert model.recommend("Lucy").score[0] == pytest.approx(by_hand)


def test_damping_moves_a_prediction_toward_the_baseline():
    baseline = recommender.Baseline().fit(RATINGS).predict(ASKED).predicted[0]
    damped = recommender.SlopeOne(damping=6).fit(RATINGS).predict(ASKED).predicted[0]
    assert damped == pytest.approx(baseline + 2 / (2 + 6) * (13 / 3 - baseline))


def test_half_stars_are_kept():
    halved = RATINGS.assign(rating=RATINGS.rating / 2)
    assert recommender.SlopeOne(damping=0).fit(halved).predict(ASKED).predicted[0] == pytest.approx(13 / 6)
