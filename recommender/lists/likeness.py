"""More like this: what the same users take at about the same time, as far as tastes agree that it is alike."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats32, Indices, Mask, Rows
from recommender.kernels.lookups import cosines
from recommender.kernels.succession import AFTER, BEFORE
from recommender.lists.leaders import Leaders, Lists
from recommender.models.features import item_vectors
from recommender.models.ranking.links import as_rows, most_taken_holders, reached, rows_of, successions

_DECAYS = np.append(0.5, 0.9 ** np.arange(20))
_IMAGINARY_USERS = 5
_MOST_LINKS = 150
_MOST_EVENTS = 6_000_000
_FEW_USERS = 20  # from this many, an item's attributes no longer count
_ATTRIBUTES_SHARE = 0.3
_LEAST_AGREEMENT = 0.02


class Likeness:
    """C_ab ÷ (√(n_a n_b) + 5), times the cosine of the two items' `tastes` where there are any.

    C_ab adds 0.9^(d − 1) for each time that a user took the two d steps, and at most 20 events, apart. For an item with
    few users that gives way to the cosine of the attributes, which is all that there is for one with none.
    """

    def __init__(self, events: Events, tastes: Floats32 | None) -> None:
        self._events, self._tastes = events, tastes

    def nearest(self, n: int, item: int | None = None, allowed: Mask | None = None) -> Lists:
        """The `n` most like every item, or like one. Under a filter, the whole catalogue is searched."""
        events, counts = self._events, self._events.pairs.item_counts
        items = np.arange(events.n_items, dtype=np.int32) if item is None else np.array([item], np.int32)
        together = self._together(item)

        def similarities(lists: Indices) -> Rows:
            some = items[lists]
            trust = np.minimum(counts[some] / _FEW_USERS, 1) if self._vectors.nnz else np.ones(len(some))
            found = rows_of(together, some, events.n_items).multiply(np.sqrt(trust)[:, None]).tocsr()
            if (trust < 1).any():
                doubt = (_ATTRIBUTES_SHARE * (1 - trust) ** 2).astype(np.float32)
                own = self._vectors[some].multiply(doubt[:, None]).tocsr()
                own.eliminate_zeros()
                holders = self._holders if item is None else as_rows(self._vectors.T.tocsr())
                found = found + rows_of(reached(as_rows(own), holders, events.n_items), None, events.n_items)
            indptr, columns, values = as_rows(found)
            return Rows(indptr, columns, values * (columns != np.repeat(some, np.diff(indptr))))

        neighbors, similarity = Leaders(len(items), n, counts, allowed).among_rows(similarities, fill=False)
        return Lists(np.where(similarity > 0, neighbors, np.int32(UNKNOWN)), np.minimum(similarity, 1))

    def _together(self, item: int | None) -> Rows:
        events = self._events.of_some_users(_MOST_EVENTS, seed=0, keep_ids=True)
        counts = events.item_counts.astype(np.float32)
        most = _MOST_LINKS if item is None else events.n_items
        indptr, linked, sums = successions(events, np.ones(len(events), np.float32), _DECAYS, most, 0.5, item)
        owners = np.repeat(np.arange(events.n_items, dtype=np.int32), np.diff(indptr))
        values = (sums[:, AFTER] + sums[:, BEFORE]) / (np.sqrt(counts[owners] * counts[linked]) + _IMAGINARY_USERS)
        if self._tastes is not None:
            values *= np.maximum(cosines(self._tastes, owners, linked), _LEAST_AGREEMENT)
        return Rows(indptr, linked, values)

    @cached_property
    def _vectors(self) -> csr_array:
        return item_vectors(self._events)

    @cached_property
    def _holders(self) -> Rows:
        return most_taken_holders(self._vectors, self._events.pairs.item_counts)
