"""The contract that every model keeps. A model says what it can do: nothing else asks for its class or its name."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import Ids
from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import Holdout
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Mask, Offsets, Rows, Span
from recommender.models.pairings import Pairings
from recommender.models.terms import Terms
from recommender.settings import ModelSettings

S = TypeVar("S", bound=ModelSettings)
Progress = Callable[[float], None]
_GIVEN = ("name", "settings", "parts", "train_events", "train", "history_events", "history", "_trained")
_BLOCK_USERS = 64
SHORTLIST = 25_000


class Candidates(NamedTuple):
    """Each user's own items to score: `users[k]` has `items[indptr[k]:indptr[k + 1]]`, ascending."""

    users: Indices
    indptr: Offsets
    items: Indices

    @property
    def owners(self) -> Indices:
        """The user of each item."""
        return np.repeat(self.users, np.diff(self.indptr))

    def some(self, start: int, stop: int) -> "Candidates":
        indptr = self.indptr[start : stop + 1]
        return Candidates(self.users[start:stop], indptr - indptr[0], self.items[indptr[0] : indptr[-1]])

    def of(self, chosen: Mask) -> "Candidates":
        sizes = np.diff(self.indptr)
        return Candidates(
            self.users[chosen], np.append(0, sizes[chosen].cumsum()), self.items[np.repeat(chosen, sizes)]
        )


class Validation(NamedTuple):
    """Events held out from the training set, and a way to get any model fitted on the rest."""

    held_out: Events
    holdout: Holdout
    fit: Callable[[str], "Model[Any]"]
    candidates: Callable[["Model[Any]", Indices], Candidates]  # what a model's nominators offer those users


@dataclass(frozen=True)
class FitContext:
    """What a fit may use besides its events and its parts."""

    seed: int
    progress: Progress  # takes the fraction done
    validation: Callable[[], Validation | None]  # None where there is too little to split, and within validation
    previous: "Model[Any] | None"  # in a refit, the evaluated fit of this model; validation is then its split, or None
    shared: dict[Any, Any] | None = None  # in a trial of a search, where to keep what the next trial can use again


class Neighbors(NamedTuple):
    """Each row's most similar rows, strongest first. Where there are too few, `indices` ends in UNKNOWN."""

    indices: Indices
    similarity: Floats32
    n_common: Indices


class Working(NamedTuple):
    """A prediction is `center` plus the weights of the neighbours, who are "users" or "items"."""

    center: float
    side: str
    neighbors: Indices
    ratings: Floats
    similarities: Floats
    weights: Floats


class Vectors(NamedTuple):
    """What a model learned of each user, or of each item. The factors may have no columns."""

    ids: Ids
    bias: Floats
    factors: Floats32


class _Configurable(ABCMeta):
    def __call__(cls, *given: Any, **settings: Any) -> Any:
        """A fit passes its events. With settings alone, as in `Mine(damping=5)`, this gives what `ALS(...)` does."""
        if len(given) > 1:
            return super().__call__(*given, **settings)
        from recommender.api.estimator import estimator_of

        return estimator_of(cls)(*given, **settings)


