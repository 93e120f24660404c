"""Questions about items and pairs: predictions, explanations and neighbours."""

import logging
from typing import TYPE_CHECKING

import duckdb

from recommender.answers.open_run import Answer, OpenRun, check_length
from recommender.answers.titles import find_item, with_item_ids, with_whole_numbers
from recommender.errors import RecommenderError
from recommender.sql import statement
from recommender.warehouse.connection import Cursor

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("recommender")

_NOT_PERSONAL = "the prediction is not personal"


def find_user(cursor: Cursor, user: str | float, if_unknown: str) -> tuple[str, bool]:
    """The user's id as text, and whether the run knows it. An unknown user is reported."""
    query = "select find_user($1), find_user($1) in (select user_id from users)"
    [(user_id, is_known)] = cursor.execute(query, [user]).fetchall()
    if not is_known:
        near = cursor.execute(statement("questions/near_user"), [user_id]).fetchall()
        hint = f" (did you mean {near[0][0]!r}?)" if near else ""
        log.warning("The run does not know the user %r%s, so %s.", user_id, hint, if_unknown)
    return user_id, is_known


def _predicting(run: OpenRun) -> Cursor:
    cursor = run.cursor()
    if not cursor.execute("select has_predictor()").fetchall()[0][0]:
        raise RecommenderError(
            "This run learned from events with no ratings, so it predicts none. Try `recommend` or `similar`."
        )
    return cursor


def predict_pairs(run: OpenRun, pairs: "pa.Table") -> Answer:
    """user_id, item_id, predicted, low, high and cold for each of `pairs`, in their order."""
    cursor = _predicting(run)
    pairs = with_item_ids(cursor, pairs, "Predicted as new")
    pairs = with_whole_numbers(pairs, "user_id", run.recommender.ratings.users.text)
    return Answer(cursor.from_arrow(run.recommender.predict_pairs(pairs)), cursor)


def predict_pair(run: OpenRun, user: str | float, item: str | float) -> Answer:
    """The same for one pair."""
    cursor = _predicting(run)
    (user_id, _), item_id = find_user(cursor, user, _NOT_PERSONAL), find_item(cursor, item, may_be_new=True)
    return Answer(estimate(run, cursor, user_id, item_id), cursor)


def estimate(run: OpenRun, cursor: Cursor, user_id: str, item_id: str) -> duckdb.DuckDBPyRelation:
    """One prediction by id, with no model loaded where SQL has the answer."""
    query = "select user_id, item_id, predicted, low, high, cold from predict($1, $2) where predicted is not null"
    rows = cursor.sql(query, params=[user_id, item_id])
    return rows if len(rows) else cursor.from_arrow(run.recommender.predict([user_id], [item_id]))


def explanation(run: OpenRun, user: str | float, item_id: str, n: int) -> Answer:
    """The rows of the macro `explain_prediction`, with the model's own taste term where SQL has none."""
    check_length(n)
    cursor = _predicting(run)
    user_id, _ = find_user(cursor, user, _NOT_PERSONAL)
    cursor.execute("create temp table terms as from explain_prediction($1, $2, n := $3)", [user_id, item_id, n])
    if cursor.execute("select 1 from terms where note is not null").fetchall():
        ratings = run.recommender.ratings
        [unclipped] = run.recommender.unclipped(ratings.users.indices([user_id]), ratings.items.indices([item_id]))
        rest = "select sum(value) from terms where term <> 'taste'"
        cursor.execute(f"update terms set value = $1 - ({rest}) where term = 'taste'", [float(unclipped)])
    if cursor.execute("select not is_additive()").fetchall()[0][0]:
        _show_working(run, cursor, user_id, item_id)
    return Answer(cursor.table("terms").select("* exclude (note)"), cursor)


def _show_working(run: OpenRun, cursor: Cursor, user_id: str, item_id: str) -> None:
    """Where a prediction is a sum over neighbours, all of them take the place of the ratings that weigh most."""
    import pyarrow as pa

    ratings = run.recommender.ratings
    [user], [item] = ratings.users.indices([user_id]), ratings.items.indices([item_id])
    if (working := run.recommender.predicting.working(user, item)) is None:
        return
    ids = (ratings.items if working.side == "items" else ratings.users).take(working.neighbors)
    columns = {"id": ids, "rating": working.ratings, "similarity": working.similarities, "weight": working.weights}
    cursor.register("voters", pa.table(columns))
    cursor.execute("delete from terms where item_id is not null")
    cursor.execute(statement("questions/add_voters"), [working.side[:-1], working.center])
