"""Each row's strongest neighbours, from a stream of pairs in which each pair comes once, in any order."""

from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.holdout import threshold
from recommender.kernels.similarity import row_of, with_row


class Shortlists(NamedTuple):
    """Room for twice as many as are wanted. A list that fills up is cut to its better half."""

    keys: Offsets
    extras: Floats32
    lengths: Offsets
    floors: Offsets  # no weaker key can still be wanted

    @classmethod
    def empty(cls, n_rows: int, wanted: int) -> "Shortlists":
        shape = n_rows, 2 * wanted
        return cls(np.zeros(shape, np.int64), np.zeros(shape, np.float32), *np.zeros((2, n_rows), np.int64))


@kernel
def offer_pairs(
    targets: Indices, indptr: Offsets, keys: Offsets, extras: Floats32, row_at: Indices, lists: Shortlists
) -> None:
    """Offer each pair to the lists of both of its rows. A key names its row by a place in `row_at`."""
    kept, kept_extras, lengths, floors = lists
    room = kept.shape[1]
    for place, target in enumerate(targets):
        for entry in range(np.uint64(indptr[place]), np.uint64(indptr[place + 1])):
            other = row_at[row_of(keys[entry])]
            if with_row(keys[entry], 0) < min(floors[np.uint32(target)], floors[np.uint32(other)]):
                continue
            for owner, neighbor in ((target, other), (other, target)):
                key = with_row(keys[entry], neighbor)
                if key < floors[owner]:
                    continue
                kept[owner, lengths[owner]], kept_extras[owner, lengths[owner]] = key, extras[entry]
                lengths[owner] += 1
                if lengths[owner] == room:
                    cut, length = threshold(kept[owner], room // 2), 0
                    for slot in range(room):
                        key, kept[owner, slot] = kept[owner, slot], 0
                        if key >= cut:
                            kept[owner, length], kept_extras[owner, length] = key, kept_extras[owner, slot]
                            length += 1
                    floors[owner], lengths[owner] = cut, length
