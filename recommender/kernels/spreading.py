"""Carries users' profiles along the links between items.

A profile is (indptr, items, weights), with eight lanes of weights for each item. Candidates are (indptr, items).
"""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import kernel
from recommender.kernels.simd import LANES, load, splat, store

Profile = tuple[Offsets, Indices, Floats32]


@kernel
def spread_everywhere(sources: Rows, links: Rows, n_targets: int, room: int) -> tuple[Offsets, Indices, Floats32]:
    """The product of two sparse matrices, with each row's columns in no order. `room` is at least its size."""
    indptr = np.zeros(len(sources.indptr), np.int64)
    targets, values = np.empty(room + 1, np.int32), np.empty(room, np.float32)
    sums, reached = np.zeros(n_targets, np.float32), np.zeros(n_targets, np.bool_)
    n = 0
    for row in range(len(indptr) - 1):
        for slot in range(sources.indptr[row], sources.indptr[row + 1]):
            source, weight = sources.indices[slot], sources.values[slot]
            for link in range(np.uint64(links.indptr[source]), np.uint64(links.indptr[source + 1])):
                target = np.uint32(links.indices[link])
                targets[np.uint64(n)] = target
                n += not reached[target]
                reached[target] = True
                sums[target] += weight * links.values[link]
        indptr[row + 1] = n
        for slot in range(indptr[row], n):
            target = np.uint32(targets[slot])
            values[slot], sums[target], reached[target] = sums[target], 0, False
    return indptr, targets[:n], values[:n]


@kernel
def spread_to_candidates(
    profile: Profile, links: tuple[Offsets, Indices, Floats32], candidates: tuple[Offsets, Indices], out: Floats32
) -> None:
    """Add to out[candidate, k, lane] each profile item's weight times value k of its link to the candidate."""
    (indptr, items, weights), (link_indptr, targets, values) = profile, links
    place_of = np.full(len(link_indptr) - 1, -1, np.int32)
    n_values = values.shape[1]
    for row in range(len(indptr) - 1):
        first, last = candidates[0][row], candidates[0][row + 1]
        for place in range(first, last):
            place_of[candidates[1][place]] = place
        for slot in range(indptr[row], indptr[row + 1]):
            lanes = load(weights, slot * LANES)
            for link in range(np.uint64(link_indptr[items[slot]]), np.uint64(link_indptr[items[slot] + 1])):
                place = place_of[np.uint32(targets[link])]
                if place >= 0:
                    for k in range(n_values):
                        at = (place * n_values + k) * LANES
                        store(out, at, load(out, at) + lanes * splat(values[link, k]))
        for place in range(first, last):
            place_of[candidates[1][place]] = -1


@kernel
def gather_for_candidates(
    profile: Profile, matrix: Floats32, candidates: tuple[Offsets, Indices], out: Floats32
) -> None:
    """The same for links in a dense matrix, with one value each. An index below 0 has no links."""
    indptr, items, weights = profile
    for row in range(len(indptr) - 1):
        for slot in range(indptr[row], indptr[row + 1]):
            if items[slot] >= 0:
                lanes, links = load(weights, slot * LANES), matrix[items[slot]]
                for place in range(candidates[0][row], candidates[0][row + 1]):
                    column = candidates[1][place]
                    if column >= 0:
                        store(out, place * LANES, load(out, place * LANES) + lanes * splat(links[np.uint32(column)]))


@kernel
def sum_for_candidates(
    indptr: Offsets,
    items: Indices,
    users: Indices,
    matrix: Floats32,
    candidates: tuple[Offsets, Indices],
    out: Floats32,
) -> None:
    """The same with one lane, in which every item of the user's row has the weight 1."""
    for row, user in enumerate(users):
        for item in items[indptr[user] : indptr[user + 1]]:
            links = matrix[item]
            for place in range(np.uint64(candidates[0][row]), np.uint64(candidates[0][row + 1])):
                out[place] += links[np.uint32(candidates[1][place])]


@kernel
def match_through_features(
    profile: Profile, features: Rows, n_features: int, candidates: tuple[Offsets, Indices], out: Floats32
) -> None:
    """The same where a link is the inner product of two items' features."""
    indptr, items, weights = profile
    tastes = np.zeros((n_features, LANES), np.float32)
    for row in range(len(indptr) - 1):
        for slot in range(indptr[row], indptr[row + 1]):
            lanes = load(weights, slot * LANES)
            for cell in range(features.indptr[items[slot]], features.indptr[items[slot] + 1]):
                at = features.indices[cell] * LANES
                store(tastes, at, load(tastes, at) + lanes * splat(features.values[cell]))
        for place in range(candidates[0][row], candidates[0][row + 1]):
            item, match = candidates[1][place], splat(np.float32(0))
            for cell in range(features.indptr[item], features.indptr[item + 1]):
                match = match + load(tastes, features.indices[cell] * LANES) * splat(features.values[cell])
            store(out, place * LANES, match)
        for slot in range(indptr[row], indptr[row + 1]):
            for cell in range(features.indptr[items[slot]], features.indptr[items[slot] + 1]):
                store(tastes, features.indices[cell] * LANES, splat(np.float32(0)))
