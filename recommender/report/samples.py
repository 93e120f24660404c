"""The sections that show what the models say, for a few users and items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recommender.lists.recommender import Recommender
from recommender.report import cells, charts
from recommender.report.cells import number, shortened, span, words
from recommender.report.content import Block, Chart, Paragraph, Row, Subheading, Table
from recommender.report.run_tables import RunTables
from recommender.wording import counted, strength

_USERS = 12
_ITEMS = 12
_LISTS = 3
_LIST_LENGTH = 5
_FAVOURITES = 4
_PAIRS = 10
_WELL_KNOWN_ITEMS = 500


@dataclass(frozen=True)
class Sample:
    """Users from the most active down, some well-known items, and those users' ratings that the report shows."""

    users: list[Row]
    items: list[Row]
    ratings: list[Row]

    @classmethod
    def of(cls, tables: RunTables) -> "Sample":
        users, items = tables.query("sample_users", n=_USERS), tables.query("sample_items", n=_ITEMS)
        ratings = tables.query(
            "sample_ratings", users=_ids(users, "user_id"), items=_ids(items, "item_id"), n=_FAVOURITES
        )
        return cls(users, items, ratings)


def _ids(rows: list[Row], key: str) -> list[str]:
    return [row[key] for row in rows]


def heat_map(sample: Sample, recommender: Recommender) -> Iterator[Block]:
    users, items = _ids(sample.users, "user_id"), _ids(sample.items, "item_id")
    pairs = [(user, item) for user in users for item in items]
    predicted = recommender.predict([user for user, _ in pairs], items * len(users), intervals=False)["predicted"]
    given = {(row["user_id"], row["item_id"]): row["rating"] for row in sample.ratings}
    values = np.reshape(
        [given.get(pair, guess) for pair, guess in zip(pairs, predicted.to_pylist(), strict=True)], (len(users), -1)
    )
    is_given = np.reshape([pair in given for pair in pairs], values.shape)
    which_items = "every item" if len(items) == recommender.ratings.n_items else f"{len(items)} of the most-rated items"
    yield Paragraph(
        f"What {recommender.predicting.name} predicts for {counted(len(users), 'user')}, the most active first, and "
        f"{which_items}. Darker is higher. A number on white is a rating that the user gave."
    )
    labels = [shortened(user, 18) for user in users], [shortened(row["title"], 26) for row in sample.items]
    yield Chart(
        "A heat map of predicted ratings", charts.heat_map(*labels, values, is_given, recommender.ratings.scale)
    )


def similar_pairs(tables: RunTables, *, doubtful: bool, is_correlation: bool) -> Iterator[Block]:
    if not (pairs := tables.query("similar_pairs", n=_PAIRS, well_known=_WELL_KNOWN_ITEMS)):
        yield Paragraph("None found: no two items are clearly alike, or too few users took both to tell.")
        return
    yield Paragraph(
        "The closest pairs among the best-known items. Similarity is 1 at most, and lower where few users took both."
    )
    if doubtful:
        yield Paragraph("The predictor does no better than the raw average, so these may be chance, however strong.")
    columns = [
        words("Item", "name"),
        words("Is like", "other_name"),
        *[words("Strength", "similarity", strength)] * is_correlation,
        number("Similarity", "similarity", "{:.2f}".format),
        number("Took both", "n_common", cells.count),
    ]
    yield Table.of(pairs, columns)


def lists(sample: Sample, tables: RunTables, recommender: Recommender, row_name: str) -> Iterator[Block]:
    rows = tables.query("sample_lists", users=_ids(sample.users, "user_id"), n=_LIST_LENGTH)
    if not (listed := [user for user in sample.users if user["user_id"] in _ids(rows, "user_id")]):
        yield Paragraph("The sampled users have no item left to recommend.")
        return
    liked = recommender.events.liked
    ranker, predictor = recommender.ranker.name, (recommender.predictor or recommender.ranker).name
    roles = (
        "" if ranker == predictor else f" They are ordered by {ranker}, and the ratings are predicted by {predictor}."
    )
    yield Paragraph(f"The top of a few users' lists.{roles}")
    columns = [
        number("Rank", "rank", str),
        words("Recommended", "title"),
        number("Predicted", "predicted", cells.rating),
        span("80% interval", "low", "high", cells.rating),
        words("Because they liked", "because"),
    ]
    for place in sorted({len(listed) * (2 * part + 1) // (2 * _LISTS) for part in range(_LISTS)}):
        user, n_ratings = listed[place]["user_id"], listed[place]["n_ratings"]
        favourites = [row for row in sample.ratings if row["user_id"] == user and row["rating"] >= liked][:_FAVOURITES]
        yield Subheading(f"User {shortened(user)}, with {counted(n_ratings, row_name)}")
        if favourites:
            titles = (f"{shortened(row['title'])} ({row['rating']:g})" for row in favourites)
            yield Paragraph(f"Liked most: {'; '.join(titles)}")
        if latest := tables.query("sample_events", users=[user], n=_FAVOURITES):
            yield Paragraph(f"Most recent: {'; '.join(shortened(row['title']) for row in latest)}")
        yield Table.of([row for row in rows if row["user_id"] == user], columns)
