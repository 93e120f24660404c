"""What every model must do, as checks that need no test framework. The product's own models pass the same ones.

They ask for sound answers and not for accurate ones, which is a matter for `compare`.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa

from recommender import generation
from recommender.api.estimator import Estimator, ModelLike, as_estimator, load
from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import split
from recommender.errors import RecommenderError
from recommender.models.base import Model
from recommender.models.registry import fallback_name
from recommender.models.saving import with_parts

_RATINGS, _EVENTS = Shape(9, 9, 9, True, True, True, True), Shape(9, 9, 9, False, True, True, True, True)
_PAIR = ["user_id", "item_id"]
_SOME_PAIRS = [(user, item) for user in "uvwxyz" for item in "abcdefgh" if (ord(user) + ord(item)) % 3]
_AWKWARD: dict[str, list[tuple[str, str, float]]] = {
    "one rating": [("u", "a", 3)],
    "one user": [("u", "a", 1), ("u", "b", 4), ("u", "c", 5)],
    "one item": [("u", "a", 1), ("v", "a", 4), ("w", "a", 5)],
    "no overlap": [("u", "a", 1), ("v", "b", 4), ("w", "c", 5)],
    "constant": [(u, i, 0.1) for u, i in _SOME_PAIRS],
    "zero": [(u, i, 0) for u, i in _SOME_PAIRS],
    "negative": [(u, i, -(ord(u) * ord(i) % 7)) for u, i in _SOME_PAIRS],
    "fractional": [(u, i, ord(u) * ord(i) % 11 / 13) for u, i in _SOME_PAIRS],
}


def check_model(model: ModelLike) -> list[str]:
    """Run every check that applies to `model`, and give their names. One AssertionError lists all that fail."""
    checks, errors = contract_checks(model), dict[str, Exception]()
    for name, check in checks.items():
        try:
            check()
        except Exception as error:
            errors[name] = error
    if errors:
        lines = "".join(f"\n- {name}: {type(error).__name__}: {error}" for name, error in errors.items())
        raise AssertionError(f"{len(errors)} of {len(checks)} checks failed:{lines}") from next(iter(errors.values()))
    return list(checks)


def contract_checks(model: ModelLike, quick: ModelLike | None = None) -> dict[str, Callable[[], None]]:
    """Each check that applies to `model`, by name, for a test framework to call.

    `quick` is the same model with cheaper settings, for the check on threads, which fits up to 420,000 rows.
    """
    own, large = _Checks(as_estimator(model)), _Checks(as_estimator(quick or model))
    kind, checks = own.model.kind, dict[str, Callable[[], None]]()
    if not kind.lacks(_RATINGS):
        methods = [own.lists_are_full_sorted_and_new, own.an_unknown_user_gets_the_popular_list]
        methods += [own.the_scale_changes_only_the_units, own.row_order_changes_nothing, own.saving_changes_nothing]
        methods += [own.unknown_ids_get_a_cold_prediction, own.lists_follow_the_predictions] * kind.predicts
        methods += [own.folding_in_gives_nearly_the_same_lists, own.unknown_items_can_be_folded_in] * _folds_in(kind)
        checks |= {method.__name__.replace("_", " "): method for method in methods}
        checks |= {f"awkward ratings: {case}": partial(own.awkward_ratings, case) for case in _AWKWARD}
        checks["threads change nothing on ratings"] = partial(large.threads_change_nothing, True)
    if not kind.lacks(_EVENTS):
        checks["events give full lists that survive saving"] = own.events_give_full_lists
        checks["threads change nothing on events"] = partial(large.threads_change_nothing, False)
    if not checks:
        raise RecommenderError(f"{own.model.name} needs {kind.lacks(_RATINGS)}, which the checks' data does not have.")
    return checks


class _Checks:
    def __init__(self, model: Estimator) -> None:
        self.model = model

    def fit(self, data: Events, repeats: bool | None = None) -> Estimator:
        return type(self.model)(**self.model._given).fit(data, repeats=repeats, progress=False)

    @cached_property
    def fitted(self) -> Estimator:
        return self.fit(_halves()[0])

    def lists_are_full_sorted_and_new(self) -> None:
        train, lists = _halves()[0].to_frame(), self.fitted.recommend(n=30)
        remaining = _halves()[0].n_items - train.groupby("user_id").size()
        lengths = remaining[remaining > 0].clip(upper=30).to_dict()
        _expect(lists.groupby("user_id").size().to_dict() == lengths, "a list is short: is every score finite?")
        _expect(lists.merge(train, on=_PAIR).empty, "a list holds an item that its user rated")
        _expect((lists.groupby("user_id").score.diff().dropna() <= 0).all(), "a list is not in order of score")

    def an_unknown_user_gets_the_popular_list(self) -> None:
        listed, train = self.fitted.recommend(["nobody"]), _halves()[0]
        popular = as_estimator(fallback_name(train.shape)).fit(train, progress=False).recommend(["nobody"])
        _expect(listed.cold.all() and listed.item_id.equals(popular.item_id), "an unknown user got another list")

    def unknown_ids_get_a_cold_prediction(self) -> None:
        train = _halves()[0]
        pairs = pd.DataFrame({"user_id": ["nobody", "1", "nobody", "1"], "item_id": ["nothing", "nothing", "1", "1"]})
        found = self.fitted.predict(pairs, intervals=True)
        _expect(found.cold.tolist() == [True, True, True, False], "the wrong pairs are marked as cold")
        _expect(found.predicted.between(found.low, found.high).all(), "a prediction is NaN, or outside its interval")
        predict, few = self.fitted._model.predict, np.arange(20, dtype=np.int32)
        for side, size, order in (("user", train.n_users, 1), ("item", train.n_items, -1)):
            unknown, last, *others = (
                predict(*(np.full_like(few, index), few)[::order]) for index in (UNKNOWN, size - 1, *range(10))
            )
            is_mistaken = np.array_equal(unknown, last) and not any(np.array_equal(last, one) for one in others)
            _expect(not is_mistaken, f"an unknown {side} is taken for the last one: UNKNOWN is -1, so see or_zero")
        _expect(abs(found.predicted[0] - train.mean) < 0.5, "an unknown user and item are predicted far from the mean")

    def lists_follow_the_predictions(self) -> None:
        lists = self.fitted.recommend()
        _expect(np.allclose(lists.score.clip(1, 5), lists.predicted, 1e-7, 1e-4), "score and predict disagree")

    def awkward_ratings(self, case: str) -> None:
        frame = pd.DataFrame(_AWKWARD[case], columns=[*_PAIR, "rating"])
        model = self.fit(_ratings(frame.assign(rated_at=pd.to_datetime(17 * 10**8 + frame.index // 2, unit="s"))))
        lists, n_unrated = model.recommend(n=100), frame.user_id.nunique() * frame.item_id.nunique() - len(frame)
        _expect(len(lists) == n_unrated and np.isfinite(lists.score).all(), "a score is not finite")
        if model.kind.predicts:
            pairs = [(user, item) for user in "uvn" for item in "abn"]
            estimates = model.predict(pairs, intervals=True)[["predicted", "low", "high"]].to_numpy()
            is_on_scale = (frame.rating.min() <= estimates) & (estimates <= frame.rating.max())
            _expect(is_on_scale.all(), "a prediction is NaN")

    def the_scale_changes_only_the_units(self) -> None:
        train, test = _halves()
        scaled = self.fit(_ratings(train.to_frame().assign(rating=train.values * 100), train))
        if self.model.kind.predicts:
            agree = np.allclose(scaled.predict(test).predicted / 100, self.fitted.predict(test).predicted, 1e-7, 0.01)
        else:
            lists = scaled.recommend()  # a tree can turn a difference in rounding into a swap of two neighbours
            agree = len(lists.merge(self.fitted.recommend(), on=_PAIR)) > 0.95 * len(lists)
        _expect(agree, "ratings 100 times as large give other answers: measure steps and penalties in train.spread")

    def row_order_changes_nothing(self) -> None:
        train = _halves()[0]
        again = self.fit(_ratings(train.to_frame().sample(frac=1, random_state=0), train))
        _expect(again.recommend().equals(self.fitted.recommend()), "a second fit differs: draw from context.seed")

    def threads_change_nothing(self, on_ratings: bool) -> None:
        made, lists = _large(on_ratings), []
        for threads in "12":
            with patch.dict("os.environ", RECOMMENDER_THREADS=threads):
                data = Events.from_rows(made.rows, item_attributes=made.item_attributes)
                lists.append(self.fit(data).recommend(data.users.text[::3]))
        _expect(lists[0].equals(lists[1]), "one thread and two give different lists")

    def events_give_full_lists(self) -> None:
        shop = _shop()
        some = shop.select(shop.user_index < 100)
        for repeats in [True] if self.model.kind.lacks(_EVENTS._replace(repeats=False)) else [True, False]:
            model = self.fit(some, repeats)
            lists = model.recommend()
            _expect(len(lists) == 1_000, "a list is short: is every score finite?")
            _expect(lists.merge(some.to_frame(), on=_PAIR).empty != repeats, "the rule on repeats changes nothing")
        with _saved(model) as folder:
            _expect(load(folder).recommend().equals(lists), "the loaded model gives other lists")
        if _all_fold_in(model):
            newcomer = shop.select(shop.user_index == 100)
            _expect(len(model.fold_in(newcomer).recommend()) == 10, "a newcomer's list is short")

    def saving_changes_nothing(self) -> None:
        with _saved(self.fitted) as folder:
            loaded, test = load(folder), _halves()[1]
            _expect(loaded.recommend().equals(self.fitted.recommend()), "the loaded model gives other lists")
            if _all_fold_in(loaded):
                first, second = (model.fold_in(test).recommend() for model in (loaded, self.fitted))
                is_same = first[_PAIR].equals(second[_PAIR]) and np.allclose(first.score, second.score)
                _expect(is_same, "the loaded model gives newcomers other lists")
            _expect({path.suffix for path in folder.rglob("*.*")} <= {".npy", ".arrow", ".json"}, "it wrote a pickle")

    def folding_in_gives_nearly_the_same_lists(self) -> None:
        before, frame = self.fitted.recommend(), _halves()[0].to_frame()
        some = frame[frame.user_id.str.endswith("7")]
        folded = self.fitted.fold_in(some.assign(user_id="new " + some.user_id)).recommend()
        shared = folded.assign(user_id=folded.user_id.str.removeprefix("new ")).merge(before, on=_PAIR)
        _expect(len(shared) >= 0.8 * len(folded) > 0, "known users get other lists as newcomers: read self.history")
        _expect(self.fitted.recommend().equals(before), "fold_in changed the original's arrays in place")

    def unknown_items_can_be_folded_in(self) -> None:
        newcomer = pd.DataFrame({"user_id": ["new"], "item_id": ["nothing"], "rating": [5]})
        listed = self.fitted.fold_in(newcomer).recommend()
        _expect(len(listed) == 10 and np.isfinite(listed.score).all(), "a user with no history gets no full list")


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _folds_in(kind: type[Model[Any]]) -> bool:
    return kind.fold_in is not Model.fold_in


def _all_fold_in(model: Estimator) -> bool:
    return all(_folds_in(type(one)) for one in with_parts(model._model).values())


def _ratings(frame: pd.DataFrame, like: Events | None = None) -> Ratings:
    rows = pa.Table.from_pandas(frame.astype({"rating": float}), preserve_index=False)
    return Ratings.from_rows(rows, item_attributes=None if like is None else like.item_attributes)


@cache
def _halves() -> tuple[Ratings, Ratings]:
    made = generation.planted(200, 80, 6_000, seed=1)
    return split(Ratings.from_rows(made.rows, item_attributes=made.item_attributes), "random")


@cache
def _shop() -> Events:
    made = generation.events(700, 200, 20_000, seed=1)
    return Events.from_rows(made.rows, item_attributes=made.item_attributes)


@cache
def _large(of_ratings: bool) -> generation.Generated:
    """Enough that every kernel's work is shared out: the coarsest shares are of 200,000 rows."""
    return (
        generation.planted(3_000, 700, 420_000, seed=2)
        if of_ratings
        else generation.events(3_000, 700, 220_000, seed=2)
    )


@contextmanager
def _saved(model: Estimator) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        yield Path(folder)
