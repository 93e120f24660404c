"""Answers in the user's own ids: mapping, fallback, clipping and filters, for the flow, the shell and Python."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN, as_text
from recommender.dataset.ratings import Ratings
from recommender.dataset.saving import load_events, save_events
from recommender.dataset.sparse import Sparse
from recommender.dataset.tidy_rows import NO_TIME, TIME
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Indices, Mask, Offsets
from recommender.kernels.threads import serial_blas
from recommender.lists.leaders import Barred, Lists
from recommender.lists.reasons import reasons
from recommender.lists.rules import NO_RULES, Rules, Variety
from recommender.lists.top import Request, top_lists
from recommender.models.base import Model, or_zero
from recommender.models.intervals import Intervals
from recommender.models.registry import fallback_name
from recommender.models.saving import load_model, save_model, sorted_state, with_parts

EVENTS_FOLDER = "ratings"
_INDEX_FILE = "recommender.json"
_SAVED_FORMAT = 2
_ROLES = ("ranker", "fallback", "predictor", "comparer")
_USERS_AT_ONCE = 10_000  # where each has candidates of their own


@dataclass(frozen=True, eq=False)
class Recommender:
    """Models fitted on the same events. `fallback` makes the list of a user whom they don't know."""

    ranker: Model[Any]
    fallback: Model[Any]
    predictor: Model[Any] | None = None
    comparer: Model[Any] | None = None  # whose own similarity `similar_items` is, if any model's
    edges: tuple[float, float] | None = None  # of the interval, for a predictor without a posterior

    @property
    def events(self) -> Events:
        return self.ranker.history_events

    @property
    def predicting(self) -> Model[Any]:
        if self.predictor is None:
            raise RecommenderError(
                f"The model {self.ranker.name} only ranks: call recommend, or use one such as Bayes."
            )
        return self.predictor

    @property
    def ratings(self) -> Ratings:
        return self.predicting.history

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.of(self.predicting, self.edges)

    def clip(self, values: Floats) -> Floats:
        return np.clip(values, *self.predicting.train.scale)

    def unclipped(self, users: Indices, items: Indices, times: Offsets | None = None) -> Floats:
        """For those moments or, where there is none, as the user's next rating."""
        model = self.predicting
        with serial_blas():
            return model.predict(users, items) if times is None else model.predict_at(users, items, times)

    def estimates(
        self, users: Indices, items: Indices, intervals: bool = True, times: Offsets | None = None
    ) -> dict[str, Array]:
        """The columns predicted, low and high (if `intervals`), and cold: the user or the item has no ratings."""
        unclipped = self.unclipped(users, items, times)
        columns: dict[str, Array] = {"predicted": self.clip(unclipped)}
        if intervals:
            ends = self.intervals.around(unclipped, self.widths(users, items, times))
            columns["low"], columns["high"] = map(self.clip, ends)
        return columns | {"cold": _is_cold(self.ratings, self.predicting.train, users, items)}

    def widths(self, users: Indices, items: Indices, times: Offsets | None) -> Floats:
        widths = self.intervals.widths(users, items)
        return widths if times is None else widths * self.predicting.widths_at(users, items, times)

    def predict(
        self, user_ids: Iterable[Any], item_ids: Iterable[Any], intervals: bool = True, times: Offsets | None = None
    ) -> pa.Table:
        """user_id, item_id and `estimates`, in the order given."""
        users, items = as_text(user_ids), as_text(item_ids)
        indices = self.ratings.users.indices(users), self.ratings.items.indices(items)
        return pa.table({"user_id": users, "item_id": items, **self.estimates(*indices, intervals, times)})

    def predict_pairs(self, pairs: pa.Table, intervals: bool = True) -> pa.Table:
        """`predict` for a table of user_id, item_id and, where it has one, occurred_at."""
        times = None
        if "occurred_at" in pairs.column_names:
            times = pairs["occurred_at"].cast(TIME).cast(pa.int64()).fill_null(NO_TIME).to_numpy()
        return self.predict(pairs["user_id"], pairs["item_id"], intervals, times)

    def recommend(self, user_ids: Iterable[Any], n: int, rules: Rules = NO_RULES, intervals: bool = True) -> pa.Table:
        """user_id, rank, item_id, score, `estimates` (without a predictor, only cold) and reason_item_id."""
        asked = as_text(user_ids)
        lists = self.lists(asked, n, rules)
        rows, places = np.nonzero(lists.items != UNKNOWN)
        users, items = self.events.users.indices(asked)[rows], lists.items[rows, places]
        if self.predictor is None:
            estimates = dict.fromkeys(("predicted", "low", "high")[: 1 + 2 * intervals], pa.nulls(len(rows), "double"))
            estimates["cold"] = _is_cold(self.events, self.ranker.train_events, users, items)
        else:
            estimates = self.estimates(users, items, intervals)
        because = reasons(self.ranker, users, items)
        return pa.table(
            {
                "user_id": asked.take(rows),
                "rank": (places + 1).astype(np.int32),
                "item_id": self.events.items.take(items),
                "score": lists.scores[rows, places].astype(np.float64),
                **estimates,
                "reason_item_id": self.events.items.take(pa.array(because, mask=because == UNKNOWN)),
            }
        )

    def lists(self, user_ids: pa.Array, n: int, rules: Rules = NO_RULES) -> Lists:
        """Each user's top `n`, by index. Evaluation, the published table, the shell and Python all come here."""
        check_length(n)
        users, allowed, excluded = self.events.users.indices(user_ids), None, None
        if rules.allowed_items is not None:
            allowed = np.isin(np.arange(self.events.n_items), self.events.items.indices(rules.allowed_items))
        if rules.excluded_pairs:
            excluded = Barred(self._by_row(user_ids, rules.excluded_pairs), np.arange(len(users), dtype=np.int32))
        request, shape = Request(users, allowed, excluded), (len(users), min(n, self.events.n_items))
        merged = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
        known = or_zero(self.events.by_user.counts, users) > 0 if self.ranker.needs_history else users != UNKNOWN
        request = request._replace(users=np.where(known, users, np.int32(UNKNOWN)))
        for model, chosen in ((self.ranker, known), (self.fallback, ~known)):
            places = np.flatnonzero(chosen).astype(np.int32)
            size = _USERS_AT_ONCE if model.nominators() else max(len(places), 1)
            for some in (places[first : first + size] for first in range(0, len(places), size)):
                merged.items[some], merged.scores[some] = _obeying(rules, model, request.some(some), n)
        return merged

    def popular_items(self) -> pa.Table:
        """item_id and score of the whole catalogue, in the order that an unknown user gets."""
        items, scores = top_lists(self.fallback, Request(np.array([UNKNOWN], np.int32)), self.events.n_items)
        return pa.table({"item_id": self.events.items.take(items[0]), "score": scores[0].astype(np.float64)})

    @property
    def n_unrated(self) -> int:
        return self.ratings.n_users * self.ratings.n_items - len(self.ratings)

    def unrated_pairs(self) -> tuple[pa.Array, pa.Array]:
        """(user ids, item ids). It takes a byte for each user and item, so look at `n_unrated` first."""
        unrated = np.ones((self.ratings.n_users, self.ratings.n_items), np.bool_)
        unrated[self.ratings.user_index, self.ratings.item_index] = False
        users, items = np.nonzero(unrated)
        return self.ratings.users.take(users), self.ratings.items.take(items)

    def fold_in(self, newcomers: Events) -> "Recommender":
        """The same models, whose users are now `newcomers`. Their events with unknown items are ignored."""
        history = newcomers.on_items_of(self.ranker.train_events)
        done: dict[str, Model[Any]] = {}
        with serial_blas():
            folded = {role: model.for_newcomers(history, done) for role, model in self._by_role.items()}
        return Recommender(**folded, edges=self.edges)

    def save(self, folder: Path) -> None:
        if self.ranker.trained is not self.ranker:
            raise RecommenderError("A fold-in cannot be saved. Save the model that it came from.")
        models = with_parts(*self._by_role.values()).values()
        for model in models:
            sorted_state(model)  # fails before an earlier save is touched
        (folder / _INDEX_FILE).unlink(missing_ok=True)  # so that a save cut short leaves no mix of two models to load
        save_events(self.events, folder / EVENTS_FOLDER)
        for model in models:
            save_model(model, folder)
        names = {role: model.name for role, model in self._by_role.items()}
        index = {"format_version": _SAVED_FORMAT, **names, "edges": self.edges}
        (folder / _INDEX_FILE).write_text(json.dumps(index), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, events: Events | None = None) -> "Recommender":
        """`events` are those that it was saved with, where they are still at hand."""
        if not (folder / _INDEX_FILE).is_file():
            raise RecommenderError(f"There is no saved model in {folder}.")
        index = json.loads((folder / _INDEX_FILE).read_bytes())
        if index.get("format_version", 1) > _SAVED_FORMAT:
            raise RecommenderError(f"{folder} was written by a newer recommender. Upgrade to use it.")
        events = load_events(folder / EVENTS_FOLDER) if events is None else events
        index.setdefault("fallback", fallback_name(events.shape))  # format 1 names none, and saved no times
        if "format_version" not in index and index["predictor"] == "bayes":  # format 1 saved edges that it never used
            index["edges"] = None
        loaded: dict[str, Model[Any]] = {}
        models = {role: load_model(index[role], folder, events, loaded) for role in _ROLES if role in index}
        return cls(**models, edges=index["edges"] and tuple(index["edges"]))

    @property
    def _by_role(self) -> dict[str, Model[Any]]:
        return {role: model for role in _ROLES if (model := getattr(self, role)) is not None}

    def _by_row(self, asked: pa.Array, pairs: pa.Table) -> Sparse:
        """The pairs' known items, with a row for each asked user, known or not."""
        rows = pa.table({"user_id": asked, "row": np.arange(len(asked))})
        items = self.events.items.indices(pairs["item_id"])
        known = pa.table({"user_id": as_text(pairs["user_id"]), "item": items}).filter(items != UNKNOWN)
        matched = rows.join(known, "user_id", join_type="inner")
        matched = matched.sort_by([("row", "ascending"), ("item", "ascending")])
        indptr = np.searchsorted(matched["row"].to_numpy(), np.arange(len(asked) + 1))
        return Sparse(indptr, matched["item"].to_numpy().astype(np.int32), np.empty(0))


def _obeying(rules: Rules, model: Model[Any], request: Request, n: int) -> Lists:
    if rules.variety == Variety():
        return top_lists(model, request, n)
    from recommender.lists.variety import varied_lists  # it loads SciPy

    return varied_lists(model, request, n, rules.variety, rules.top)


def _is_cold(history: Events, train: Events, users: Indices, items: Indices) -> Mask:
    cold: Mask = (or_zero(history.by_user.counts, users) == 0) | (or_zero(train.item_counts, items) == 0)
    return cold


def check_length(n: object) -> None:
    """The kernels that fill a list assume that it has room for one entry."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise RecommenderError(f"A list's length is a whole number from 1 up, not {n!r}.")
