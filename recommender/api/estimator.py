"""Models as a Python user meets them: `ALS(factors=64).fit(train)`, with DataFrames in the user's own ids."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from recommender.api.lineup import Lineup, Member
from recommender.api.progress import metered
from recommender.dataset.events import Events
from recommender.dataset.ratings import Ratings
from recommender.display import card
from recommender.errors import RecommenderError, unknown_name
from recommender.evaluation.meaning import has_one_rating_value, interpreted
from recommender.evaluation.metrics import list_quality, prediction_errors, rmse
from recommender.evaluation.options import Meaning
from recommender.evaluation.trainer import Trainer
from recommender.lists.recommender import Recommender
from recommender.lists.rules import Rules
from recommender.lists.similar import neighbor_table, similar_items
from recommender.models.base import Model
from recommender.models.own import import_own, with_parts_as
from recommender.models.registry import MODELS, is_taken, model_class, model_name
from recommender.models.saving import with_parts
from recommender.settings import checked
from recommender.sources.frames import as_ids, cell_text
from recommender.sources.options import ReadOptions

File = str | Path
OneOrMany = Iterable[Any] | str | float


class _FitOptions(Meaning):
    seed: int = Field(ge=0, lt=2**32)


class Estimator:
    """A model with its settings and, after `fit`, what it learned.

    A list given for a setting is searched on validation. A dict under another model's name holds the settings of
    that part, as in `ItemKNN(baseline={"damping": 5})`. Where a setting names models, it also takes classes and
    configured models, as in `Hybrid(models=["bayes", Mine(damping=5)])`.
    """

    name: ClassVar[str]
    kind: ClassVar[type[Model[Any]]]

    def __init__(self, **settings: Any) -> None:
        others = MODELS.keys() - {self.name} - self.kind.Settings.model_fields.keys()
        parts = {name: value for name, value in settings.items() if name in others and isinstance(value, dict)}
        self._given, self._parts = settings, Lineup()
        for name, given in parts.items():
            self._parts.include({name: Member(model_class(name), with_parts_as(self._part_name, given))})
        own = {name: value for name, value in settings.items() if name not in parts}
        self._member = Member(self.kind, with_parts_as(self._part_name, own))
        self._lineup.recipe()  # refuses a bad setting now, and not at the fit
        self._trainer: Trainer | None = None
        self._fitted: Recommender | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._given.items())})"

    def _repr_html_(self) -> str:
        summary = (self.kind.__doc__ or "").strip().partition("\n\n")[0].replace("\n", " ")
        if not (self._trainer or self._fitted):
            settings = dict(self._lineup.recipe().grid(self.name)[0]) | self._given
            return card(f"{type(self).__name__}, not fitted", settings, lines=filter(None, [summary]))
        facts = {"fitted on": repr(self._model.train_events).strip("<>"), "parts": ", ".join(self._model.parts) or None}
        return card(type(self).__name__, facts | self.settings, [self.trials], filter(None, [summary]))

    def fit(
        self,
        data: Events | pd.DataFrame,
        *,
        seed: int = 0,
        liked: float | None = None,
        weights: Mapping[str, float] | None = None,
        repeats: bool | None = None,
        progress: bool = True,
    ) -> Self:
        """Learn from ratings or events. `liked`, `weights` and `repeats` are as in a run's settings."""
        options = checked(_FitOptions, {"seed": seed, "liked": liked, "weights": weights or {}, "repeats": repeats})
        events, recipe = Events.of(data), self._lineup.recipe(options.seed)
        if has_one_rating_value(events) and not recipe.kind(self.name).needs_ratings:
            events = events.without_ratings()
        events = interpreted(events, options)
        waves, trainer = recipe.waves([self.name], events.shape), Trainer(events, recipe)
        with metered(progress) as meter:
            # A model that the data does not suit is refused by its own name, and not by a part's.
            for name in [self.name] if self.kind.lacks(events.shape) else chain(*waves):
                trainer.fit(name, meter.step(f"fit {name}"))
        self._trainer, self._fitted = trainer, None
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the fit, with the winner of any search."""
        return dict(self._model.settings)

    @property
    def trials(self) -> pd.DataFrame:
        """Each combination of settings that was tried on validation, and how it did."""
        trials = self._trainer.record(self.name).trials if self._trainer else []
        return pd.DataFrame([{**trial.settings, trial.metric: trial.value, "chosen": trial.chosen} for trial in trials])

    def predict(
        self, pairs: Events | pd.DataFrame | File | Sequence[tuple[Any, Any]], *, intervals: bool = False
    ) -> pd.DataFrame:
        """user_id, item_id, predicted and cold for each pair, in order; for Ratings, the rating too.

        A pair with a time is predicted for that moment, and any other as the user's next rating.
        `intervals` adds low and high. A model without a posterior is fitted once more, on validation, to set them.
        """
        recommender = self._predicting(intervals)
        if not isinstance(pairs, Events | pd.DataFrame | str | Path):
            pairs = pd.DataFrame(list(pairs), columns=["user_id", "item_id"])
        if not isinstance(pairs, Events):
            from recommender.sources.pairs import read_pairs  # the readers load DuckDB

            return _frame(recommender.predict_pairs(read_pairs(pairs, ReadOptions()), intervals))
        pairs = Ratings.of(pairs)
        columns = pairs.to_table().select(["user_id", "item_id", "rating"])
        estimates = recommender.estimates(*pairs.indices_in(recommender.ratings), intervals, pairs.times)
        return _frame(pa.table(dict(zip(columns.column_names, columns.columns, strict=True)) | estimates))

    def rmse(self, ratings: Events | pd.DataFrame) -> float:
        """The root mean squared error of the predictions of `ratings`."""
        if not len(ratings := Ratings.of(ratings)):
            raise RecommenderError("There are no ratings to measure the error on.")
        return rmse(prediction_errors(self._predicting(False), ratings))

    def ndcg(self, test: Events | pd.DataFrame) -> float:
        """NDCG@10 of the known users' lists against what they liked in `test`, as a run measures it."""
        recommender, seed = self._recommender, self._trainer.recipe.seed if self._trainer else 0
        scores = list_quality(recommender, Events.of(test).judged_like(self._model.train_events), seed).ndcg
        if not len(scores):
            raise RecommenderError("No user whom the model knows has a liked item in this test set.")
        return float(scores.mean())

    def recommend(self, users: OneOrMany | None = None, n: int = 10, *, among: OneOrMany | None = None) -> pd.DataFrame:
        """The best `n` items (of those in `among`) for each user, or for all.

        The columns are user_id, rank, item_id, score, predicted (from a predictor), cold and reason_item_id.
        """
        recommender = self._recommender
        asked = recommender.events.users.text if users is None else _ids(users)
        lists = recommender.recommend(asked, n, Rules(None if among is None else _ids(among)), intervals=False)
        return _frame(lists if self._model.predicts else lists.drop_columns("predicted"))

    def similar_items(self, n: int = 10) -> pd.DataFrame:
        """item_id, rank, neighbor_id, similarity and n_common: by the model's own similarity, else by its factors."""
        return self._similar("items", n)

    def similar_users(self, n: int = 10) -> pd.DataFrame:
        """The same for users."""
        return self._similar("users", n)

    def fold_in(self, ratings: Events | pd.DataFrame) -> Self:
        """A model of the users in `ratings`, and only those, without a refit. This one is unchanged."""
        folded = copy(self)
        folded._fitted = self._recommender.fold_in(Events.of(ratings))
        return folded

    def terms(self, side: str) -> pd.DataFrame:
        """The bias and factors of each of the "users" or "items", for a model that is a sum of those."""
        model = self._model
        if side not in ("users", "items"):
            raise unknown_name("side", side, ("users", "items"))
        if (vectors := model.vectors(side)) is None:
            raise RecommenderError(f"The model {self.name} has no biases or factors.")
        ids, bias, factors = vectors
        columns = {f"factor_{number + 1}": column for number, column in enumerate(factors.T)}
        return _frame(pa.table({f"{side[:-1]}_id": ids.text, "bias": bias, **columns}))

    def save(self, folder: File) -> None:
        """Write the fitted model as plain arrays, with its events and intervals. `recommender.load` reads it."""
        fitted = self._predicting(intervals=True) if self._model.predicts else self._recommender
        fitted.save(Path(folder))

    @property
    def _lineup(self) -> Lineup:
        return Lineup({**self._parts, self.name: self._member})

    def _part_name(self, given: Any) -> Any:
        """A model among the settings becomes a part, and its name takes its place."""
        if not (isinstance(given, Estimator | type) or (isinstance(given, str) and ":" in given)):
            return given
        part = as_estimator(given)
        self._parts.include(part._parts)
        name = self._parts.free_name(part.name, part._member)
        if name not in MODELS:
            self._parts[name] = part._member
        return name

    @property
    def _model(self) -> Model[Any]:
        return self._trainer.fit(self.name) if self._trainer and not self._fitted else self._recommender.ranker

    @property
    def _recommender(self) -> Recommender:
        if self._fitted is None:
            if self._trainer is None:
                raise RecommenderError(f"Call fit first: {self!r}.fit(ratings).")
            self._fitted = self._trainer.recommender(self._trainer.fit(self.name))
        return self._fitted

    def _predicting(self, intervals: bool) -> Recommender:
        if self._recommender.predicting and intervals and self._recommender.edges is None and self._trainer:
            self._fitted = replace(self._recommender, edges=self._trainer.edges(self.name))
        return self._recommender

    def _similar(self, side: str, n: int) -> pd.DataFrame:
        if (table := neighbor_table(self._model, side, n)) is not None:
            return _frame(table)
        if side == "users" or self._model.predicts:
            raise RecommenderError(f"The model {self.name} has no similarity between {side}.")
        return _frame(similar_items(self._recommender, n))


