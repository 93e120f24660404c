"""Counts which items come soon after, and soon before, each item."""

import numpy as np

from recommender.kernels.arrays import CACHE_LINE, Floats, Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.holdout import threshold
from recommender.kernels.simd import LANES, load, prefetch, splat, store

AFTER, BEFORE, STRAIGHT_AFTER = 0, 1, 2
_INDEX = 0x7FFFFFFF
_AHEAD = 4


def amounts_by_gap(decays: Floats) -> Floats32:
    """Row reach + g has what a link g steps ahead adds to each count. One within a step counts both ways."""
    reach = len(decays) - 1
    amounts = np.zeros((2 * reach + 1, LANES), np.float32)
    amounts[reach:, AFTER], amounts[: reach + 1, BEFORE], amounts[reach + 1, STRAIGHT_AFTER] = decays, decays[::-1], 1
    return amounts


@kernel
def count_successions(
    histories: tuple[Indices, Indices, Indices, Floats32],
    places: tuple[Offsets, Indices],
    amounts: Floats32,
    rarity: Floats32,
    start: int,
    stop: int,
    out: tuple[Offsets, Indices, Floats32, Offsets],
) -> None:
    """Fill the rows `start` to `stop` of `out`: (each row's room, neighbours, their three counts, each row's size).

    `histories` is (users, items, steps, weights) in order of time, and `places` says where in it each item is.
    Events are linked by `amounts_by_gap`, as many apart as that has steps. A row that has no room for all keeps the
    neighbours with the highest count × `rarity`.
    """
    users, items, steps, weights = histories
    room, neighbors, counts, sizes = out
    sums, seen = np.zeros((len(rarity), LANES), np.float32), np.zeros(len(rarity), np.bool_)
    touched, keys = np.empty(len(rarity) + 1, np.int32), np.empty(len(rarity), np.int64)
    reach = len(amounts) // 2
    for item in range(start, stop):
        n, seen[item] = np.uint64(0), True
        for slot in range(places[0][item], places[0][item + 1]):
            soon = places[1][min(slot + _AHEAD, len(items) - 1)]
            for line in range(soon - reach, soon + reach + CACHE_LINE, CACHE_LINE):
                prefetch(users, line)
                prefetch(items, line)
                prefetch(steps, line)
                prefetch(weights, line)
            place = places[1][slot]
            first, last, own = max(place - reach, 0), min(place + reach + 1, len(items)), weights[place]
            if own == 0:
                continue
            while users[first] != users[place]:
                first += 1
            while users[last - 1] != users[place]:
                last -= 1
            origin = reach - steps[place]
            for other in range(np.uint64(first), np.uint64(last)):
                neighbor, weight = np.uint32(items[other]), own * weights[other]
                touched[n] = neighbor
                n += np.uint64(not seen[neighbor])
                seen[neighbor], at = True, np.int64(neighbor) * LANES
                store(sums, at, load(sums, at) + splat(weight) * load(amounts, (origin + steps[other]) * LANES))
        n_linked = 0
        for neighbor in touched[:n]:
            strength = (sums[neighbor, AFTER] + sums[neighbor, BEFORE]) * rarity[neighbor]
            keys[n_linked] = np.int64(np.float32(strength).view(np.int32)) << 32 | _INDEX - neighbor
            n_linked += strength > 0
        most = room[item + 1] - room[item]
        cut = threshold(keys[:n_linked], most) if n_linked > most else 0
        kept, size = neighbors[room[item] : room[item + 1]], 0
        for key in keys[:n_linked]:
            if key >= cut and size < most:
                kept[size] = _INDEX - (key & _INDEX)
                size += 1
        kept[:size].sort()
        sizes[item] = size
        for slot in range(size):
            for which in range(3):
                counts[room[item] + slot, which] = sums[kept[slot], which]
        touched[n] = item
        for neighbor in touched[: n + np.uint64(1)]:
            store(sums, np.int64(neighbor) * LANES, splat(0))
            seen[neighbor] = False
