"""Train and test. Order, ties and rounding come from a hash of the seed and the ids, never from a rating's value."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, get_args, overload

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.ids import UNKNOWN
from recommender.dataset.tidy_rows import NO_TIME
from recommender.errors import RecommenderError, unknown_name
from recommender.kernels.arrays import Floats, Indices, Mask, Offsets
from recommender.kernels.hashing import hash_pairs
from recommender.kernels.holdout import mark_largest
from recommender.kernels.sorting import count, nth_largest
from recommender.kernels.threads import over_range, over_rows

if TYPE_CHECKING:
    import pandas as pd

Method = Literal["latest", "random", "time", "users", "kfold"]
Kind = TypeVar("Kind", bound=Events)
METHODS: tuple[str, ...] = get_args(Method)
USUAL_SHARE, CUT_OFF_SHARE, VALIDATION_SHARE = 0.2, 0.1, 0.15
FEWEST_RETURNING = 150  # users: with fewer, one cut-off could not tell two rankers apart
ENOUGH_EXAMPLES = 6_000
_MOSTLY = 0.9
_NO_TIMES = np.empty(0, np.int64)


class Split(NamedTuple):
    """`known`, under the `users` method, is the half of the test users' events that is folded in."""

    train: Events
    test: Events
    known: Events | None = None


