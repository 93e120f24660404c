"""Long-tailed ratings from 1 to 5 with planted tastes.

Each item has one or two genres and each user two favourites. Who rates what follows an item's popularity, raised for
the user's favourite genres. A rating is, rounded and clipped,

    average + user bias + item bias + the user's taste · the item's traits + noise

where the traits are the genres and a few hidden ones, and some users are noisier than others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recommender.generation.generated import BATCH_RATINGS, Generated, encoded
from recommender.generation.names import GENRES, titles
from recommender.generation.sizes import check_request

_AVERAGE = 3.0
_HIDDEN_TRAITS = 4
_FAVOURITE_LIFT = 1.0
_FAVOURITE_PULL = 8.0
_TYPICAL_NOISE = 0.6
_FIRST_SECOND = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp())
_LAST_SECOND = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())

Indices = NDArray[np.int64]
Reals = NDArray[np.floating]


@dataclass(frozen=True)
class _Items:
    genres: Indices  # two columns; the same genre twice for an item that has only one
    traits: Reals
    bias: Reals
    popularity: Reals


def planted(users: int, items: int, ratings: int, seed: int = 0) -> Generated:
    """Exactly `ratings` distinct pairs, in which every user and item appears if there are ratings enough."""
    check_request(users, items, ratings, seed)
    users = min(users, ratings)
    rng = np.random.default_rng([seed, 0])
    catalogue = _draw_items(items, rng)
    user_ids, item_ids = (pa.array(np.arange(1, count + 1)).cast(pa.string()) for count in (users, items))
    attributes = pa.table(
        {"item_id": item_ids, "title": titles(catalogue.genres[:, 0], rng), "genres": _genre_lists(catalogue.genres)}
    )

    def batches() -> Iterator[pa.RecordBatch]:
        rng = np.random.default_rng([seed, 1])
        counts = _activity(users, items, ratings, rng)
        rated = np.zeros(items, dtype=bool)
        drawn = 0
        for favourites, members in _fan_groups(users, rng):
            appeal = catalogue.popularity * (1 + _FAVOURITE_PULL * catalogue.traits[:, favourites].sum(axis=1))
            by_appeal = np.argsort(-appeal)
            cumulative = np.cumsum(appeal[by_appeal])
            for batch in _batches_of(members, counts):
                item = by_appeal[_distinct_draws(counts[batch], cumulative, rng)]
                drawn += len(item)
                _reach_unrated(item, rated, drawn * min(items, ratings) // ratings, rng)
                rater = np.repeat(np.arange(len(batch)), counts[batch])
                yield pa.record_batch(
                    {
                        "user_id": encoded(batch[rater], user_ids),
                        "item_id": encoded(item, item_ids),
                        "rating": _rate(rater, item, favourites, catalogue, rng),
                        "rated_at": _times(rater, rng),
                    }
                )

    return Generated(batches, ratings, user_ids, attributes)


def _draw_items(count: int, rng: np.random.Generator) -> _Items:
    genres = rng.integers(len(GENRES), size=(count, 2))
    single = rng.random(count) < 0.6
    genres[single, 1] = genres[single, 0]
    traits = np.zeros((count, len(GENRES) + _HIDDEN_TRAITS), dtype=np.float32)
    traits[np.arange(count), genres[:, 0]] += 0.75
    traits[np.arange(count), genres[:, 1]] += 0.35
    traits[:, len(GENRES) :] = rng.normal(0, 0.45, (count, _HIDDEN_TRAITS))
    fame = rng.standard_normal(count)
    return _Items(genres, traits, bias=0.12 * fame + rng.normal(0, 0.33, count), popularity=np.exp(1.4 * fame))


def _genre_lists(genres: Indices) -> pa.Array:
    names = np.array(GENRES)
    lists = [[first] if first == second else [first, second] for first in names for second in names]
    return pc.take(pa.array(lists, pa.list_(pa.string())), genres[:, 0] * len(GENRES) + genres[:, 1])


def _activity(users: int, items: int, ratings: int, rng: np.random.Generator) -> Indices:
    """Log-normal counts from 1 to `items` that sum to `ratings`."""
    # Keen users leave half of the catalogue unrated where the total allows, so there is something to recommend.
    most = min(items, max(items // 2, 2 * -(-ratings // users)))
    keenness = rng.lognormal(0, 1, users)
    counts = np.ones(users, dtype=np.int64)
    while left := ratings - int(counts.sum()):
        has_room = np.flatnonzero(counts < most)
        shares = keenness[has_room] / keenness[has_room].sum()
        counts[has_room] = np.minimum(counts[has_room] + rng.multinomial(left, shares), most)
    return counts


def _fan_groups(users: int, rng: np.random.Generator) -> Iterator[tuple[list[int], Indices]]:
    """Each pair of favourite genres, with the users who have it."""
    pairs = np.transpose(np.triu_indices(len(GENRES), 1))
    group = rng.integers(len(pairs), size=users)
    for index in np.unique(group):
        yield pairs[index].tolist(), np.flatnonzero(group == index)


def _batches_of(members: Indices, counts: Indices) -> list[Indices]:
    batch_number = np.cumsum(counts[members]) // BATCH_RATINGS
    return np.split(members, np.flatnonzero(np.diff(batch_number)) + 1)


def _distinct_draws(counts: Indices, cumulative: Reals, rng: np.random.Generator) -> Indices:
    """For each count, that many different positions, drawn by the weights that `cumulative` sums.

    A draw that lands on a taken position moves on to the next free one. With each user's draws sorted that is a
    running maximum, so the cost follows the number of ratings, however dense they are.
    """
    size = len(cumulative)
    rater = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(rater)) - (np.cumsum(counts) - counts)[rater]
    quantile = np.sort(rater + rng.random(len(rater))) - rater
    position = np.searchsorted(cumulative, quantile * cumulative[-1])
    apart = rater * 2 * (size + 1)  # keeps one user's running maximum out of the next user's
    free_before = np.maximum.accumulate(position - nth + apart) - apart
    return np.minimum(free_before, size - counts[rater]) + nth


def _reach_unrated(item: Indices, rated: NDArray[np.bool_], quota: int, rng: np.random.Generator) -> None:
    """Hand spare ratings of items that have others to unrated ones, until `quota` items are marked in `rated`."""
    fresh = np.flatnonzero(~rated[item])
    needed = fresh[np.unique(item[fresh], return_index=True)[1]]
    rated[item] = True
    shortfall = quota - int(rated.sum())
    if shortfall > 0:
        reached = rng.choice(np.flatnonzero(~rated), shortfall, replace=False)
        item[rng.choice(np.delete(np.arange(len(item)), needed), shortfall, replace=False)] = reached
        rated[reached] = True


def _rate(rater: Indices, item: Indices, favourites: list[int], catalogue: _Items, rng: np.random.Generator) -> Reals:
    raters = rater[-1] + 1
    taste = rng.normal(0, 0.4, (raters, catalogue.traits.shape[1])).astype(np.float32)
    taste[:, favourites] += _FAVOURITE_LIFT
    bias = rng.normal(0, 0.35, raters)
    noise = _TYPICAL_NOISE * rng.lognormal(0, 0.25, raters)
    match = np.einsum("rt,rt->r", taste.take(rater, axis=0), catalogue.traits.take(item, axis=0))
    opinion = _AVERAGE + bias[rater] + catalogue.bias[item] + match
    given: Reals = np.rint(opinion + noise[rater] * rng.standard_normal(len(rater)))
    return given.clip(1, 5)


def _times(rater: Indices, rng: np.random.Generator) -> pa.Array:
    """Whole seconds, each within a spell in which its user was active."""
    start, end = np.sort(rng.integers(_FIRST_SECOND, _LAST_SECOND, (2, rater[-1] + 1)), axis=0)
    seconds = start[rater] + (rng.random(len(rater)) * (end - start)[rater]).astype(np.int64)
    return pa.array(seconds * 1_000_000, pa.timestamp("us", "UTC"))
