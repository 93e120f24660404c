"""Answers in the user's own ids: mapping, fallback, clipping and filters, for the flow, the shell and Python."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import UNKNOWN, as_text
from recommender.dataset.ratings import Ratings
from recommender.dataset.saving import load_events, save_events
from recommender.dataset.sparse import Sparse
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Indices, Mask
from recommender.kernels.threads import serial_blas
from recommender.lists.top import Lists, top_lists
from recommender.models.additive import AdditiveModel, Terms
from recommender.models.base import Model, Predictor, or_zero
from recommender.models.intervals import Intervals
from recommender.models.saving import load_model, save_model, with_parts

_INDEX_FILE = "recommender.json"


@dataclass(frozen=True, eq=False)
class Recommender:
    """A predictor and a ranker fitted on the same ratings. `popular` makes the list of a user whom they don't know."""

    predictor: Predictor[Any]
    ranker: Model[Any]
    popular: Model[Any]
    edges: tuple[float, float] | None = None  # of the interval, for a predictor without a posterior

    @property
    def ratings(self) -> Ratings:
        return self.predictor.history

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.of(self.predictor, self.edges)

    def terms(self) -> Terms | None:
        return self.predictor.terms() if isinstance(self.predictor, AdditiveModel) else None

    def clip(self, values: Floats) -> Floats:
        return np.clip(values, *self.predictor.train.scale)

    def unclipped(self, users: Indices, items: Indices) -> Floats:
        with serial_blas():
            return self.predictor.predict(users, items)

    def estimates(self, users: Indices, items: Indices, intervals: bool = True) -> dict[str, Array]:
        """The columns predicted, low and high (if `intervals`), and cold: the user or the item has no ratings."""
        unclipped = self.unclipped(users, items)
        columns: dict[str, Array] = {"predicted": self.clip(unclipped)}
        if intervals:
            columns["low"], columns["high"] = map(self.clip, self.intervals.around(unclipped, users, items))
        rated = or_zero(self.ratings.by_user.counts, users), or_zero(self.predictor.train.item_counts, items)
        return columns | {"cold": (rated[0] == 0) | (rated[1] == 0)}

    def predict(self, user_ids: Iterable[Any], item_ids: Iterable[Any], intervals: bool = True) -> pa.Table:
        """user_id, item_id and `estimates`, in the order given."""
        users, items = as_text(user_ids), as_text(item_ids)
        estimates = self.estimates(self.ratings.users.indices(users), self.ratings.items.indices(items), intervals)
        return pa.table({"user_id": users, "item_id": items, **estimates})

    def recommend(
        self,
        user_ids: Iterable[Any],
        n: int,
        *,
        allowed_items: Iterable[Any] | None = None,
        excluded_pairs: pa.Table | None = None,
        intervals: bool = True,
    ) -> pa.Table:
        """user_id, rank, item_id, score and `estimates`. An unknown user gets the popular list."""
        check_length(n)
        asked = as_text(user_ids)
        users = self.ratings.users.indices(asked)
        allowed = None
        if allowed_items is not None:
            allowed = np.isin(np.arange(self.ratings.n_items), self.ratings.items.indices(allowed_items))
        lists = self.lists(users, n, allowed, None if excluded_pairs is None else self._by_row(asked, excluded_pairs))
        rows, places = np.nonzero(lists.items != UNKNOWN)
        items = lists.items[rows, places]
        return pa.table(
            {
                "user_id": asked.take(rows),
                "rank": (places + 1).astype(np.int32),
                "item_id": self.ratings.items.take(items),
                "score": lists.scores[rows, places].astype(np.float64),
                **self.estimates(users[rows], items, intervals),
            }
        )

    def lists(self, users: Indices, n: int, allowed: Mask | None = None, excluded: Sparse | None = None) -> Lists:
        """Each user's top `n`, by index. `excluded` has a row for each entry of `users`."""
        shape = len(users), min(n, self.ratings.n_items)
        merged = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
        known = users != UNKNOWN
        for model, chosen in ((self.ranker, known), (self.popular, ~known)):
            places = np.flatnonzero(chosen).astype(np.int32)
            if len(places):
                merged.items[places], merged.scores[places] = top_lists(model, users, places, n, allowed, excluded)
        return merged

    def popular_items(self) -> pa.Table:
        """item_id and score of the whole catalogue, in the order that an unknown user gets."""
        items, scores = self.lists(np.array([UNKNOWN], np.int32), self.ratings.n_items)
        return pa.table({"item_id": self.ratings.items.take(items[0]), "score": scores[0].astype(np.float64)})

    @property
    def n_unrated(self) -> int:
        return self.ratings.n_users * self.ratings.n_items - len(self.ratings)

    def unrated_pairs(self) -> tuple[pa.Array, pa.Array]:
        """(user ids, item ids). It takes a byte for each user and item, so look at `n_unrated` first."""
        unrated = np.ones((self.ratings.n_users, self.ratings.n_items), np.bool_)
        unrated[self.ratings.user_index, self.ratings.item_index] = False
        users, items = np.nonzero(unrated)
        return self.ratings.users.take(users), self.ratings.items.take(items)

    def fold_in(self, newcomers: Ratings) -> "Recommender":
        """The same models, whose users are now `newcomers`. Their ratings of unknown items are ignored."""
        history = newcomers.on_items_of(self.predictor.train)
        with serial_blas():
            predictor = self.predictor.for_newcomers(history)
            ranker = predictor if self.ranker is self.predictor else self.ranker.for_newcomers(history)
        return replace(self, predictor=predictor, ranker=ranker, popular=self.popular.for_newcomers(history))

    def save(self, folder: Path) -> None:
        if self.ratings is not self.predictor.train:
            raise RecommenderError("A fold-in cannot be saved. Save the model that it came from.")
        (folder / _INDEX_FILE).unlink(missing_ok=True)  # so that a save cut short leaves no mix of two models to load
        save_events(self.ratings, folder / "ratings")
        for model in with_parts(self.predictor, self.ranker, self.popular).values():
            save_model(model, folder)
        index = {"predictor": self.predictor.name, "ranker": self.ranker.name, "edges": self.edges}
        (folder / _INDEX_FILE).write_text(json.dumps(index), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Recommender":
        if not (folder / _INDEX_FILE).is_file():
            raise RecommenderError(f"There is no saved model in {folder}.")
        index = json.loads((folder / _INDEX_FILE).read_bytes())
        ratings = Ratings.of(load_events(folder / "ratings"))
        loaded: dict[str, Any] = {}
        for name in (index["predictor"], index["ranker"], "popular"):
            load_model(name, folder, ratings, loaded)
        edges = None if index["edges"] is None else (index["edges"][0], index["edges"][1])
        return cls(loaded[index["predictor"]], loaded[index["ranker"]], loaded["popular"], edges)

    def _by_row(self, asked: pa.Array, pairs: pa.Table) -> Sparse:
        """The pairs' known items, with a row for each asked user, known or not."""
        rows = pa.table({"user_id": asked, "row": np.arange(len(asked))})
        items = self.ratings.items.indices(pairs["item_id"])
        known = pa.table({"user_id": as_text(pairs["user_id"]), "item": items}).filter(items != UNKNOWN)
        matched = rows.join(known, "user_id", join_type="inner")
        matched = matched.sort_by([("row", "ascending"), ("item", "ascending")])
        indptr = np.searchsorted(matched["row"].to_numpy(), np.arange(len(asked) + 1))
        return Sparse(indptr, np.array(matched["item"], np.int32), np.empty(0))


def check_length(n: object) -> None:
    """The kernels that fill a list assume that it has room for one entry."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise RecommenderError(f"A list's length is a whole number from 1 up, not {n!r}.")