class Holdout(NamedTuple):
    """How to hold out. With no `share`, as few of each user's newest events as make enough examples."""

    method: str
    share: float | None
    reason: str = ""  # for a method that nobody named

    @classmethod
    def suited_to(cls, events: Events, method: str | None = None, share: float | None = None) -> "Holdout":
        """What was asked for. The rest is settled so that the test is as like the future as the data allows."""
        if method is not None and method not in METHODS:
            raise unknown_name("split", method, METHODS)
        if share is not None and not 0 < share < 1:
            raise RecommenderError(f"The test size is a share between 0 and 1, such as 0.2, not {share:g}.")
        reason = ""
        if method is None:
            method, reason = _default_method(events, share or CUT_OFF_SHARE)
            share = share or (CUT_OFF_SHARE if method == "time" else None)
        is_next_event = method == "latest" and not events.is_all_rated
        return cls(method, share or (None if is_next_event else USUAL_SHARE), reason)

    @classmethod
    def like(cls, train: Events, test: Events) -> "Holdout":
        """The kind that a given test set is: it looks ahead if it mostly follows its users' training events."""
        users = test.indices_in(train)[0]
        known = (users != UNKNOWN) & (train.by_user.counts[users] > 0)
        for earlier, later in ((train.times, test.times), (train.positions, test.positions)):
            if earlier is not None and later is not None and known.any():
                if earlier is train.times and later.min() >= earlier.max():
                    return cls("time", CUT_OFF_SHARE)
                newest = np.full(train.n_users, NO_TIME)
                np.maximum.at(newest, train.user_index, earlier)
                if (later[known] >= newest[users[known]]).mean() >= _MOSTLY:
                    return cls.suited_to(train, "latest")
        return cls("random", USUAL_SHARE)

    @property
    def looks_ahead(self) -> bool:
        return self.method in ("latest", "time")

    @property
    def for_validation(self) -> "Holdout":
        """Validation imitates the test: it looks ahead only where the test does."""
        if not self.looks_ahead:
            return Holdout("random", VALIDATION_SHARE)
        return Holdout(self.method, self.share and min(self.share, VALIDATION_SHARE))

    def divide(self, events: Events, seed: int) -> Split:
        return _divided(events, _held_out(events, self, seed))

    def splits(self, events: Events, n_folds: int, seed: int) -> list[Split]:
        """The splits that a run tests on, less any with an empty side."""
        if self.method == "kfold":
            made = [Split(train, test) for train, test in folds(events, n_folds, seed=seed)]
        elif self.method == "users":
            train, held_out, _ = self.divide(events, seed)
            rows = held_out.pairs.by_user
            scored = held_out.of_pairs(_largest(held_out.pairs, (rows.counts + 1) // 2, _NO_TIMES, seed))
            made = [Split(train, held_out.select(scored), held_out.select(~scored))]
        else:
            made = [self.divide(events, seed)]
        return [one for one in made if len(one.train) and len(one.test)]


@overload
def split(
    data: Kind, method: str | None = ..., *, test_size: float | None = ..., seed: int = ...
) -> tuple[Kind, Kind]: ...
@overload
def split(
    data: "pd.DataFrame", method: str | None = ..., *, test_size: float | None = ..., seed: int = ...
) -> tuple[Events, Events]: ...
def split(
    data: "Events | pd.DataFrame", method: str | None = None, *, test_size: float | None = None, seed: int = 0
) -> tuple[Events, Events]:
    """(train, test), by "time", "latest", "random" or "users". By default, as a run would.

    Under "users", test has all the events of the users held out. For "kfold", call `folds`.
    """
    if method == "kfold":
        raise RecommenderError("kfold makes several splits: call folds(ratings, k) instead of split.")
    events = Events.of(data)
    return Holdout.suited_to(events, method, test_size).divide(events, seed)[:2]


@overload
def folds(data: Kind, k: int = ..., *, seed: int = ...) -> list[tuple[Kind, Kind]]: ...
@overload
def folds(data: "pd.DataFrame", k: int = ..., *, seed: int = ...) -> list[tuple[Events, Events]]: ...
def folds(data: "Events | pd.DataFrame", k: int = 5, *, seed: int = 0) -> list[tuple[Any, Any]]:
    """(train, test) k times over, so that each pair is tested once. Each user's pairs are spread evenly."""
    if k < 2:
        raise RecommenderError(f"kfold needs at least 2 folds, not {k}.")
    events = Events.of(data)
    pairs = events.pairs
    place = np.empty(len(pairs), np.int64)
    place[np.lexsort((_pair_hashes(pairs, seed), pairs.user_index))] = np.arange(len(pairs))
    first_fold = (pairs.users.hashes(seed) % np.uint64(k)).astype(np.int64)
    fold = events.of_pairs((place + np.repeat(first_fold - pairs.by_user.indptr[:-1], pairs.by_user.counts)) % k)
    return [_divided(events, fold == one)[:2] for one in range(k)]


def given_split(events: Events, test: Events) -> Split:
    """Train is `events` without what `test` also has: `events` itself, where they share nothing.

    Where users come back to items, an earlier event of the same pair is history and not a copy, so it stays.
    """
    if not len(test):
        raise RecommenderError("The test file has no ratings.")
    users, items = test.indices_in(events)
    known = (users != UNKNOWN) & (items != UNKNOWN)
    own, tested = _pair_keys(events.user_index, events.item_index), _pair_keys(users[known], items[known])
    shared = np.isin(own, tested)
    for clock, test_clock in ((events.times, test.times), (events.positions, test.positions)):
        if events.repeats and clock is not None and test_clock is not None:
            shared[shared] = clock[shared] >= test_clock[known][np.searchsorted(tested, own[shared])]
            break
    if shared.all():
        raise RecommenderError("Every row of the sources is also in the test file, so none is left to learn from.")
    return Split(events.select(~shared) if shared.any() else events, test)


def first_steps(events: Events, wanted: Mask) -> Mask:
    """As few of each user's oldest `wanted` events as make enough examples. A step is taken whole."""
    histories = events.histories
    in_order = wanted[histories.order]
    before = np.append(0, np.cumsum(in_order))
    starts = np.repeat(histories.indptr[:-1], events.by_user.counts)
    step_start = np.maximum.accumulate(
        np.where(
            (np.diff(histories.steps, prepend=-1) != 0) | (starts == np.arange(len(events))), np.arange(len(events)), 0
        )
    )
    depth = before[step_start] - before[starts]  # wanted events in the user's earlier steps
    deepest = np.searchsorted(np.bincount(depth[in_order], minlength=1).cumsum(), ENOUGH_EXAMPLES)
    first = np.empty(len(events), np.bool_)
    first[histories.order] = in_order & (depth <= deepest)
    return first


def _default_method(events: Events, share: float) -> tuple[str, str]:
    if not events.shape.has_order:
        return "random", "there are no times or positions"
    if not events.is_all_rated and not events.histories.steps.any():
        return "random", "each user's events are all at one moment"
    if events.times is None:
        return "latest", "there are positions, but no times"
    if (events.times != NO_TIME).mean() < _MOSTLY:
        return "latest", "many rows have no time"
    cut_off = _cut_off(events.times, share)
    later = count(events.user_index[events.times > cut_off], events.n_users)
    returning = np.count_nonzero((later > 0) & (later < events.by_user.counts))
    if cut_off == NO_TIME:
        return "latest", "the rows that have a time are all at one moment"
    moment = f"{datetime.fromtimestamp(0, UTC) + timedelta(microseconds=cut_off):%Y-%m-%d %H:%M} UTC"
    if returning < FEWEST_RETURNING:
        return "latest", f"too few users ({returning}) came back after {moment} for one cut-off"
    return "time", f"{returning:,} users came back after {moment}"


def _divided(events: Events, held_out: Mask) -> Split:
    return Split(events.select(~held_out), events.select(held_out))


def _cut_off(times: Offsets, share: float) -> int:
    """The last moment that stays in train."""
    moment = nth_largest(times, min(round(len(times) * share), len(times) - 1))
    # Where the newest moment holds more than the share, all of it is held out.
    return int(times.max(where=times < moment, initial=times.min())) if moment == times.max() else moment


def _held_out(events: Events, holdout: Holdout, seed: int) -> Mask:
    method, share = holdout.method, holdout.share or USUAL_SHARE
    if method == "time" and events.times is not None:
        return events.times > _cut_off(events.times, share)
    if holdout.looks_ahead and (method == "time" or not events.shape.has_order):
        raise RecommenderError(f"The {method} split needs times, and this data has none. Use the random split.")
    luck = events.users.hashes(seed) / 2.0**64
    if method == "latest" and not events.is_all_rated:
        return _newest_steps(events, holdout.share, luck)
    pairs = events.pairs
    counts = pairs.by_user.counts
    if method == "users":
        active = np.flatnonzero(counts)
        chosen = np.zeros(events.n_users, np.bool_)
        chosen[active[np.argsort(luck[active])[: round(len(active) * share)]]] = True
        return chosen[events.user_index]
    clock = pairs.positions if pairs.times is None else pairs.times
    clock = _NO_TIMES if clock is None or method == "random" else clock
    return events.of_pairs(_largest(pairs, _quotas(counts, share, luck), clock, seed))


def _quotas(counts: Offsets, share: float, luck: Floats) -> Offsets:
    # Rounding by luck keeps the share right even where every user has only a few.
    quotas: Offsets = np.minimum((counts * share + luck).astype(np.int64), np.maximum(counts - 1, 0))
    return quotas


def _newest_steps(events: Events, share: float | None, luck: Floats) -> Mask:
    """Whole steps, as half of a basket would give the other half away."""
    indptr, _, steps, order = events.histories
    n_steps = np.where(events.by_user.counts > 0, steps[indptr[1:] - 1] + 1, 0).astype(np.int64)
    from_end = np.repeat(n_steps, events.by_user.counts) - steps  # 1 for the newest
    if share is None:
        most = np.minimum(np.ceil(n_steps * USUAL_SHARE), n_steps - 1)
        held = from_end <= np.repeat(most, events.by_user.counts)
        held &= from_end <= np.searchsorted(np.bincount(from_end[held], minlength=1).cumsum(), ENOUGH_EXAMPLES)
    else:
        held = from_end <= np.repeat(_quotas(n_steps, share, luck), events.by_user.counts)
    held_out = np.empty(len(events), np.bool_)
    held_out[order] = held
    return held_out


def _largest(pairs: Events, quotas: Offsets, times: Offsets, seed: int) -> Mask:
    indptr, hashes, marked = pairs.by_user.indptr, _pair_hashes(pairs, seed), np.zeros(len(pairs), np.bool_)
    over_rows(lambda a, b: mark_largest(indptr[a : b + 1], quotas[a:b], times, hashes, marked), indptr)
    return marked


def _pair_hashes(pairs: Events, seed: int) -> Offsets:
    """A number for each pair that depends on the seed and the two ids alone."""
    users, items = pairs.users.hashes(seed), pairs.items.hashes(seed + 1)
    out = np.empty(len(pairs), np.uint64)
    over_range(lambda a, b: hash_pairs(pairs.user_index[a:b], pairs.item_index[a:b], users, items, out[a:b]), len(out))
    return out.view(np.int64)


def _pair_keys(users: Indices, items: Indices) -> Offsets:
    return users.astype(np.int64) << 32 | items
