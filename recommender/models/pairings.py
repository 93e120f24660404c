"""What a model is asked when a list needs its reasons."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.sparse import Sparse
from recommender.kernels import pairings as loops
from recommender.kernels.arrays import Array, Floats32, Indices, Offsets, Rows
from recommender.kernels.lookups import find_links
from recommender.models.profiles import Profiles, liked_profiles

_LEAST_COSINE = 0.25  # of two items' factors, for one to be a reason for the other


@dataclass(frozen=True, eq=False)
class Pairings:
    """Listed items, each beside every item that its user liked. Those of listed item k run from `starts[k]`.

    What depends only on the user and the liked item is worked out once, for each entry of `liked`.
    """

    listed: Indices
    starts: Offsets
    liked: Profiles
    owners: Indices  # the user of each entry of `liked`
    firsts: Offsets  # each listed item's first entry

    @classmethod
    def of(cls, events: Events, users: Indices, items: Indices, most_events: int) -> "Pairings":
        asked, rows = np.unique(users, return_inverse=True)
        liked = liked_profiles(events, asked, most_events)
        sizes = np.diff(liked.indptr)
        return cls(items, np.append(0, sizes[rows].cumsum()), liked, np.repeat(asked, sizes), liked.indptr[rows])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def sources(self) -> Indices:
        """The liked item of each pairing."""
        return self.of_entries(self.liked.items)

    @cached_property
    def targets(self) -> Indices:
        """The listed item of each pairing."""
        return self.of_listed(self.listed)

    def of_entries(self, per_entry: Array) -> Array:
        return loops.for_each_pairing(self.starts, self.firsts, per_entry)

    def of_listed(self, per_listed: Array) -> Array:
        return np.repeat(per_listed, np.diff(self.starts))

    def weighted(self, shares: Floats32) -> Floats32:
        """Each source's weight in its user's blended profile."""
        return self.of_entries(self.liked.weights_in(shares))

    def by_factors(self, factors: Floats32, weights: Floats32) -> Floats32:
        """An influence, from a weight for each entry.

        Unrelated items' factors still have small cosines. Cubed, those no longer outweigh a near item.
        """
        return self.of_entries(weights) * loops.cubed_cosines(*self._sides, factors, _LEAST_COSINE)

    def by_links(self, incoming: Rows) -> Floats32:
        """What the target's row of that square matrix has for the source."""
        return loops.links_to_listed(*self._sides, incoming, len(incoming.indptr) - 1)

    def by_matrix(self, incoming: Floats32, place_of: Indices) -> Floats32:
        """The same for a dense matrix over some of the items. The others have a place of UNKNOWN, and no links."""
        return loops.cells(self.starts, self.firsts, place_of[self.liked.items], place_of[self.listed], incoming)

    def values_in(self, by_user: Sparse | Rows) -> Array:
        """What each entry's user has for its item in that matrix, or NaN."""
        places = find_links(by_user.indptr, by_user.indices, self.owners, self.liked.items)
        return np.where(places < 0, np.nan, by_user.values[places] if len(by_user.indices) else np.nan)

    @property
    def _sides(self) -> tuple[Offsets, Offsets, Indices, Indices]:
        return self.starts, self.firsts, self.liked.items, self.listed