ModelLike = str | Estimator | type[Estimator] | Model[Any] | type[Model[Any]]  # `Mine()` looks a Model to an editor


def as_estimator(given: ModelLike) -> Estimator:
    """From a name, `package.module:Class`, a class or a configured model."""
    if isinstance(given, str):
        if ":" in given:
            import_own(given.partition(":")[0])
        return estimator_class(given)()
    made: object = cast(Any, given)() if isinstance(given, type) and issubclass(given, Estimator | Model) else given
    if not isinstance(made, Estimator):
        raise RecommenderError(f"{given!r} is not a model. Give a name, ALS(...) or a subclass of recommender.Model.")
    return made


def estimator_class(name: str) -> type[Estimator]:
    return estimator_of(model_class(name))


@cache
def estimator_of(kind: type[Model[Any]]) -> type[Estimator]:
    """The Estimator of a model, with that model's class name, docstring and settings."""
    signature = inspect.Signature(
        [
            inspect.Parameter(setting, inspect.Parameter.KEYWORD_ONLY, default=field.default)
            for setting, field in kind.Settings.model_fields.items()
        ]
    )
    members = {"name": model_name(kind), "kind": kind, "__doc__": kind.__doc__, "__signature__": signature}
    return type(kind.__name__, (Estimator,), members | {"__module__": "recommender"})


