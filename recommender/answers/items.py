"""Questions about one item: what is like it, and who would take it."""

import logging

from recommender.answers.open_run import Answer, OpenRun, check_length
from recommender.errors import RecommenderError
from recommender.sql import statement
from recommender.wording import counted

log = logging.getLogger("recommender")


def neighbors(run: OpenRun, item_id: str, n: int, where: str | None = None) -> Answer:
    """The rows of the macro `similar_to`. Beyond those that are published, or under a condition, they are computed."""
    check_length(n)
    cursor = run.cursor()
    rows = cursor.sql("from similar_to($1, n := $2)", params=[item_id, n])
    if where or (len(rows) < n and cursor.execute("select format_version() > 1").fetchall()[0][0]):
        from recommender.answers.filters import meeting
        from recommender.lists.similar import neighbors_of

        allowed = meeting(cursor.table("items").to_arrow_table(), where) if where else None
        cursor.register("found", neighbors_of(run.recommender, item_id, n, allowed))
        rows = cursor.sql(statement("questions/found_neighbors"))
    if len(rows) < n:
        log.warning("This item has %s%s.", counted(len(rows), "neighbour"), " under that condition" * bool(where))
    return Answer(rows, cursor)


def audience_of(run: OpenRun, item_id: str, n: int) -> Answer:
    """item_id, rank, user_id and score of the `n` users most likely to take the item."""
    import numpy as np
    import pyarrow as pa

    from recommender.lists.audience import audience

    check_length(n)
    cursor, events = run.cursor(), run.recommender.events
    excluded = cursor.sql("select user_id from excluded_pairs where item_id = $1", params=[item_id]).to_arrow_table()
    barred = np.isin(np.arange(events.n_users), events.users.indices(excluded["user_id"]))
    [item] = events.items.indices([item_id])
    if not events.item_counts[item] and events.item_attributes is None:
        raise RecommenderError(
            f"Nobody has taken {item_id!r}, and it has no attributes to go by. Give them in --items."
        )
    users, scores = audience(events, item, n, barred)
    ranks = np.arange(1, len(users) + 1, dtype=np.int32)
    found = {
        "item_id": pa.repeat(item_id, len(users)),
        "rank": ranks,
        "user_id": events.users.take(users),
        "score": scores,
    }
    return Answer(cursor.from_arrow(pa.table(found)), cursor)
