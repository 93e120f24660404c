"""Lists under caps on attributes, with one edition of each thing, and with places for new items."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN, Ids
from recommender.errors import RecommenderError, unknown_name
from recommender.kernels.arrays import Indices, Mask, Offsets
from recommender.kernels.picking import pick
from recommender.lists.leaders import Lists
from recommender.lists.new_items import new_items, newest_for
from recommender.lists.rules import Variety
from recommender.lists.top import Request, top_lists
from recommender.models.base import Model

DEEPEST = 5_000  # how far down a ranking to look, beyond the list's own length
_FIRST_DEPTH, _DEEPER = 30, 5
_CELLS_AT_ONCE = 1_000_000
_FIRST_PAGE = 10


class Groups(NamedTuple):
    """Item i is in the groups `groups[indptr[i]:indptr[i + 1]]`: one for each of its values that a rule names."""

    indptr: Offsets
    groups: Indices
    caps: Indices
    is_editions: Mask

    @classmethod
    def of(cls, events: Events, variety: Variety) -> "Groups":
        ruled = [
            *((name, cap, False) for name, cap in variety.max_per.items()),
            *((name, 1, True) for name in variety.same_item),
        ]
        members = [_members(events, name) for name, _, _ in ruled]
        matrix = sparse.hstack([sparse.csr_array((events.n_items, 0)), *members], format="csr")
        sizes = [one.shape[1] for one in members]
        caps, is_editions = (np.repeat(np.array([rule[part] for rule in ruled], int), sizes) for part in (1, 2))
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), caps.astype(np.int32), is_editions > 0
        )


def varied_lists(model: Model[Any], request: Request, n: int, variety: Variety, top: int) -> Lists:
    """`top_lists`, looking further down each ranking for as long as the rules leave a list short.

    `top` is the length of the published lists, which settles where the new items go.
    """
    events = model.train_events
    groups, allowed = (
        Groups.of(events, variety),
        np.ones(events.n_items, np.bool_) if request.allowed is None else request.allowed,
    )
    is_new = new_items(events) & allowed if variety.new_slots else np.zeros(events.n_items, np.bool_)
    last_slot = min(top, max(_FIRST_PAGE, variety.new_slots))
    slots, owned = (max(last_slot - variety.new_slots, 0), last_slot, is_new), model.history_events.pairs.by_user

    def picked(ranked: Lists, newest: Indices, users: Indices) -> Lists:
        shape = len(users), min(n, events.n_items)
        out = Lists(np.full(shape, UNKNOWN, np.int32), np.zeros(shape, np.float32))
        pick(ranked, newest, slots, groups, (owned.indptr, owned.indices, users), out)
        return out

    # Where the caps leave no full list even of the whole catalogue, looking for one would be slow and in vain.
    everything = np.flatnonzero(allowed).astype(np.int32)[None]
    nobody = np.array([UNKNOWN], np.int32)
    whole = picked(Lists(everything, np.zeros(everything.shape, np.float32)), everything[:, :0].copy(), nobody)
    is_exact = np.diff(groups.indptr).max() <= 1  # with several groups to an item, the order matters
    longest = np.count_nonzero(whole.items != UNKNOWN) if is_exact else n

    newest = newest_for(model, request, is_new, _DEEPER * variety.new_slots)
    lists = Lists(whole.items.repeat(len(request.users), axis=0), whole.scores.repeat(len(request.users), axis=0))
    short, depth = np.arange(len(request.users), dtype=np.int32), n + _FIRST_DEPTH
    while len(short):
        still_short = []
        for places in np.array_split(short, -(-len(short) * depth // _CELLS_AT_ONCE)):
            if len(places):
                ranked = top_lists(model, request.some(places), depth)
                lists.items[places], lists.scores[places] = found = picked(
                    ranked, newest[places], request.users[places]
                )
                has_more = (ranked.items[:, -1] != UNKNOWN) & (depth < min(events.n_items, n + DEEPEST))
                still_short.append(places[has_more & ((found.items != UNKNOWN).sum(axis=1) < longest)])
        short, depth = np.concatenate(still_short), min(depth * _DEEPER, n + DEEPEST)
    return lists


def _members(events: Events, name: str) -> sparse.csr_array:
    """Items by values, compared without case, spaces or punctuation. An item with no value is in no group."""
    table = events.item_attributes
    if table is None:
        raise RecommenderError(f"A rule on {name!r} needs the items' attributes. Give them with --items.")
    names = {column.casefold(): column for column in table.column_names[1:]}
    if name.casefold() not in names:
        raise unknown_name("attribute", name, names)
    column, items = table[names[name.casefold()]].combine_chunks(), events.items.indices(table.column(0))
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column, items = column.flatten(), items[pc.list_parent_indices(column).to_numpy()]
    values = column.cast(pa.string())
    if not pa.types.is_floating(column.type):
        values = pc.replace_substring_regex(pc.utf8_lower(values), r"[\s\pZ\pP]+", "")
    kept = pc.fill_null(pc.not_equal(values, ""), False).to_numpy(zero_copy_only=False) & (items != UNKNOWN)
    distinct, groups = Ids.encode(pa.chunked_array([values.filter(kept)]))
    return sparse.csr_array((np.ones(len(groups)), (items[kept], groups)), shape=(events.n_items, len(distinct)))
