"""Long-tailed ratings from 1 to 5 with planted tastes, trends and order.

Each item has one or two genres and each user two favourites. Who rates what follows an item's popularity, raised for
the user's favourite genres. A rating is, rounded and clipped,

    average + user bias + item bias + the user's taste · the item's traits + noise

where the traits are the genres and a few hidden ones, and some users are noisier than others. Items come in series,
most of one part, which share genres, popularity and a trend. A user starts a series at its first part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recommender.generation.generated import BATCH_RATINGS, Generated, encoded
from recommender.generation.names import GENRES, part_titles, titles
from recommender.generation.sizes import check_request
from recommender.generation.timing import Indices, Reals, Trends, as_times, draw_seconds, draw_trends

_AVERAGE = 3.0
_HIDDEN_TRAITS = 4
_FAVOURITE_LIFT = 1.0
_FAVOURITE_PULL = 8.0
_TYPICAL_NOISE = 0.6
_SERIES_SHARE = 0.25
_MOST_PARTS = 5
_GOES_ON = 0.85  # the chance of taking the next part


@dataclass(frozen=True)
class _Items:
    genres: Indices  # two columns; the same genre twice for an item that has only one
    traits: Reals
    bias: Reals
    series: Indices  # ascending: the parts of a series are consecutive items


@dataclass(frozen=True)
class _Series:
    first: Indices
    parts: Indices
    popularity: Reals
    trends: Trends


def planted(users: int, items: int, ratings: int, seed: int = 0) -> Generated:
    """Exactly `ratings` distinct pairs, in which every user and item appears if there are ratings enough."""
    check_request(users, items, ratings, seed)
    users = min(users, ratings)
    rng = np.random.default_rng([seed, 0])
    catalogue, series = _draw_catalogue(items, rng)
    user_ids, item_ids = (pa.array(np.arange(1, count + 1)).cast(pa.string()) for count in (users, items))
    names = part_titles(titles(catalogue.genres[series.first, 0], rng), series.parts.tolist())
    attributes = pa.table({"item_id": item_ids, "title": names, "genres": _genre_lists(catalogue.genres)})

    def batches() -> Iterator[pa.RecordBatch]:
        rng = np.random.default_rng([seed, 1])
        counts = _activity(users, items, ratings, rng)
        rated = np.zeros(items, dtype=bool)
        drawn = 0
        for favourites, members in _fan_groups(users, rng):
            pull = catalogue.traits[:, favourites].sum(axis=1)[series.first]
            appeal = series.popularity * (1 + _FAVOURITE_PULL * pull)
            by_appeal = np.argsort(-appeal)
            cumulative, parts = np.cumsum(appeal[by_appeal]), series.parts[by_appeal]
            shelf = np.repeat(series.first[by_appeal], parts) + _count_up(parts)
            for batch in _batches_of(members, counts):
                item = shelf[_distinct_draws(counts[batch], cumulative, parts, rng)]
                drawn += len(item)
                _reach_unrated(item, rated, drawn * min(items, ratings) // ratings, rng)
                rater = np.repeat(np.arange(len(batch)), counts[batch])
                yield pa.record_batch(
                    {
                        "user_id": encoded(batch[rater], user_ids),
                        "item_id": encoded(item, item_ids),
                        "rating": _rate(rater, item, favourites, catalogue, rng),
                        "rated_at": as_times(draw_seconds(rater, catalogue.series[item], series.trends, rng)),
                    }
                )

    return Generated(batches, ratings, user_ids, attributes)


def _draw_catalogue(count: int, rng: np.random.Generator) -> tuple[_Items, _Series]:
    parts = np.where(rng.random(count) < _SERIES_SHARE, rng.integers(2, _MOST_PARTS, count, endpoint=True), 1)
    series = np.repeat(np.arange(count), parts)[:count]
    parts = np.bincount(series)
    genres = rng.integers(len(GENRES), size=(len(parts), 2))
    single = rng.random(len(parts)) < 0.6
    genres[single, 1] = genres[single, 0]
    genres = genres[series]
    traits = np.zeros((count, len(GENRES) + _HIDDEN_TRAITS), dtype=np.float32)
    traits[np.arange(count), genres[:, 0]] += 0.75
    traits[np.arange(count), genres[:, 1]] += 0.35
    traits[:, len(GENRES) :] = rng.normal(0, 0.45, (count, _HIDDEN_TRAITS))
    fame, trends = rng.standard_normal(len(parts)), draw_trends(len(parts), rng)
    return (
        _Items(genres, traits, 0.12 * fame[series] + rng.normal(0, 0.33, count), series),
        _Series(np.cumsum(parts) - parts, parts, np.exp(1.4 * fame) * trends.exposure, trends),
    )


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


def _count_up(counts: Indices) -> Indices:
    """0 to count − 1 for each count, end to end."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _distinct_draws(counts: Indices, cumulative: Reals, parts: Indices, rng: np.random.Generator) -> Indices:
    """For each count, that many different positions on a shelf of series, drawn by the weights that `cumulative` sums.

    A series is drawn once for each part to be taken, and a draw that lands on a taken position moves on to the next
    free one. With each user's draws sorted that is a running maximum, so the cost follows the number of ratings,
    however dense they are.
    """
    size = int(parts.sum())
    rater, nth = np.repeat(np.arange(len(counts)), counts), _count_up(counts)
    series = np.searchsorted(cumulative, rng.random(len(rater)) * cumulative[-1])
    taken = np.minimum(parts[series], rng.geometric(1 - _GOES_ON, len(rater)))
    before = np.cumsum(taken) - taken
    room = counts[rater] - (before - before[nth == 0][rater])
    apart = rater * 2 * (size + 1)  # keeps one user's positions out of the next user's
    position = np.sort(np.repeat((np.cumsum(parts) - parts)[series] + apart, room.clip(0, taken)))
    free_before = np.maximum.accumulate(position - nth) - apart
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
