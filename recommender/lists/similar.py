"""Tables of similar items and similar users."""

from typing import Any

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import UNKNOWN
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Array, Floats32, Indices, Span
from recommender.kernels.overlap import count_shared
from recommender.kernels.threads import over_rows
from recommender.lists.leaders import Leaders
from recommender.lists.recommender import check_length
from recommender.models.base import Model, Neighbors

MOST_CANDIDATES = 20_000  # by factors, neighbours are sought among the most rated, so that the cost stays linear


def neighbor_table(model: Model[Any], side: str, n: int) -> pa.Table | None:
    """The `n` neighbours of each of the "items" or "users": by the model's own similarity, else by its factors."""
    check_length(n)
    train = model.train
    ids, found = train.items if side == "items" else train.users, model.neighbors(side, n)
    if found is None and (vectors := model.vectors(side)) and vectors.factors.size:
        rows, n_columns = (train.by_item, train.n_users) if side == "items" else (model.history.by_user, train.n_items)
        ids, _, factors = vectors
        found = _by_cosine(factors, rows, n_columns, n)
    if found is None:
        return None
    owners, places = np.nonzero(found.indices != UNKNOWN)
    return pa.table(
        {
            f"{side[:-1]}_id": ids.take(owners),
            "rank": (places + 1).astype(np.int32),
            "neighbor_id": ids.take(found.indices[owners, places]),
            "similarity": found.similarity[owners, places].astype(np.float64),
            "n_common": found.n_common[owners, places],
        }
    )


def _by_cosine(factors: Floats32, rows: Sparse, n_columns: int, n: int) -> Neighbors:
    lengths = np.linalg.norm(factors, axis=1, keepdims=True)
    directions: Array = factors / np.where(lengths > 0, lengths, 1)
    candidates = np.sort(np.argsort(-rows.counts, kind="stable")[:MOST_CANDIDATES]).astype(np.int32)
    candidate_columns = np.ascontiguousarray(directions[candidates].T)
    place_of = np.full(len(factors), UNKNOWN)
    place_of[candidates] = np.arange(len(candidates))

    def cosines(block: Indices, columns: Span) -> Floats32:
        scores: Floats32 = directions[block] @ candidate_columns[:, columns]
        themselves = np.flatnonzero(place_of[block] != UNKNOWN)
        scores[themselves, place_of[block[themselves]]] = np.nan
        return scores

    leaders = Leaders(len(factors), n, rows.counts[candidates])
    places, similarity = leaders.among_all(cosines, np.arange(len(factors), dtype=np.int32))
    neighbors = np.where((places != UNKNOWN) & (similarity > 0), candidates[places], np.int32(UNKNOWN))
    shared = np.zeros(neighbors.shape, np.int32)
    over_rows(lambda a, b: count_shared(rows.indptr, rows.indices, n_columns, a, b, neighbors, shared), rows.indptr)
    return Neighbors(neighbors, np.minimum(similarity, 1), shared)
