"""The one way to a list: candidates, then scores, then rules, then the top N."""

from typing import Any, NamedTuple

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Indices, Mask, Rows
from recommender.lists.leaders import Barred, Leaders, Lists
from recommender.lists.pruning import PromisingFirst
from recommender.models.base import SHORTLIST, Candidates, Model


class Request(NamedTuple):
    """Lists to make, by index: all for known users, or all for unknown ones."""

    users: Indices
    allowed: Mask | None = None
    excluded: Barred | None = None

    def some(self, places: Indices | Mask) -> "Request":
        excluded = self.excluded and Barred(self.excluded.matrix, self.excluded.rows[places])
        return Request(self.users[places], self.allowed, excluded)


def top_lists(model: Model[Any], request: Request, n: int) -> Lists:
    """Each user's best `n` items, of those that the request allows and, without repeats, that are new to them."""
    users, leaders = request.users, leaders_for(model, request, n)
    if nominators := model.nominators():
        candidates = nominated(model, request)

        def scored(lists: Indices) -> Rows:
            some = candidates.some(lists[0], lists[-1] + 1)
            return Rows(some.indptr, some.items, model.score_candidates(some))

        lists, (first, depth) = leaders.among_rows(scored, fill=False), nominators[0]
        return lists if n <= depth else _topped_up(lists, top_lists(first, request, n).items)
    if (terms := model.terms()) is not None:
        return leaders.among_promising(PromisingFirst(terms, users, leaders.candidates), users)
    if model.shortlist(users[:0]) is not None:
        return leaders.among_rows(lambda lists: _shortlist(model, users[lists]), fill=True)
    allowed = leaders.candidates
    if not model.shortlisted or len(allowed) <= SHORTLIST:
        return leaders.among_all(model.score, users, model.scores_by_item, np.sort(allowed))
    lists = leaders.among_all(model.score, users, model.scores_by_item, np.sort(allowed[:SHORTLIST]))
    if (short := lists.items[:, -1] == UNKNOWN).any():  # they have nearly all of the shortlist
        again = leaders_for(model, request.some(short), n)
        lists.items[short], lists.scores[short] = again.among_all(model.score, users[short], model.scores_by_item)
    return lists


def nominated(model: Model[Any], request: Request) -> Candidates:
    """The best items of the model's nominators. They obey the request, so that a filter leaves enough of them."""
    offers = [top_lists(nominator, request, depth).items for nominator, depth in model.nominators()]
    items = np.sort(np.hstack(offers), axis=1)
    is_new = np.diff(items, axis=1, prepend=UNKNOWN) > 0
    return Candidates(request.users, np.append(0, is_new.sum(axis=1).cumsum()), items[is_new])


def _topped_up(lists: Lists, more: Indices) -> Lists:
    """Where the candidates ran out, `more` follows them. It never competes, so a list's start ignores its length."""
    rows = np.arange(len(more))[:, None]
    is_new = (more != UNKNOWN) & ~np.isin(rows << 32 | more, rows << 32 | lists.items)
    lengths = (lists.items != UNKNOWN).sum(axis=1, keepdims=True)
    places = lengths + is_new.cumsum(axis=1) - 1
    row, column = np.nonzero(is_new & (places < lists.items.shape[1]))
    place, last = places[row, column], lengths[row, 0] - 1
    lists.items[row, place], lists.scores[row, place] = (
        more[row, column],
        lists.scores[row, last] - np.log1p(place - last),
    )
    return lists


def _shortlist(model: Model[Any], users: Indices) -> Rows:
    rows = model.shortlist(users)
    assert rows is not None
    return rows


def leaders_for(model: Model[Any], request: Request, n: int) -> Leaders:
    barred = [request.excluded] if request.excluded else []
    if request.users[0] != UNKNOWN and not model.train_events.repeats:
        barred.append(Barred(model.history_events.pairs.by_user, request.users))
    return Leaders(len(request.users), n, model.train_events.pairs.item_counts, request.allowed, barred)
