"""What the trees learn from: users' candidates before validation, and which of them they then liked."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.dataset.splitting import first_steps
from recommender.kernels.arrays import Floats32, Offsets
from recommender.kernels.threads import in_parallel
from recommender.models.base import Candidates, Model, Validation, or_zero
from recommender.models.ranking.trees import Examples

_MOST_USERS = 20_000
_MOST_ROWS = 700_000  # of candidates that were not taken
_USERS_AT_ONCE = 256
_STEEPNESSES = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


class Lessons(NamedTuple):
    indptr: Offsets
    signals: Floats32  # a row for each candidate that was kept
    targets: Floats32
    offsets: Floats32  # the log of how many candidates each row stands for
    luck: Floats32

    @property
    def n_users(self) -> int:
        return len(self.indptr) - 1

    def examples(self, part: int, n_parts: int) -> Examples:
        """All that was taken, and one of `n_parts` shares of the rest."""
        is_taken = self.targets > 0
        kept = is_taken | ((self.luck * n_parts).astype(int) == part)
        offsets = self.offsets + np.float32(np.log(n_parts)) * ~is_taken
        return Examples(np.append(0, kept.cumsum())[self.indptr], self.signals[kept], self.targets[kept], offsets[kept])

    def best_signal(self, among: int) -> int:
        """Which of the first signals puts what was taken highest."""
        owners = np.repeat(np.arange(self.n_users), np.diff(self.indptr))
        gains = []
        for column in range(among):
            order = np.lexsort((self.luck, -self.signals[:, column], owners))
            gains.append((self.targets[order] / np.log2(np.arange(len(order)) - self.indptr[owners] + 2)).sum())
        return int(np.argmax(gains))

    def best_steepness(self, signal: Floats32) -> float:
        """The s for which a softmax of −s × signal best foretells what was taken."""
        wanted = np.add.reduceat(self.targets, self.indptr[:-1])

        def loss(steepness: float) -> float:
            totals = np.add.reduceat(np.exp(self.offsets - steepness * signal), self.indptr[:-1])
            return float((wanted * np.log(totals)).sum() + steepness * (self.targets * signal).sum())

        return float(min(_STEEPNESSES, key=loss))


def lessons_from(
    validation: Validation, model: Model[Any], features: Callable[[Candidates], Floats32], seed: int
) -> Lessons | None:
    """`model` is fitted on what came before validation. None where nobody took one of their candidates."""
    held_out, known = validation.held_out, model.train_events
    users, items = held_out.indices_in(known)
    wanted = held_out.is_liked & (or_zero(known.by_user.counts, users) > 0) & (items != UNKNOWN)
    if validation.holdout.method == "latest":  # a list is for what comes next, and not for the rest of a lifetime
        wanted = first_steps(held_out, wanted)
    asked = np.unique(users[wanted])
    asked = np.sort(asked[np.argsort(known.users.hashes(seed + 3)[asked])[:_MOST_USERS]])
    if not len(asked):
        return None
    offered = validation.candidates(model, asked)
    keys, wanted_keys = (
        offered.owners.astype(np.int64) << 32 | offered.items,
        users[wanted].astype(np.int64) << 32 | items[wanted],
    )
    places = np.searchsorted(keys, wanted_keys).clip(max=max(len(keys) - 1, 0))
    targets = np.zeros(len(keys), np.float32)
    if not len(keys) or not (hit := keys[places] == wanted_keys).any():
        return None
    np.maximum.at(targets, places[hit], np.sqrt(held_out.weights[wanted][hit] / known.weights.min()))
    return _sampled(offered, targets, features, seed)


def _sampled(offered: Candidates, targets: Floats32, features: Callable[[Candidates], Floats32], seed: int) -> Lessons:
    """Only users who took a candidate say anything about the order, and a sample of the rest is as good as all."""
    sizes = np.diff(offered.indptr)
    n_taken = np.diff(np.append(0, (targets > 0).cumsum())[offered.indptr])
    teaches = np.repeat(n_taken > 0, sizes)
    targets = (targets / np.sqrt(np.repeat(np.maximum(n_taken, 1), sizes), dtype=np.float32))[teaches]
    offered = offered.of(n_taken > 0)
    share, luck = min(1, _MOST_ROWS / len(targets)), np.random.default_rng(seed).random(len(targets), np.float32)
    kept = (targets > 0) | (luck < share)

    def signals(first: int) -> Floats32:
        some = offered.some(first, first + _USERS_AT_ONCE)
        rows: Floats32 = features(some).T[kept[offered.indptr[first] :][: len(some.items)]]
        return rows

    table = np.vstack(in_parallel(signals, range(0, len(offered.users), _USERS_AT_ONCE)))
    offsets = np.float32(-np.log(share)) * (targets[kept] == 0)
    return Lessons(
        np.append(0, kept.cumsum())[offered.indptr], table, targets[kept], offsets, luck[kept] / np.float32(share)
    )
