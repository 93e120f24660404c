"""Counts which items come soon after, and soon before, each item."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel

AFTER, BEFORE, STRAIGHT_AFTER = 0, 1, 2


@kernel
def count_successions(
    histories: tuple[Indices, Indices, Indices, Floats32],
    places: tuple[Offsets, Indices],
    decays: Floats32,
    rarity: Floats32,
    start: int,
    stop: int,
    out: tuple[Offsets, Indices, Floats32, Offsets],
) -> None:
    """Fill the rows `start` to `stop` of `out`: (each row's room, neighbours, their three counts, each row's size).

    `histories` is (users, items, steps, weights) in order of time, and `places` says where in it each item is.
    Events up to len(decays) − 1 apart are linked, by the decay for their distance in steps; those of one step count
    both ways. A row that has no room for all keeps the neighbours with the highest count × `rarity`.
    """
    users, items, steps, weights = histories
    room, neighbors, counts, sizes = out
    sums, touched = np.zeros((len(rarity), 3), np.float32), np.empty(len(rarity), np.int32)
    reach = len(decays) - 1
    for item in range(start, stop):
        n = 0
        for place in places[1][places[0][item] : places[0][item + 1]]:
            for other in range(max(place - reach, 0), min(place + reach + 1, len(items))):
                neighbor, weight = np.uint32(items[other]), weights[place] * weights[other]
                if users[other] != users[place] or neighbor == item or weight < 1e-6:
                    continue
                if sums[neighbor, AFTER] + sums[neighbor, BEFORE] == 0:
                    touched[n] = neighbor
                    n += 1
                gap = steps[other] - steps[place]
                if gap >= 0:
                    sums[neighbor, AFTER] += weight * decays[gap]
                if gap <= 0:
                    sums[neighbor, BEFORE] += weight * decays[-gap]
                if gap == 1:
                    sums[neighbor, STRAIGHT_AFTER] += weight
        kept = touched[:n]
        if n > room[item + 1] - room[item]:
            weakness = np.empty(n, np.float32)
            for slot, neighbor in enumerate(kept):
                weakness[slot] = -(sums[neighbor, AFTER] + sums[neighbor, BEFORE]) * rarity[neighbor]
            kept = kept[np.argsort(weakness, kind="mergesort")[: room[item + 1] - room[item]]]
        sizes[item] = len(kept)
        for slot, neighbor in enumerate(np.sort(kept)):
            neighbors[room[item] + slot] = neighbor
            for which in range(3):
                counts[room[item] + slot, which] = sums[neighbor, which]
        for neighbor in touched[:n]:
            for which in range(3):
                sums[neighbor, which] = 0
