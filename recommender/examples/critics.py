"""The global baseline estimate of every movie that a critic has not seen."""

from collections.abc import Iterator

import recommender
from recommender.examples.figure import Figure
from recommender.examples.tables import read_table

_MEAN = "The overall mean averages the six item means and the mean of the user means, not the ratings."
_TWICE = "The item's offset is counted twice, and the overall mean is an average of averages."


def figures() -> Iterator[Figure]:
    ratings = read_table("critics")
    baseline = recommender.Baseline(plain=True).fit(ratings)
    user_means, item_means = (
        ratings.mean + baseline.terms(f"{kind}s").set_index(f"{kind}_id").bias for kind in ("user", "item")
    )
    mean_of_users = user_means.mean()
    slipped_mean = (item_means.sum() + mean_of_users) / (len(item_means) + 1)
    # A list this long holds every unrated cell.
    unrated = baseline.recommend(n=ratings.n_items)
    pairs = zip(unrated.user_id, unrated.item_id, strict=True)
    estimates = {(user, item): user_means[user] + item_means[item] - ratings.mean for user, item in pairs}

    yield Figure("mean of column averages", slipped_mean, _MEAN, ratings.mean)
    yield Figure("mean of user averages", mean_of_users)
    pitch = item_means["PitchPerfect2"]
    yield Figure("item average / PitchPerfect2", pitch)
    by_hand = (user_means["Param"] - mean_of_users) + (pitch - slipped_mean) + pitch
    yield Figure("by hand / Param / PitchPerfect2", by_hand, _TWICE, estimates["Param", "PitchPerfect2"])
    for (user, item), estimate in estimates.items():
        yield Figure(f"prediction / {user} / {item}", estimate + ratings.mean - slipped_mean, _MEAN, estimate)