class Model(Generic[S], metaclass=_Configurable):
    """Learns from events, and scores batches of indices. Ids, clipping, rules and lists are not its job.

    It ranks in one of four ways, by defining `score`, `terms`, `shortlist`, or `nominators` with `score_candidates`.

    `train_events` is what it learns from, and `train` the same with one row for each pair. `history_events` and
    `history` are those of the users being scored: the same, or newcomers' after a fold-in.

    Every attribute that a fit sets is saved and loaded for it, and must be an array, a number, or plain JSON data.
    Anything else must be derivable, in a `cached_property`.
    """

    name: str  # in a run, a variant has its own
    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    predicts: ClassVar[bool] = False
    needs_ratings: ClassVar[bool] = False
    reads_attributes: ClassVar[bool] = False  # so it can tell apart items that nobody has rated
    needs_history: ClassVar[bool] = False  # a user who is listed, but has no events, is treated as unknown
    has_tables: ClassVar[bool] = False  # its biases or neighbours are published even if another model is chosen
    compares_items: ClassVar[bool] = False  # it has `neighbors` and `similarities` for them
    shortlisted: ClassVar[bool] = False  # `score` is costly, so in a huge catalogue only the most taken are ranked
    aversion_signal: ClassVar[int | None] = None  # the row of `signals` that is likeness to what the user disliked
    ranks_liked: ClassVar[bool] = True  # False has a search count every held-out item as a hit, liked or not

    def __init__(self, settings: S, events: Events, parts: Mapping[str, "Model[Any]"], name: str | None = None) -> None:
        self.name = name or getattr(type(self), "name", type(self).__name__)
        self.settings, self.parts = settings, parts
        self.train_events = self.history_events = events
        self.train = self.history = self._by_pair(events)
        self._trained: Self | None = None

    @classmethod
    def lacks(cls, shape: Shape) -> str | None:
        """What such data does not have that the model needs, such as "ratings"."""
        return "ratings" if cls.needs_ratings and not shape.has_ratings else None

    @classmethod
    def part_names(cls, settings: S, shape: Shape) -> tuple[str, ...]:
        """The models that this one is built from. They arrive in `parts`, fitted on the same events."""
        return ()

    @classmethod
    def validates_parts(cls, settings: S, shape: Shape) -> bool:
        """Whether its fit will ask for every part fitted on validation. A cluster then makes those side by side."""
        return False

    @classmethod
    def memory(cls, settings: S, shape: Shape) -> int:
        """About how many bytes a fit takes, beyond the events. Raises RecommenderError past a stated cap."""
        return 0

    @classmethod
    def seconds(cls, settings: S, events: Events, n_lists: int) -> float:
        """If its time grows faster than the data: about how long one core takes to fit, predict and make those lists.

        It is worked out from counts and never measured, as it can decide which models run.
        """
        return 0.0

    @classmethod
    def ladder(cls, settings: S, train: Events) -> list[S]:
        """Settings to choose among on validation, ordered along one axis. The search starts in the middle."""
        return [settings]

    @abstractmethod
    def fit(self, context: FitContext) -> None: ...

    def score(self, users: Indices, items: Span) -> Floats32:
        """A new users × items block of finite scores, higher for better. Every user is known."""
        if (terms := self.terms()) is None:
            raise RecommenderError(f"The model {self.name} defines neither score nor terms.")
        return terms.user_rows(users) @ terms.item_columns(items)

    @property
    def scores_by_item(self) -> bool:
        """True asks for many users and few items in each call of `score`, from one thread; False, for the reverse."""
        return False

    def terms(self) -> Terms | None:
        """The scores as a sum of biases and factors, if they are exactly that. Most items then need no score."""
        return None

    def shortlist(self, users: Indices) -> Rows | None:
        """For each user, the only items that it has a score for, in any order. The rest score 0."""
        return None

    def nominators(self) -> Sequence[tuple["Model[Any]", int]]:
        """Models, and how many of each one's best items are this one's candidates. The first fills long lists."""
        return ()

    def score_candidates(self, candidates: Candidates) -> Floats32:
        """A score for each of each user's own candidates."""
        if (terms := self.terms()) is not None:
            return terms.predict(candidates.owners, candidates.items).astype(np.float32)
        if self.predicts:
            return self.predict(candidates.owners, candidates.items).astype(np.float32)
        scores = np.zeros(len(candidates.items), np.float32)
        for first in range(0, len(candidates.users), _BLOCK_USERS):
            users, indptr, items = candidates.some(first, first + _BLOCK_USERS)
            columns, places = np.unique(items, return_inverse=True)
            if len(items):
                block = self._block(users, columns)[np.repeat(np.arange(len(users)), np.diff(indptr)), places]
                scores[candidates.indptr[first] :][: len(items)] = block
        return scores

    def signals(self, candidates: Candidates) -> Floats32:
        """What it can tell another model of each candidate, a row for each signal. The first is its own score."""
        return self.score_candidates(candidates)[None]

    def predict(self, users: Indices, items: Indices) -> Floats:
        """Where it `predicts`: a finite, unclipped rating for each pair. Either index may be UNKNOWN."""
        raise RecommenderError(f"The model {self.name} only ranks: call recommend, or use one such as Bayes.")

    def predict_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        """For a model that follows time: `predict` for those moments, in microseconds since 1970.

        Where the time is NO_TIME it must equal `predict`, which is for the user's next rating.
        """
        return self.predict(users, items)

    def drift_at(self, users: Indices, items: Indices, times: Offsets) -> Floats | None:
        """How much of `predict_at` is due to time, if it can tell. A blend adds it to the parts that cannot."""
        return None

    def widths_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        """What knowing those moments multiplies each prediction's standard deviation by: 1 for NO_TIME."""
        return np.ones(len(users))

    def deviations(self) -> tuple[Floats, Floats] | None:
        """From a posterior: a number per user and per item whose product is a prediction's standard deviation.

        Each array has one more entry at its end, for unknown ids.
        """
        return None

    def vectors(self, side: str) -> Vectors | None:
        """The biases and factors of the "users" or the "items", if it has any to show."""
        return None

    def neighbors(self, side: str, n: int) -> Neighbors | None:
        """The `n` most similar to each of the "items" or "users", if this model has a similarity of its own."""
        return None

    def similarities(self, item: int) -> Floats | None:
        """By that same similarity, how like `item` each item is; NaN where there is no telling."""
        return None

    @property
    def similarity_is_correlation(self) -> bool:
        return False

    def influence(self, pairings: Pairings) -> Floats32 | None:
        """How much each liked source does to put its target in the user's list. Nothing above 0 names no reason."""
        return None

    @property
    def names_reasons(self) -> bool:
        return type(self).influence is not Model.influence

    def working(self, user: int, item: int) -> Working | None:
        """The sum behind one prediction, if it is a sum over neighbours."""
        return None

    def fold_in(self) -> None:
        """Replace what was learned about users with what `history` says of newcomers. Change no array in place."""
        raise RecommenderError(f"The model {self.name} cannot take in a new user's history without a refit.")

    @property
    def trained(self) -> Self:
        """This model as it was before any fold-in."""
        return self._trained or self

    def for_newcomers(self, newcomers: Events, done: "dict[str, Model[Any]] | None" = None) -> "Model[Any]":
        """A model whose users are `newcomers`, who are indexed by this model's items and may have no events.

        It is made afresh from what was learned, so nothing cached is carried over. `done` shares parts.
        """
        done = {} if done is None else done
        if self.name not in done:
            parts = {name: part.for_newcomers(newcomers, done) for name, part in self.parts.items()}
            folded = done[self.name] = type(self)(self.settings, self.train_events, parts, self.name)
            vars(folded).update(self.trained.learned())
            folded.history_events, folded.history, folded._trained = newcomers, self._by_pair(newcomers), self.trained
            folded.fold_in()
        return done[self.name]

    def learned(self) -> dict[str, Any]:
        """All that the fit set."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in _GIVEN and not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _by_pair(self, events: Events) -> Ratings:
        if not self.needs_ratings:
            return events.pairs
        return events.pairs.emptied() if events.ratings is None else events.ratings

    def _block(self, users: Indices, columns: Indices) -> Floats32:
        if (rows := self.shortlist(users)) is None:
            return self.score(users, columns)
        from scipy.sparse import csr_array

        scored = csr_array((rows.values, rows.indices, rows.indptr), shape=(len(users), self.train.n_items))
        block: Floats32 = scored[:, columns].toarray()
        return block


class Predictor(Model[S]):
    """A model that predicts ratings, and ranks by them. Its `train` and `history` hold only the rated pairs."""

    predicts = needs_ratings = True

    @abstractmethod
    def predict(self, users: Indices, items: Indices) -> Floats:
        """A finite, unclipped rating for each pair. Either index may be UNKNOWN."""

    def score(self, users: Indices, items: Span) -> Floats32:
        columns = np.arange(self.train.n_items, dtype=np.int32)[items]
        predicted = self.predict(np.repeat(users, len(columns)), np.tile(columns, len(users)))
        return predicted.astype(np.float32).reshape(len(users), len(columns))


def or_zero(values: Array, indices: Indices) -> Array:
    """`values[indices]`, with zero for UNKNOWN."""
    return np.append(values, 0)[indices]
