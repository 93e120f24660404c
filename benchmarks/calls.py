"""Times Python and SQL calls for `scaling`, in a process of their own so that the peak memory is theirs.

python -m benchmarks.calls model NAME RATINGS ITEMS
python -m benchmarks.calls sql|python WAREHOUSE USER ITEM PAIRS

It prints the seconds of each call as JSON. Imports are local, as they are part of the memory that is measured.
"""

import json
import sys
from collections.abc import Callable
from functools import partial

from benchmarks.timing import once

Calls = dict[str, Callable[[], object]]

_LISTED_USERS = 1_000
_MACROS = {
    "recommend": "from recommend($user)",
    "predict": "from predict($user, $item)",
    "similar_to": "from similar_to($item)",
    "explain_prediction": "from explain_prediction($user, $item)",
}


def model_calls(name: str, ratings_file: str, items_file: str) -> Calls:
    import recommender
    from benchmarks.workspace import WARM_UP
    from recommender import generation
    from recommender.api.estimator import estimator_class
    from recommender.models.base import Predictor
    from recommender.models.registry import model_class

    def calls_on(ratings: recommender.Ratings) -> Calls:
        train, test = recommender.split(ratings, "random")
        model, users = estimator_class(name)(), train.users.text[:_LISTED_USERS]
        predict: Calls = (
            {"predict a fifth": lambda: model.predict(test)} if issubclass(model_class(name), Predictor) else {}
        )
        return {"fit": lambda: model.fit(train), **predict, f"{len(users):,} lists": lambda: model.recommend(users)}

    small = generation.planted(*WARM_UP)
    for call in calls_on(recommender.Ratings.from_rows(small.rows, item_attributes=small.item_attributes)).values():
        call()
    return calls_on(recommender.read_ratings(ratings_file, items=items_file))


def sql_calls(warehouse: str, user: str, item: str, _pairs: str) -> Calls:
    import duckdb

    connection = duckdb.connect(f"{warehouse}/catalog.duckdb", read_only=True)

    def ask(query: str) -> object:
        given = {name: value for name, value in (("user", user), ("item", item)) if f"${name}" in query}
        return connection.execute(query, given).fetchall()

    return {name: partial(ask, query) for name, query in _MACROS.items()}


def python_calls(warehouse: str, user: str, item: str, pairs: str) -> Calls:
    import recommender

    published = recommender.open(warehouse)
    return {
        "recommend": lambda: published.recommend(user),
        "predict": lambda: published.predict(pairs),
        "similar": lambda: published.similar(item),
        "explain": lambda: published.explain(user, item),
        "sql": lambda: published.sql("select count(*) from ratings"),
    }


if __name__ == "__main__":
    kinds: dict[str, Callable[..., Calls]] = {"model": model_calls, "sql": sql_calls, "python": python_calls}
    print(json.dumps({name: once(call)[0] for name, call in kinds[sys.argv[1]](*sys.argv[2:]).items()}))
