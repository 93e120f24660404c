"""Matrix factorization of who liked what, weighted by confidence."""

import numpy as np
from pydantic import Field

from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Array, Floats32, Rows, aligned_zeros
from recommender.kernels.conjugate import improve
from recommender.kernels.simd import LANES
from recommender.kernels.sorting import count, transposed, without_zeros
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.models.base import FitContext, Model, Vectors
from recommender.models.pairings import Pairings
from recommender.models.profiles import EVEN
from recommender.models.terms import Terms
from recommender.settings import MOST_PENALTY, ModelSettings

_STEPS, _FINAL_STEPS = 2, 8
_REFIT_SHARE = 0.3
_START_SIZE = 0.1
_MOST_CONFIDENCE = 100
_BLOCK_ROWS = 4_096


class ImplicitALSSettings(ModelSettings):
    factors: int = Field(64, ge=1, le=1_024, description="The length of each vector.")
    epochs: int = Field(10, ge=1, le=1_000, description="Sweeps over the users and the items.")
    confidence: float | None = Field(
        None, ge=0, le=10_000, description="What a liked pair counts beyond the 1 of any pair. Default: by the density."
    )
    penalty: float | None = Field(
        None, ge=0.001, le=MOST_PENALTY, description="The ridge penalty. Default: by the data's size."
    )


class ImplicitALS(Model[ImplicitALSSettings]):
    """x_u · y_i (Hu, Koren and Volinsky 2008), minimizing over every user and item

        Σ c × (p − x_u · y_i)²  +  penalty × (Σ |x|² + Σ |y|²),      c = 1 + confidence × log₂(1 + w),

    where w is the total weight of the pair's liked events, and p is 1 if there are any, or else 0. Each sweep takes two
    conjugate-gradient steps for each row, and the users are solved closely at the end, as a newcomer is. A refit goes
    on from the evaluated fit, for 30% of the sweeps. It predicts no rating. Whoever has liked nothing scores 0
    everywhere, and so gets what is popular. Memory: 20 × pairs + 8 × (users + items) × factors bytes.
    """

    name = "implicit_als"
    Settings = ImplicitALSSettings
    confidence: float
    penalty: float
    user_factors: Floats32
    item_factors: Floats32

    @classmethod
    def memory(cls, settings: ImplicitALSSettings, shape: Shape) -> int:
        # The evaluated fit and the refit are held together.
        return 20 * shape.n_events + 12 * (shape.n_users + shape.n_items) * settings.factors

    def fit(self, context: FitContext) -> None:
        events, settings = self.train_events, self.settings
        liked = _liked_pairs(events)
        self.confidence, self.penalty = self._strengths(liked)
        by_user = liked._replace(values=self.confidence * liked.values)
        by_item = transposed(by_user, np.arange(events.n_users, dtype=np.int32), events.n_items)
        users, items = self._blank(events.n_users), self._blank(events.n_items)
        if isinstance(context.previous, ImplicitALS):
            epochs = int(np.ceil(_REFIT_SHARE * settings.epochs))
            for side, ids, vectors in (("users", events.users, users), ("items", events.items, items)):
                earlier = context.previous.vectors(side)
                places = earlier.ids.indices(ids.text)
                vectors[places != UNKNOWN, : settings.factors] = earlier.factors[places[places != UNKNOWN]]
        else:
            epochs, rng = settings.epochs, np.random.default_rng(context.seed)
            items[:, : settings.factors] = _START_SIZE * rng.standard_normal((len(items), settings.factors), np.float32)
            items[np.diff(by_item.indptr) == 0] = 0
        for done in range(1, epochs + 1):
            self._solve(by_user, users, items, _STEPS)
            self._solve(by_item, items, users, _STEPS)
            context.progress(done / epochs)
        self.item_factors = np.ascontiguousarray(items[:, : settings.factors])
        self._place_users(by_user)

    def fold_in(self) -> None:
        liked = _liked_pairs(self.history_events)
        self._place_users(liked._replace(values=self.confidence * liked.values))

    def terms(self) -> Terms:
        users, items = self.vectors("users"), self.vectors("items")
        return Terms(0.0, users.bias, items.bias, users.factors, items.factors)

    def influence(self, pairings: Pairings) -> Floats32:
        return pairings.by_factors(self.item_factors, pairings.liked.weights_in(EVEN))

    def vectors(self, side: str) -> Vectors:
        if side == "users":
            return Vectors(self.history.users, np.zeros(len(self.user_factors)), self.user_factors)
        return Vectors(self.train.items, np.zeros(len(self.item_factors)), self.item_factors)

    def _strengths(self, liked: Rows) -> tuple[float, float]:
        """The sparser the data, the less a blank says. The penalty is about the singular values of pure noise."""
        n_pairs, confidence = max(len(liked.indices), 1), self.settings.confidence
        cells = (
            int(np.count_nonzero(np.diff(liked.indptr)) * np.count_nonzero(count(liked.indices, self.train.n_items)))
            or 1
        )
        if confidence is None:
            confidence = float(min((cells / n_pairs) ** 0.75 / 10, _MOST_CONFIDENCE))
        typical = 1 + confidence * liked.values.sum(dtype=np.float64) / n_pairs
        return confidence, self.settings.penalty or float(typical * (n_pairs / cells**0.5) ** 0.5)

    def _blank(self, n: int) -> Floats32:
        return aligned_zeros(n, -(-self.settings.factors // LANES) * LANES)

    def _place_users(self, by_user: Rows) -> None:
        users, items = self._blank(len(by_user.indptr) - 1), self._blank(len(self.item_factors))
        items[:, : self.settings.factors] = self.item_factors
        self._solve(by_user, users, items, _FINAL_STEPS)
        self.user_factors = np.ascontiguousarray(users[:, : self.settings.factors])

    def _solve(self, rows: Rows, own: Floats32, other: Floats32, steps: int) -> None:
        """With YᵀY + penalty × I = L Lᵀ, the kernel works on Y L⁻ᵀ and X L."""
        with serial_blas():
            grams = in_parallel(lambda block: other[block].T @ other[block], _blocks(other))
            gram = np.sum(grams, axis=0, dtype=np.float64) + self.penalty * np.eye(own.shape[1])
            root = np.linalg.cholesky(gram)
            inverse = np.linalg.inv(root)
            turned = aligned_zeros(*other.shape)
            _multiply(other, inverse.T, turned)
            _multiply(own, root, own)
            improve(rows, own, turned, steps)
            _multiply(own, inverse, own)


def _liked_pairs(events: Events) -> Rows:
    """By user, log₂(1 + the total weight) of each pair that has a liked event."""
    weights = events.is_liked if events.kinds is None else events.weights * events.is_liked
    if len(events.pairs) < len(events):
        weights = np.add.reduceat(weights, np.flatnonzero(np.roll(events.ends_pair, 1)), dtype=np.float32)
    pairs = events.pairs.by_user
    indptr, items, totals = without_zeros(pairs.indptr, pairs.indices, weights)
    totals += 1
    return Rows(indptr, items, np.log2(totals, out=totals))


def _blocks(vectors: Floats32) -> list[slice]:
    """They never depend on the number of threads, as a product's shape can change its rounding."""
    return [slice(first, first + _BLOCK_ROWS) for first in range(0, len(vectors), _BLOCK_ROWS)]


def _multiply(vectors: Floats32, matrix: Array, out: Floats32) -> None:
    single = matrix.astype(np.float32)
    in_parallel(lambda block: np.matmul(vectors[block], single, out=out[block]), _blocks(vectors))
