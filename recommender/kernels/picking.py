"""Takes items from ranked lists, in order, as far as caps on their groups allow."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel


@kernel
def pick(
    ranked: tuple[Indices, Floats32],
    newest: Indices,
    slots: tuple[int, int, Mask],
    groups: tuple[Offsets, Indices, Indices, Mask],
    owned: tuple[Offsets, Indices, Indices],
    out: tuple[Indices, Floats32],
) -> None:
    """Fill each row of `out`, which starts as −1, from that row of `ranked`.

    `slots` is (first, stop, whether each item is new): those places go to `newest` until the list has as many new
    items. `groups` is (indptr, each item's groups, each group's cap, whether a group is editions of one thing).
    `owned` is (indptr, items, each row's user or −1): no other edition of these may be taken.
    """
    (items, scores), (first_slot, last_slot, is_new) = ranked, slots
    indptr, group_of, caps, is_editions = groups
    used, used_by = np.zeros(len(caps), np.int32), np.full(len(caps), -1, np.int32)
    has_edition, has_item = np.full(len(caps), -1, np.int32), np.full(len(is_new), -1, np.int32)
    listed_for = np.full(len(is_new), -1, np.int32)
    for row in range(len(items)):
        if owned[2][row] >= 0:
            for item in owned[1][owned[0][owned[2][row]] : owned[0][owned[2][row] + 1]]:
                has_item[item] = row
                for group in group_of[indptr[item] : indptr[item + 1]]:
                    has_edition[group] = row if is_editions[group] else -1
        place = next_ranked = next_new = n_new = 0
        while place < out[0].shape[1]:
            is_slot = first_slot <= place < last_slot and n_new <= place - first_slot
            if is_slot and next_new < newest.shape[1] and newest[row, next_new] >= 0:
                item, score = newest[row, next_new], out[1][row, place - 1] if place else scores[row, 0]
                next_new += 1
            elif next_ranked < items.shape[1] and items[row, next_ranked] >= 0:
                item, score = items[row, next_ranked], scores[row, next_ranked]
                next_ranked += 1
            else:
                break
            own, fits = group_of[indptr[item] : indptr[item + 1]], listed_for[item] != row
            for group in own:
                fits &= used_by[group] != row or used[group] < caps[group]
                fits &= has_edition[group] != row or has_item[item] == row
            if fits:
                for group in own:
                    used[group], used_by[group] = used[group] + 1 if used_by[group] == row else 1, row
                out[0][row, place], out[1][row, place], listed_for[item] = item, score, row
                n_new += is_new[item]
                place += 1
