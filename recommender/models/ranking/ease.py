"""A ranker from who rated what, in closed form."""

from functools import cached_property

import numpy as np
from pydantic import Field
from scipy import sparse

from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Floats32, Indices, Offsets, Span, as_span
from recommender.kernels.linear import PANEL, invert_in_place, quadratic_forms, shared_counts, summed_rows
from recommender.kernels.sorting import gather, group, row_sums
from recommender.kernels.spreading import sum_for_candidates
from recommender.kernels.threads import in_parallel
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.pairings import Pairings
from recommender.settings import MOST_PENALTY, ModelSettings

_SIZE_RANGE = (2_000, 12_000)
_SEARCH_SIZE = 3_000  # the most rated items settle the penalty, for a small share of the cost
_ENOUGH_RATINGS = 10  # to learn much about an item
_LADDER_STEP, _LADDER_REACH = 2.5, 4
_INFLUENCE_COLUMNS = 512
_FEW_USERS = 16  # up to this many, reading just their rows of the matrix beats packing all of it


class EaseSettings(ModelSettings):
    penalty: float | None = Field(
        None, ge=0.1, le=MOST_PENALTY, description="The ridge penalty. Default: picked on validation."
    )
    max_items: int | None = Field(
        None, ge=1, le=100_000, description="The side of the matrix. Default: by the data, 2,000 to 12,000."
    )

    def size(self, n_well_rated: int) -> int:
        return self.max_items or int(np.clip(n_well_rated, *_SIZE_RANGE))


