"""Stochastic gradient descent on a grid of blocks (Gemulla et al. 2011).

Blocks that share no user and no item cannot disturb each other, so the threads that take them change no result.
"""

from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, load, splat, store, total

_LARGEST_ERROR = np.float32(4)  # in standard deviations: one wild rating must not throw the factors off for good


class Side(NamedTuple):
    """The users or the items. The factors are padded with zeros to a multiple of LANES."""

    bias: Floats32
    factors: Floats32
    stiffness: Floats32  # each one's share of the penalty on factors


@kernel
def find_cuts(indptr: Offsets, items: Indices, item_cuts: Offsets, out: Offsets) -> None:
    """`out[k, user]` is the first of the user's slots whose item is `item_cuts[k]` or later."""
    for user in range(len(indptr) - 1):
        slot = indptr[user]
        for band in range(len(item_cuts)):
            while slot < indptr[user + 1] and items[slot] < item_cuts[band]:
                slot += 1
            out[band, user] = slot


@kernel
def shrink(side: Side, start: int, stop: int, on_bias: float, on_factors: float) -> None:
    """The penalty's step, taken implicitly so that no size of it overshoots."""
    bias, factors, stiffness = side
    width = factors.shape[1]
    for row in range(start, stop):
        bias[row] /= 1 + on_bias
        kept = splat(1 / (1 + on_factors * stiffness[row]))
        for k in range(row * width, (row + 1) * width, LANES):
            store(factors, k, kept * load(factors, k))


@kernel
def descend(
    first_user: int,
    starts: Offsets,
    stops: Offsets,
    items: Indices,
    targets: Floats32,
    of_users: Side,
    of_items: Side,
    rate: np.float32,
    unrolled: tuple[int, ...],
) -> float:
    """Step down one block's squared error, and return that error. User `first_user + k` has slots from `starts[k]`.

    A step takes four ratings of one user, which keeps the processor busy where one would leave it waiting.
    `unrolled` has an entry for each LANES factors: a tuple's length is known to the compiler, where an array's is not.
    """
    user_bias, p, _ = of_users
    item_bias, q, _ = of_items
    width, squares = len(unrolled) * LANES, 0.0
    for place in range(len(starts)):
        user, last = np.uint64(first_user + place), stops[place] - 1
        at, own_bias = np.int64(user) * width, user_bias[user]
        for slot in range(starts[place], last + 1, 4):
            # Past the end, the last rating stands in with no error. Its true update is stored after theirs.
            sa, sb = np.uint64(slot), np.uint64(min(slot + 1, last))
            sc, sd = np.uint64(min(slot + 2, last)), np.uint64(min(slot + 3, last))
            ia, ib, ic, id_ = np.uint32(items[sa]), np.uint32(items[sb]), np.uint32(items[sc]), np.uint32(items[sd])
            a, b, c, d = np.int64(ia) * width, np.int64(ib) * width, np.int64(ic) * width, np.int64(id_) * width
            fit_a = fit_b = fit_c = fit_d = splat(0)
            for k in range(0, width, LANES):
                own = load(p, at + k)
                fit_a, fit_b = fit_a + own * load(q, a + k), fit_b + own * load(q, b + k)
                fit_c, fit_d = fit_c + own * load(q, c + k), fit_d + own * load(q, d + k)
            ea = _clipped(targets[sa] - item_bias[ia] - own_bias - total(fit_a), True)
            eb = _clipped(targets[sb] - item_bias[ib] - own_bias - total(fit_b), slot + 1 <= last)
            ec = _clipped(targets[sc] - item_bias[ic] - own_bias - total(fit_c), slot + 2 <= last)
            ed = _clipped(targets[sd] - item_bias[id_] - own_bias - total(fit_d), slot + 3 <= last)
            squares += float(ea * ea + eb * eb + ec * ec + ed * ed)
            own_bias += rate * (ea + eb + ec + ed)
            item_bias[ia] += rate * ea
            item_bias[ib] += rate * eb
            item_bias[ic] += rate * ec
            item_bias[id_] += rate * ed
            step_a, step_b, step_c, step_d = splat(rate * ea), splat(rate * eb), splat(rate * ec), splat(rate * ed)
            for k in range(0, width, LANES):
                own, qa, qb, qc, qd = load(p, at + k), load(q, a + k), load(q, b + k), load(q, c + k), load(q, d + k)
                store(p, at + k, own + step_a * qa + step_b * qb + step_c * qc + step_d * qd)
                store(q, d + k, qd + step_d * own)
                store(q, c + k, qc + step_c * own)
                store(q, b + k, qb + step_b * own)
                store(q, a + k, qa + step_a * own)
        user_bias[user] = own_bias
    return squares


@inlined
def _clipped(error: np.float32, real: bool) -> np.float32:
    return min(max(error, -_LARGEST_ERROR), _LARGEST_ERROR) * np.float32(real)
