"""When things happen: series arrive and fade, and their parts are taken one after another."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

DAY = 86_400
FIRST_SECOND = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp())
PERIOD = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp()) - FIRST_SECOND
_TYPICAL_LIFE = 240 * DAY
_CLASSIC_SHARE = 0.15
_PACE = 0.1  # the wait between two parts, as a share of the user's mean wait between items

Indices = NDArray[np.int64]
Reals = NDArray[np.floating]


class Trends(NamedTuple):
    """Interest in a series starts at `arrival`, in seconds into the period, and falls as exp(−age / life)."""

    arrival: Reals
    life: Reals
    exposure: Reals  # the share of its audience that it reaches before the period ends


def draw_trends(count: int, rng: np.random.Generator) -> Trends:
    """Trends for `count` series, of which a few are classics that are there from the start and hardly fade."""
    classic = rng.random(count) < _CLASSIC_SHARE
    arrival = np.where(classic, 0, rng.uniform(0, PERIOD, count))
    life = np.where(classic, 10 * PERIOD, _TYPICAL_LIFE * rng.lognormal(0, 0.5, count))
    return Trends(arrival, life, np.where(classic, 1, -np.expm1((arrival - PERIOD) / life)))


def draw_seconds(rater: Indices, series: Indices, trends: Trends, rng: np.random.Generator) -> Indices:
    """Seconds into the period, for rows in which each user's parts of a series are together and in order."""
    firsts = np.flatnonzero((np.diff(rater, prepend=-1) != 0) | (np.diff(series, prepend=-1) != 0))
    lengths = np.diff(firsts, append=len(rater))
    wait = 1 + (_PACE * PERIOD / np.bincount(rater)).astype(np.int64)[rater[firsts]]
    latest = PERIOD - 1 - wait * (lengths - 1)
    arrival, life = np.minimum(trends.arrival[series[firsts]], latest), trends.life[series[firsts]]
    start = arrival - life * np.log1p(rng.random(len(firsts)) * np.expm1((arrival - latest) / life))
    seconds: Indices = np.repeat(start.astype(np.int64) - wait * firsts, lengths)
    return seconds + np.repeat(wait, lengths) * np.arange(len(rater))


def as_times(seconds: Indices) -> pa.Array:
    """Seconds into the period as a column of times."""
    return pa.array((FIRST_SECOND + seconds) * 1_000_000, pa.timestamp("us", "UTC"))


def as_seconds(times: pa.Array) -> Indices:
    """The reverse of `as_times`."""
    seconds: Indices = times.cast(pa.int64()).to_numpy() // 1_000_000 - FIRST_SECOND
    return seconds