def load(folder: File) -> Estimator:
    """A model that `save` wrote. If it is your own, or has yours as a part, import or define that class first."""
    fitted = Recommender.load(Path(folder))
    estimator = _configured_like(fitted.ranker, dict(fitted.ranker.settings))
    estimator._fitted = fitted
    return estimator


def _configured_like(model: Model[Any], settings: Mapping[str, Any]) -> Estimator:
    """Parts are given as the classes that were loaded, so that no text from the files is taken for an address."""
    parts = with_parts(*model.parts.values())
    changed = {name: part.settings.model_dump(exclude_defaults=True) for name, part in parts.items()}

    def as_model(name: Any) -> Any:
        if name in parts and not is_taken(name):
            return _configured_like(parts[name], changed[name])
        return model_class(name) if ":" in str(name) else name

    sections = {name: with_parts_as(as_model, given) for name, given in changed.items() if given and name in MODELS}
    return estimator_of(type(model))(**with_parts_as(as_model, settings), **sections)


def _ids(given: OneOrMany) -> pa.Array:
    """One id or many, as the text that the same values in a DataFrame become."""
    if isinstance(given, pa.Array | pa.ChunkedArray):
        given = given.to_pylist()
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    texts = [cell_text(one.item() if isinstance(one, np.generic) else one) for one in many]
    return as_ids(pa.array(texts, pa.string())).dictionary_decode()


def _frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas()
    return frame
