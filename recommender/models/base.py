"""The contract that every model keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Span
from recommender.settings import ModelSettings

S = TypeVar("S", bound=ModelSettings)
Progress = Callable[[float], None]


class Validation(NamedTuple):
    """Ratings held out from the training set, and a way to get any model fitted on the rest."""

    held_out: Ratings
    fit: Callable[[str], "Model[Any]"]


@dataclass(frozen=True)
class FitContext:
    """What a fit may use besides its ratings and its parts."""

    seed: int
    liked: Callable[[], float]  # the lowest rating that counts as liked
    progress: Progress  # takes the fraction done
    validation: Callable[[], Validation | None]  # None where there is too little to split
    previous: "Model[Any] | None"  # in a refit, the evaluated fit: what that learned on validation can be reused


class Neighbors(NamedTuple):
    """Each row's most similar rows, strongest first. Where there are too few, `indices` ends in UNKNOWN."""

    indices: Indices
    similarity: Floats32
    n_common: Indices


class Model(ABC, Generic[S]):
    """Learns from `train`, and scores batches of indices. Ids, clipping, filters and lists are `scoring`'s job.

    What a model learns, it keeps in public attributes that are NumPy arrays or numbers: those are saved and loaded
    for it. Anything else must be derivable, in a `cached_property` whose name starts with an underscore.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    shortlisted: ClassVar[bool] = False  # scoring is costly, so in a huge catalogue only the most rated are ranked
    ranks_liked: ClassVar[bool] = True  # False has a search count every held-out item as a hit, liked or not

    def __init__(self, settings: S, train: Ratings, parts: Mapping[str, "Model[Any]"]) -> None:
        self.settings = settings
        self.train = train
        self.parts = parts
        self.history = train  # the ratings of the users being scored: newcomers' after a fold-in

    @classmethod
    def part_names(cls, settings: S) -> tuple[str, ...]:
        """The models that this one is built from. They arrive in `parts`, fitted on the same ratings."""
        return ()

    @classmethod
    def memory(cls, settings: S, shape: Shape) -> int:
        """About how many bytes a fit takes, beyond the ratings. Raises RecommenderError past a stated cap."""
        return 0

    @classmethod
    def ladder(cls, settings: S, train: Ratings) -> list[S]:
        """Settings to choose among on validation, ordered along one axis. The search starts in the middle."""
        return [settings]

    @property
    def scores_by_item(self) -> bool:
        """True asks for many users and few items in each call of `score`, from one thread; False, for the reverse."""
        return False

    @abstractmethod
    def fit(self, context: FitContext) -> None: ...

    @abstractmethod
    def score(self, users: Indices, items: Span) -> Floats32:
        """A new users × items block of finite scores, higher for better. Every user is known."""

    def fold_in(self, original: Self) -> None:
        """Replace what was learned about users with what `history` says of newcomers. Change no array in place."""
        raise RecommenderError(f"The model {self.name} cannot take in a new user's ratings without a refit.")

    def neighbors(self, side: str, n: int) -> Neighbors | None:
        """The `n` most similar to each of the "items" or "users", if this model has a similarity of its own."""
        return None

    def for_newcomers(self, newcomers: Ratings) -> Self:
        """A copy whose users are `newcomers`, who are indexed by this model's items and may have no ratings."""
        folded = copy(self)
        folded.history = newcomers
        folded.parts = {name: part.for_newcomers(newcomers) for name, part in self.parts.items()}
        folded.fold_in(self)
        return folded

    def learned(self) -> dict[str, Array]:
        return {
            name: np.asarray(value)
            for name, value in vars(self).items()
            if not name.startswith("_") and isinstance(value, np.ndarray | np.generic | int | float)
        }

    def restore(self, learned: Mapping[str, Array]) -> None:
        vars(self).update({name: value if value.ndim else value.item() for name, value in learned.items()})


class Predictor(Model[S]):
    """A model that predicts ratings, and ranks by them."""

    @abstractmethod
    def predict(self, users: Indices, items: Indices) -> Floats:
        """A finite, unclipped rating for each pair. Either index may be UNKNOWN."""

    def score(self, users: Indices, items: Span) -> Floats32:
        columns = np.arange(self.train.n_items, dtype=np.int32)[items]
        predicted = self.predict(np.repeat(users, len(columns)), np.tile(columns, len(users)))
        return predicted.astype(np.float32).reshape(len(users), len(columns))

    def deviations(self) -> tuple[Floats, Floats] | None:
        """From a posterior: a number per user and per item whose product is a prediction's standard deviation.

        Each array has one more entry at its end, for unknown ids.
        """
        return None


def or_zero(values: Array, indices: Indices) -> Array:
    """`values[indices]`, with zero for UNKNOWN."""
    return np.append(values, 0)[indices]
