"""Tables of similar items and similar users."""

from typing import Any

import numpy as np
import pyarrow as pa

from recommender.dataset.ids import UNKNOWN, Ids
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Array, Floats32, Indices, Span
from recommender.kernels.overlap import count_shared
from recommender.kernels.threads import over_rows
from recommender.lists.leaders import Leaders
from recommender.lists.likeness import Likeness
from recommender.lists.recommender import Recommender, check_length
from recommender.models.base import Model, Neighbors
from recommender.models.saving import with_parts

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
    return None if found is None else _table(ids, side, found)


def similar_items(recommender: Recommender, n: int) -> pa.Table:
    """The `n` neighbours of each item, as a run publishes them."""
    if recommender.comparer and (table := neighbor_table(recommender.comparer, "items", n)) is not None:
        return table
    check_length(n)
    pairs = recommender.ranker.train_events.pairs
    neighbors, similarity = _likeness(recommender).nearest(n)
    return _table(
        pairs.items, "items", Neighbors(neighbors, similarity, _in_common(pairs.by_item, pairs.n_users, neighbors))
    )


def neighbors_of(recommender: Recommender, item_id: str, n: int, among: pa.ChunkedArray | None) -> pa.Table:
    """The same for one item, of any length and among any items."""
    pairs = recommender.events.pairs
    [item] = pairs.items.indices([item_id])
    allowed = None if among is None else np.isin(np.arange(pairs.n_items), pairs.items.indices(among))
    if recommender.comparer and (own := recommender.comparer.similarities(item)) is not None:
        scores = np.where(own > 0, own, np.nan).astype(np.float32)[None]
        leaders = Leaders(1, n, np.zeros(pairs.n_items, np.int64), allowed)
        neighbors, similarity = leaders.among_all(lambda _, columns: scores[:, columns], np.zeros(1, np.int32))
    else:
        neighbors, similarity = _likeness(recommender).nearest(n, item, allowed)
    took_it = np.zeros(pairs.n_users, np.bool_)
    took_it[pairs.user_index[pairs.item_index == item]] = True
    shared = np.bincount(pairs.item_index[took_it[pairs.user_index]], minlength=pairs.n_items).astype(np.int32)
    return _table(pairs.items, "items", Neighbors(neighbors, similarity, shared[neighbors]), first=item)


def _likeness(recommender: Recommender) -> Likeness:
    models = with_parts(*filter(None, [recommender.predictor]), recommender.ranker).values()
    # A predictor sees only the rated events, which may be too few to say what is alike.
    learned = (model.vectors("items") for model in models if 2 * len(model.train) > len(model.train_events.pairs))
    tastes = next((vectors.factors for vectors in learned if vectors and vectors.factors.size), None)
    return Likeness(recommender.ranker.train_events, tastes)


def _table(ids: Ids, side: str, found: Neighbors, first: int = 0) -> pa.Table:
    owners, places = np.nonzero(found.indices != UNKNOWN)
    return pa.table(
        {
            f"{side[:-1]}_id": ids.take(owners + first),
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
    return Neighbors(neighbors, np.minimum(similarity, 1), _in_common(rows, n_columns, neighbors))


def _in_common(rows: Sparse, n_columns: int, neighbors: Indices) -> Indices:
    shared = np.zeros(neighbors.shape, np.int32)
    over_rows(lambda a, b: count_shared(rows.indptr, rows.indices, n_columns, a, b, neighbors, shared), rows.indptr)
    return shared
