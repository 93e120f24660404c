"""The liked events in order, and random shards of them to learn from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.windows import reshuffle_steps, step_starts

CONTEXT = 64  # events before a window that feed its averages
_WINDOW = 32
_ROWS_PER_TARGET = 16  # a row of context costs about this many times less than a prediction


class Log(NamedTuple):
    """User u liked `items[indptr[u]:indptr[u + 1]]`, oldest first."""

    indptr: Offsets
    items: Indices
    kinds: Indices | None
    opens: Mask  # whether an event is the first of its step
    rows: Indices  # in the events

    @classmethod
    def of(cls, events: Events, kind_names: Sequence[str]) -> "Log":
        """Kinds count from 1 in `kind_names`. Any other is 0."""
        _, items, steps, rows = events.histories
        if not events.is_liked.all():
            liked = events.is_liked[rows]
            items, steps, rows = items[liked], steps[liked], rows[liked]
        users, kinds = events.user_index[rows], None
        if events.kinds is not None and kind_names:
            codes = {name: code for code, name in enumerate(kind_names, 1)}
            kinds = np.array([codes.get(name, 0) for name in events.kind_names], np.int32)[events.kinds[rows]]
        opens = np.ones(len(rows), np.bool_)
        opens[1:] = (steps[1:] != steps[:-1]) | (users[1:] != users[:-1])
        return cls(np.searchsorted(users, np.arange(events.n_users + 1, dtype=np.int32)), items, kinds, opens, rows)

    @property
    def later(self) -> Indices:
        """For each event, how many of its user's are in later steps."""
        bounds = np.append(np.flatnonzero(self.opens), len(self.opens)).astype(np.int32)
        return np.repeat(self.indptr[1:].astype(np.int32), np.diff(self.indptr)) - np.repeat(
            bounds[1:], np.diff(bounds)
        )

    @property
    def starts_user(self) -> Mask:
        starts = np.zeros(len(self.items), np.bool_)
        starts[self.indptr[:-1][np.diff(self.indptr) > 0]] = True
        return starts


class Epoch(NamedTuple):
    """The log with each step's events in a new order, and those to predict this time."""

    items: Indices
    kinds: Indices | None
    weights: Floats32
    step_starts: Indices
    wanted: Mask


class Shard(NamedTuple):
    """Some windows (see `kernels.windows`): one thread's part of a batch."""

    epoch: Epoch
    origin: Offsets
    start: Offsets
    stop: Offsets
    seed: int


def shards(log: Log, weights: Floats32, chances: Floats32, size: int, rng: np.random.Generator) -> Iterator[Shard]:
    """Endless shards that cost about `size` predictions each, unless there is nothing to predict.

    In an epoch an event is predicted with its chance. Windows are drawn first, so that few are read for nothing.
    """
    counts = np.diff(log.indptr)
    origins, starts_user = log.indptr[:-1][counts > 0], log.starts_user
    while chances[~starts_user].any():
        order, opens = reshuffle_steps(log.opens, starts_user, _seed(rng))
        firsts = step_starts(opens)
        origin, start, stop = _windows(origins, counts[counts > 0], rng)
        chance = chances[order] * ~starts_user[firsts]
        highest = np.maximum.reduceat(chance, start)
        bar = np.where(rng.random(len(start)) < highest, highest, np.float32(np.inf))
        wanted = (1 - rng.random(len(order), np.float32)) * np.repeat(bar, stop - start) <= chance
        epoch = Epoch(log.items[order], None if log.kinds is None else log.kinds[order], weights[order], firsts, wanted)
        n_targets = np.add.reduceat(wanted, start, dtype=np.int32)
        chosen = rng.permutation(np.flatnonzero(n_targets))
        costs = np.cumsum(
            np.maximum(n_targets, np.minimum(stop - origin, CONTEXT + _WINDOW) / _ROWS_PER_TARGET)[chosen]
        )
        cuts = np.searchsorted(
            costs, np.linspace(0, costs.max(initial=0), round(costs.max(initial=0) / size) + 1)[1:-1]
        )
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(chosen)})):
            some = chosen[first:last]
            yield Shard(epoch, origin[some], start[some], stop[some], _seed(rng))


def _windows(origins: Offsets, counts: Offsets, rng: np.random.Generator) -> tuple[Offsets, Offsets, Offsets]:
    """Windows that tile the histories, in order. The cuts in a long history move with each call."""
    shifts = np.where(counts > _WINDOW, rng.integers(_WINDOW, size=len(counts)), 0)
    n_windows = -(-(counts + shifts) // _WINDOW)
    user = np.repeat(np.arange(len(counts)), n_windows)
    nth = np.arange(len(user)) - (np.cumsum(n_windows) - n_windows)[user]
    start = origins[user] + np.maximum(nth * _WINDOW - shifts[user], 0)
    return origins[user], start, np.append(start[1:], counts.sum())


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