class Ease(Model[EaseSettings]):
    """EASE (Steck 2019) on X, the 0/1 matrix of who rated what: scores are X · B, where

        P = (Xᵀ X + penalty × I)⁻¹,    B_ij = −P_ij ÷ P_jj.

    A score is about the chance that the user rates the item. It predicts no rating. With fewer users than items, and
    no more than `max_items` of them, the same scores come from a users × users inverse. Otherwise P covers the
    `max_items` most rated items, and the rest score 0, so they fall back on popularity.
    Memory: 4 × max_items² bytes.
    """

    name = "ease"
    Settings = EaseSettings
    shortlisted, ranks_liked = True, False
    penalty: float
    inverse: Floats32  # P or, in the users' dimension, K = (X Xᵀ + penalty × I)⁻¹
    item_scale: Floats32
    core: Indices  # the items that P covers; none in the users' dimension

    @classmethod
    def memory(cls, settings: EaseSettings, shape: Shape) -> int:
        # The evaluated fit and the refit are held together.
        most = settings.size(shape.n_events // _ENOUGH_RATINGS)
        return 2 * 4 * min(most, shape.n_users, shape.n_items) ** 2 + 40 * shape.n_events

    @classmethod
    def ladder(cls, settings: EaseSettings, train: Events) -> list[EaseSettings]:
        if settings.penalty is not None:
            return [settings]
        steps = _LADDER_STEP ** np.arange(-_LADDER_REACH, _LADDER_REACH + 1)
        penalties = np.unique(np.ceil(len(train.pairs) ** 0.5 * steps))
        return [settings.model_copy(update={"penalty": float(penalty)}) for penalty in penalties]

    @property
    def scores_by_item(self) -> bool:
        return len(self.core) > 0

    def fit(self, context: FitContext) -> None:
        train, size = self.train, self.settings.size(int((self.train.item_counts >= _ENOUGH_RATINGS).sum()))
        if context.shared is not None and not self.settings.max_items:
            size = min(size, _SEARCH_SIZE)
        assert self.settings.penalty is not None  # the ladder has set it
        self.penalty = self.settings.penalty
        if train.n_users < np.count_nonzero(train.item_counts) and train.n_users <= size:
            self.core = np.empty(0, np.int32)
            by_user, by_item = ((rows.indptr, rows.indices) for rows in (train.by_user, train.by_item))
            self._invert(shared_counts(by_user, by_item))
            self.item_scale = np.reciprocal(np.maximum(1 - quadratic_forms(*by_item, self.inverse), 1e-6))
        else:
            most_rated = np.argsort(-train.item_counts, kind="stable")[:size]
            self.core = np.sort(most_rated[train.item_counts[most_rated] > 0]).astype(np.int32)
            if context.shared is None:
                self._invert(core_counts(self._core_history, len(self.core)))
            else:
                if size not in context.shared:
                    context.shared[size] = self._core_history, core_counts(self._core_history, len(self.core))
                self._core_history, counts = context.shared[size]
                self._invert(counts.copy())
            self.item_scale = -np.reciprocal(self.inverse.diagonal())

    def score(self, users: Indices, items: Span) -> Floats32:
        scores = self._by_items(users, items) if len(self.core) else self._by_users(users, items)
        if self.train_events.repeats:  # both forms leave B's diagonal in, which matters only for the user's own items
            own = (self._own_corrections[users][:, np.arange(self.train.n_items)[items]]).tocoo()
            scores[own.row, own.col] += own.data
        return scores

    def score_candidates(self, candidates: Candidates) -> Floats32:
        if not len(self.core) or self.train_events.repeats:
            return super().score_candidates(candidates)
        indptr, rated = self._core_history
        places = np.maximum(self._place_of[candidates.items], 0)
        sums = np.zeros(len(places), np.float32)
        sum_for_candidates(indptr, rated, candidates.users, self.inverse, (candidates.indptr, places), sums)
        return np.where(self.core[places] == candidates.items, sums * self.item_scale[places], np.float32(0))

    def influence(self, pairings: Pairings) -> Floats32:
        """B itself."""
        if len(self.core):
            links = pairings.by_matrix(self.inverse, self._place_of)
            links *= pairings.of_listed(self.item_scale[self._place_of[pairings.listed]])
        else:
            raters, links = self.train.by_item.pattern(self.train.n_users), np.empty(len(pairings.targets), np.float32)
            (rows, row_of), (columns, column_of) = (
                np.unique(one, return_inverse=True) for one in (pairings.sources, pairings.targets)
            )
            for first in range(0, len(columns), _INFLUENCE_COLUMNS):
                block = raters[rows] @ (raters[columns[first : first + _INFLUENCE_COLUMNS]] @ self.inverse).T
                some = np.flatnonzero((first <= column_of) & (column_of < first + _INFLUENCE_COLUMNS))
                links[some] = block[row_of[some], column_of[some] - first]
            links *= self.item_scale[pairings.targets]
        return np.where(pairings.sources == pairings.targets, np.float32(0), links)

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    def _invert(self, gram: Floats32) -> None:
        gram[np.diag_indices(len(gram))] += self.penalty
        invert_in_place(gram)
        self.inverse = gram

    def _by_users(self, users: Indices, items: Span) -> Floats32:
        """A user's scores are a mix of the training users' rows: x · Xᵀ · K, which for one of them is −penalty × K."""
        mix = -self.penalty * self.inverse[users] if self.trained is self else self._newcomer_mix[users]
        raters, columns = self.train.by_item, np.arange(self.train.n_items, dtype=np.int32)[items]
        scores = np.empty((len(users), len(columns)), np.float32)
        for first in range(0, len(users), PANEL):
            some = slice(first, first + PANEL)
            scores[some] = summed_rows(raters.indptr, raters.indices, columns, mix[some].T).T
        scores *= self.item_scale[items]
        return scores

    def _by_items(self, users: Indices, items: Span) -> Floats32:
        indptr, rated = self._core_history
        columns = np.arange(self.train.n_items, dtype=np.int32)[items]
        _, in_core, in_scores = np.intersect1d(self.core, columns, assume_unique=True, return_indices=True)
        scores = np.zeros((len(users), len(columns)), np.float32)

        def fill(start: int) -> None:
            source, target = (as_span(places[start : start + PANEL]) for places in (in_core, in_scores))
            scores[:, target] = summed_rows(indptr, rated, users, self.inverse[:, source]) * self.item_scale[source]

        if len(users) > _FEW_USERS:
            in_parallel(fill, range(0, len(in_core), PANEL))
        else:
            for row, user in enumerate(users):
                sums = self.inverse[rated[indptr[user] : indptr[user + 1]]].sum(axis=0)
                scores[row, in_scores] = (sums * self.item_scale)[in_core]
        return scores

    @cached_property
    def _newcomer_mix(self) -> Floats32:
        shared = self.history.by_user.pattern(self.train.n_items) @ self.train.by_item.pattern(self.train.n_users)
        mix: Floats32 = shared @ self.inverse
        return mix

    @cached_property
    def _own_corrections(self) -> sparse.csr_array:
        own = self.history.by_user.pattern(self.train.n_items)
        if len(self.core):
            own.data *= self._place_of[own.indices] != UNKNOWN
        elif self.trained is not self:
            own.data -= self.item_scale[own.indices]
        return own

    @cached_property
    def _place_of(self) -> Indices:
        return places_in(self.core, self.train.n_items)

    @cached_property
    def _core_history(self) -> tuple[Offsets, Indices]:
        return within_core(self.history.by_user, self._place_of)


def places_in(core: Indices, n_items: int) -> Indices:
    place_of = np.full(n_items, UNKNOWN, np.int32)
    place_of[core] = np.arange(len(core))
    return place_of


def within_core(rows: Sparse, place_of: Indices) -> tuple[Offsets, Indices]:
    """(indptr, places in the core) of each row's items that are in it."""
    places = gather(place_of, rows.indices)
    is_in = places != UNKNOWN
    return np.append(0, row_sums(rows.indptr, is_in).astype(np.int64).cumsum()), places[is_in]


def core_counts(by_user: tuple[Offsets, Indices], size: int) -> Floats32:
    """The upper triangle of how many users each two items of the core share."""
    indptr, order = group(by_user[1], size)
    owners = np.repeat(np.arange(len(by_user[0]) - 1, dtype=np.int32), np.diff(by_user[0]))
    return shared_counts((indptr, gather(owners, order)), by_user)
