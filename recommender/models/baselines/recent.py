"""A list of what the user already takes."""

import numpy as np
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Array, Floats32, Indices, Offsets, Rows
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.baselines.popular import days_before
from recommender.models.pairings import Pairings
from recommender.models.profiles import newest_events
from recommender.settings import ModelSettings

_MOST_EVENTS = 5_000
_KEPT_PER_STEP = (0.9, 0.0, 0.6, 1.0)  # the first is its own score's
_HALF_LIVES = (3.0, 30.0, 120.0)  # in days
_IMAGINARY_USERS = 5


class Recent(Model[ModelSettings]):
    """Ranks the user's own items by Σ weight × 0.9^(steps since), over their newest 5,000 events, and then the popular.

    It suits only lists that may hold repeats, for which it is the yardstick. It predicts no rating. Memory: items.
    """

    name = "recent"

    taken_again: Floats32  # each item's share of users who came back to it

    @classmethod
    def lacks(cls, shape: Shape) -> str | None:
        return None if shape.repeats else "repeats (--repeats)"

    def fit(self, context: FitContext) -> None:
        events, ends = self.train_events, self.train_events.ends_pair
        again = np.bincount(events.item_index[1:][ends[1:] & ~ends[:-1]], minlength=events.n_items)
        usual = again.sum() / len(self.train)
        self.taken_again = ((again + _IMAGINARY_USERS * usual) / (self.train.item_counts + _IMAGINARY_USERS)).astype(
            "f"
        )

    def shortlist(self, users: Indices) -> Rows:
        indptr, rows, ages = self._newest(users)
        amounts = self.history_events.affinity(rows) * np.float32(_KEPT_PER_STEP[0]) ** ages.astype(np.float32)
        own = sparse.csr_array(
            (amounts, self.history_events.item_index[rows], indptr), (len(users), self.train.n_items)
        )
        own.sum_duplicates()
        return Rows(own.indptr.astype(np.int64), own.indices.astype(np.int32), own.data)

    def signals(self, candidates: Candidates) -> Floats32:
        """The user's own counts at several lengths of memory, their heaviest kind of event, and how long ago."""
        events, n_candidates = self.history_events, len(candidates.items)
        indptr, rows, ages = self._newest(candidates.users)
        owners = np.repeat(np.arange(len(candidates.users)), np.diff(indptr))
        keys = np.repeat(np.arange(len(candidates.users)), np.diff(candidates.indptr)) << 32 | candidates.items
        places = np.searchsorted(keys, own_keys := owners << 32 | events.item_index[rows])
        places[np.append(keys, -1)[places] != own_keys] = n_candidates
        affinity, days = events.affinity(rows), np.zeros(len(rows), np.float32)
        if events.times is not None:  # from the user's own newest event, so that no common clock is needed
            days = days_before(events.times[rows[indptr[1:][owners] - 1]], events.times[rows])
        n_steps = ages[indptr[:-1][owners]] + 1
        amounts = [
            *(affinity * kept**ages for kept in _KEPT_PER_STEP),
            *(affinity * np.exp2(-days / life) for life in _HALF_LIVES),
            affinity / n_steps,
            np.ones(len(rows)),
        ]
        found: list[Array] = [np.bincount(places, amount, n_candidates + 1) for amount in amounts]
        for amount in (affinity, 1 / (1 + ages), 1 / (1 + days)):
            found.append(np.zeros(n_candidates + 1))
            np.maximum.at(found[-1], places, amount.astype(float))
        return np.array([*(one[:-1] for one in found), self.taken_again[candidates.items]], np.float32)

    def influence(self, pairings: Pairings) -> Floats32:
        """An item is its own reason."""
        return np.equal(pairings.sources, pairings.targets).astype(np.float32)

    def fold_in(self) -> None:
        """A score follows from the history alone."""

    def _newest(self, users: Indices) -> tuple[Offsets, Indices, Indices]:
        return newest_events(self.history_events, users, _MOST_EVENTS)
