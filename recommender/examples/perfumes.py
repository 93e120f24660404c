"""The raw average against the baseline predictor, on ten customers' ratings of ten perfumes."""

from collections.abc import Iterator

import pandas as pd

import recommender
from recommender.api.estimator import Estimator
from recommender.examples.figure import Figure
from recommender.examples.tables import long, read_table, wide

TEST_USERS = ["Fayyaad", "Abdul Qayyoom", "Rida"]
_SLIP = "The test users' biases come from the very ratings that are then scored."


def figures() -> Iterator[Figure]:
    table = wide(read_table("perfumes"))
    train, test = long(table.drop(index=TEST_USERS)), long(table.loc[TEST_USERS])
    average, baseline = recommender.Mean().fit(train), recommender.Baseline(plain=True).fit(train)
    peeking = baseline.fold_in(test)

    yield Figure("raw average", train.mean)
    yield Figure("raw average RMSE / train", average.rmse(train))
    yield Figure("raw average RMSE / test", average.rmse(test))
    yield Figure("baseline RMSE / train", baseline.rmse(train))
    yield Figure("baseline RMSE / test", peeking.rmse(test), _SLIP, baseline.rmse(test))
    yield Figure("improvement % / train", 100 * (1 - baseline.rmse(train) / average.rmse(train)))
    slipped, honest = (100 * (1 - model.rmse(test) / average.rmse(test)) for model in (peeking, baseline))
    yield Figure("improvement % / test", slipped, _SLIP, honest)
    for user in ("Awad", "Zaaid"):
        yield Figure(f"user bias / {user}", _bias(baseline, "user", user))
    yield Figure("user bias / Fayyaad", _bias(peeking, "user", "Fayyaad"), _SLIP, _bias(baseline, "user", "Fayyaad"))
    for item in ("Club De Nuit", "Baccarat Rouge"):
        yield Figure(f"item bias / {item}", _bias(baseline, "item", item))
    for user, item in (("Awad", "Halfeti Perfume"), ("Zaaid", "Club De Nuit")):
        yield Figure(f"prediction / {user} / {item}", _prediction(baseline, user, item))
    slipped, honest = (_prediction(model, "Rida", "Raghba") for model in (peeking, baseline))
    yield Figure("prediction / Rida / Raghba", slipped, _SLIP, honest)


def _bias(model: Estimator, kind: str, name: str) -> float:
    return float(model.terms(f"{kind}s").set_index(f"{kind}_id").bias.get(name, 0.0))


def _prediction(model: Estimator, user: str, item: str) -> float:
    return float(model.predict(pd.DataFrame({"user_id": [user], "item_id": [item]})).predicted.iloc[0])
