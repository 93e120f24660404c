"""Times Python and SQL calls for `scaling`, in a process of their own so that the peak memory is theirs.

python -m benchmarks.calls model NAME FILE READING_OPTIONS_AS_JSON
python -m benchmarks.calls sql|python WAREHOUSE USER ITEM FOLDER_OF_QUESTIONS

It prints the seconds of each call as JSON. Imports are local, as they are part of the memory that is measured.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.timing import once

Calls = dict[str, Callable[[], object]]

_LISTED_USERS = 1_000
_MACROS = {
    "recommend": "from recommend($user)",
    "similar_to": "from similar_to($item)",
}
_PREDICTING_MACROS = {
    "predict": "from predict($user, $item)",
    "explain_prediction": "from explain_prediction($user, $item)",
}


def model_calls(name: str, file: str, reading: str) -> Calls:
    import recommender
    from benchmarks.workspace import WARM_UP, generated
    from recommender.api.estimator import estimator_class

    def calls_on(events: recommender.Events) -> Calls:
        train, test = recommender.split(events)
        model, users = estimator_class(name)(), train.users.text[:_LISTED_USERS]
        predict: Calls = {"predict the test set": lambda: model.predict(test)} if model.kind.predicts else {}
        return {"fit": lambda: model.fit(train), **predict, f"{len(users):,} lists": lambda: model.recommend(users)}

    small, items = generated(WARM_UP)
    for call in calls_on(recommender.read_events(small, items=items)).values():
        call()
    return calls_on(recommender.read_events(file, **json.loads(reading)))


def sql_calls(warehouse: str, user: str, item: str, folder: str) -> Calls:
    import duckdb

    connection = duckdb.connect(f"{warehouse}/catalog.duckdb", read_only=True)

    def ask(query: str) -> object:
        given = {name: value for name, value in (("user", user), ("item", item)) if f"${name}" in query}
        return connection.execute(query, given).fetchall()

    macros = _MACROS | (_PREDICTING_MACROS if Path(folder, "pairs.csv").exists() else {})
    return {name: partial(ask, query) for name, query in macros.items()}


def python_calls(warehouse: str, user: str, item: str, folder: str) -> Calls:
    import recommender

    published, pairs = recommender.open(warehouse), Path(folder, "pairs.csv")
    predicting: Calls = {"predict": lambda: published.predict(pairs), "explain": lambda: published.explain(user, item)}
    return {
        "recommend": lambda: published.recommend(user),
        "recommend(ratings=)": lambda: published.recommend(ratings=Path(folder, "newcomer.csv")),
        "recommend(basket=)": lambda: published.recommend(basket=item),
        "similar": lambda: published.similar(item),
        "audience": lambda: published.audience(item),
        "sql": lambda: published.sql("select count(*) from recommendations"),
        **(predicting if pairs.exists() else {}),
    }


if __name__ == "__main__":
    kinds: dict[str, Callable[..., Calls]] = {"model": model_calls, "sql": sql_calls, "python": python_calls}
    print(json.dumps({name: once(call)[0] for name, call in kinds[sys.argv[1]](*sys.argv[2:]).items()}))
