"""Lets an additive model's biases vary with time."""

from abc import abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import USUAL_SHARE, VALIDATION_SHARE, Holdout
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Array, Floats, Floats32, Indices, Offsets
from recommender.models.additive import AdditiveModel
from recommender.models.base import FitContext, S, or_zero
from recommender.models.factorization.traces import Traces
from recommender.models.intervals import widening
from recommender.models.terms import Terms

FEWEST_TIMED = 2_000  # ratings: with fewer, drift cannot be told from noise
_ENOUGH_TO_LEARN = 1_000_000
_LEVEL = 0.1  # the constant feature, about as large as the others
_PENALTY, _FOLDS = 3.0, 5
_PAIRS_AT_ONCE = 2_000_000
_SEED = 211  # added, so that these hold-outs are not the run's own


class Drifting(AdditiveModel[S]):
    """A steady fit, which ignores time, plus a weighted sum of the means of its residuals nearby in time (`Traces`).

    There is one set of weights for a given moment and one for the user's next rating. The latter's sum is part of
    the mean and the biases. Both are learned by a quick trial fit, which is kept from each user's newest ratings and
    from a random share of the rest. What it misses those by also sets the intervals' widths.
    """

    # These stay unset where there are too few times.
    next_weights: Floats | None = None
    moment_weights: Floats
    widths: Floats  # over the steady fit's: with no time, at a moment within the user's history, and after it
    mean_shift: float
    user_shift: Floats
    item_shift: Floats

    @abstractmethod
    def fit_steady(self, context: FitContext, is_trial: bool) -> None: ...

    @abstractmethod
    def fold_in_steady(self, steady: Terms) -> None:
        """Call `set_users`, for the items' terms in `steady`."""

    @abstractmethod
    def steady_deviations(self) -> tuple[Floats, Floats]: ...

    def fit(self, context: FitContext) -> None:
        self.fit_steady(context, is_trial=False)
        if self.train.times is None or np.count_nonzero(self.train.times != NO_TIME) < FEWEST_TIMED:
            return
        taught = context.previous if isinstance(context.previous, Drifting) else None
        if taught is None or taught.next_weights is None:
            taught = self._trial(context)
        if taught is not None and taught.next_weights is not None:
            self.moment_weights, self.widths = taught.moment_weights, taught.widths
            self._shift(taught.next_weights)

    def fold_in(self) -> None:
        steady = self.trained._steady
        self.fold_in_steady(steady)
        if self.next_weights is not None:
            self._traces = Traces(
                self.history,
                steady._replace(user_bias=self.user_bias, user_factors=self.user_factors),
                self.train.spread,
            )
            self._shift_users(self.next_weights)

    def predict_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        predicted = self.predict(users, items)
        if self.next_weights is not None:
            timed = np.flatnonzero(times != NO_TIME)
            for some in np.array_split(timed, len(timed) // _PAIRS_AT_ONCE + 1):
                drift = _weighted(self._moment_features(users[some], items[some], times[some]), self.moment_weights)
                predicted[some] += self.train.spread * drift - self._shifts(users[some], items[some])
        return predicted

    def drift_at(self, users: Indices, items: Indices, times: Offsets) -> Floats | None:
        if self.next_weights is None:
            return None
        return self.predict_at(users, items, times) - self._steady.predict(users, items)

    def deviations(self) -> tuple[Floats, Floats]:
        users, items = self.steady_deviations()
        return users if self.next_weights is None else users * self.widths[0], items

    def widths_at(self, users: Indices, items: Indices, times: Offsets) -> Floats:
        if self.next_weights is None:
            return np.ones(len(users))
        widths: Floats = self.widths[(times != NO_TIME) * (1 + self._traces.is_ahead(users, times))] / self.widths[0]
        return widths

    @property
    def _steady(self) -> Terms:
        terms = self._sum()
        if self.next_weights is None:
            return terms
        biases = self.user_bias - self.user_shift, self.item_bias - self.item_shift
        return Terms(self.mean - self.mean_shift, *biases, self.user_factors, self.item_factors)

    @cached_property
    def _traces(self) -> Traces:
        return Traces(self.history, self._steady, self.train.spread)

    def _shift(self, weights: Floats) -> None:
        """Move the mean and the biases to where the next rating is expected."""
        lately = self._traces.items_lately()
        self.mean_shift = self.train.spread * _LEVEL * float(weights[0])
        self.item_shift = self.train.spread * _weighted(lately, weights[1 : 1 + lately.shape[1]])
        self.mean, self.item_bias = self.mean + self.mean_shift, self.item_bias + self.item_shift
        self._shift_users(weights)
        self.next_weights = weights
        del self._traces  # it is as large as the ratings, and a published model may never be asked about a moment

    def _shift_users(self, weights: Floats) -> None:
        lately = self._traces.users_lately()
        self.user_shift = self.train.spread * _weighted(lately, weights[-lately.shape[1] :])
        self.user_bias = self.user_bias + self.user_shift

    def _shifts(self, users: Indices, items: Indices) -> Floats:
        shifts: Floats = self.mean_shift + or_zero(self.user_shift, users) + or_zero(self.item_shift, items)
        return shifts

    def _next_features(self, users: Indices, items: Indices) -> Floats32:
        sides = (self._traces.items_lately(), items), (self._traces.users_lately(), users)
        known = [np.pad(means, ((0, 1), (0, 0)))[indices] for means, indices in sides]
        return np.column_stack([np.full(len(users), _LEVEL, np.float32), *known])

    def _moment_features(self, users: Indices, items: Indices, times: Offsets) -> Floats32:
        next_rating = self._traces.is_ahead(users, times) * self._shifts(users, items) / self.train.spread
        near = self._traces.of_users(users, times), self.trained._traces.of_items(items, times)
        return np.column_stack([next_rating.astype(np.float32), *near])

    def _trial(self, context: FitContext) -> Self | None:
        """A fit on part of the ratings, with weights and widths learned from the others."""
        seed, train = context.seed + _SEED, self.train
        earlier, newest, _ = Holdout("latest", USUAL_SHARE).divide(
            train.of_some_users(_ENOUGH_TO_LEARN, seed), seed + 1
        )
        rest, scattered, _ = Holdout("random", VALIDATION_SHARE).divide(earlier, seed + 2)
        if not (len(newest) and len(scattered)):  # nearly everyone has rated only once
            return None
        trial = type(self)(self.settings, rest, {})
        trial.fit_steady(context, is_trial=True)
        trial._learn(Ratings.of(newest), Ratings.of(scattered))
        return trial

    def _learn(self, newest: Ratings, scattered: Ratings) -> None:
        assert newest.times is not None
        assert scattered.times is not None
        pairs = [one.indices_in(self.train) for one in (newest, scattered)]
        users, items = (np.concatenate(side) for side in zip(*pairs, strict=True))
        values, times = np.append(newest.values, scattered.values), np.append(newest.times, scattered.times)
        is_next, is_timed = np.arange(len(users)) < len(newest), times != NO_TIME
        errors = (values - self.predict(users, items)) / self.train.spread
        self._shift(_regression(self._next_features(*pairs[0]), errors[is_next], users[is_next]))
        features = self._moment_features(users[is_timed], items[is_timed], times[is_timed])
        self.moment_weights = _regression(features, errors[is_timed], users[is_timed])

        user_deviation, item_deviation = self.steady_deviations()
        deviations, is_ahead = user_deviation[users] * item_deviation[items], self._traces.is_ahead(users, times)
        untimed = (values - self.predict(users, items)) / deviations
        timed = (values - self.predict_at(users, items, times)) / deviations
        cases = untimed[is_next], timed[is_timed & ~is_ahead], timed[is_timed & is_ahead]
        self.widths = np.array([widening(misses) for misses in cases])


def _weighted(features: Floats32, weights: Floats) -> Floats:
    """Column by column, so that a pair's answer does not depend on what else is asked."""
    return sum((column * weight for column, weight in zip(features.T, weights, strict=True)), np.zeros(len(features)))


def _regression(features: Array, targets: Floats, users: Indices) -> Floats:
    """Ridge regression, scaled down by as much as it fails to carry over to other users: to 0 where nothing drifts."""
    features = features.astype(np.float64)
    folds = [users % _FOLDS == fold for fold in range(_FOLDS)]
    grams = np.array([features[fold].T @ features[fold] for fold in folds])
    sums = np.array([targets[fold] @ features[fold] for fold in folds])
    gram, total = grams.sum(axis=0) + _PENALTY * np.eye(features.shape[1]), sums.sum(axis=0)
    from_others = np.linalg.solve(gram - grams, (total - sums)[:, :, None])[:, :, 0]
    claimed = np.einsum("fi,fij,fj->", from_others, grams, from_others)
    share = np.clip((from_others * sums).sum() / claimed, 0, 1) if claimed else 0.0
    weights: Floats = share * np.linalg.solve(gram, total)
    return weights
