"""Hierarchical Bayesian matrix factorization."""

from collections import defaultdict

import numpy as np
from pydantic import Field
from scipy import sparse

from recommender.dataset.events import Shape
from recommender.dataset.ratings import Ratings
from recommender.dataset.splitting import folds
from recommender.kernels.arrays import Array, Floats, Floats32, Offsets, Rows
from recommender.kernels.sorting import gather
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.models.base import FitContext
from recommender.models.baselines.baseline import Baseline, BaselineSettings
from recommender.models.factorization.alternating import FOLD_IN_PASSES, as_vectors, standardized, standardized_rows
from recommender.models.factorization.averaging import ProductAverage
from recommender.models.factorization.drift import Drifting
from recommender.models.factorization.gibbs import ITEM_SHAPES, USER_SHAPES, Chain, Shapes, Side
from recommender.models.features import attribute_features, smooth_bins
from recommender.models.terms import Terms
from recommender.settings import ModelSettings

_WINDOW = 10  # over more sweeps than this the factors rotate, and their mean shrinks
_BURN_IN_SHARE = 0.1
_EPOCH_RANGE = (80, 600)
_COUNT_KNOTS = 8
_RATED_POWER = 0.35
_PUBLISHED_WIDTH = 2
_FOLD_IN_ROUNDS = 3
_TRIAL_SHARE, _FEWEST_TRIAL_EPOCHS = 0.15, 30
_FEW_RATINGS, _FEWEST_TO_TEST = 2_000, 50
_LEAST_SHARE = 0.05  # keeps the factors, which similar items come from


class BayesSettings(ModelSettings):
    factors: int | None = Field(None, ge=1, le=512, description="Factors sampled. Default: by the data's size.")
    epochs: int | None = Field(None, ge=2, le=100_000, description="Gibbs sweeps. Default: by the data's size.")

    def sized_for(self, shape: Shape) -> tuple[int, int]:
        """(factors, epochs): as many factors as the data can inform, and as many sweeps as seconds allow."""
        n_ratings, n_rows = shape.n_events, shape.n_users + shape.n_items
        is_rich = n_ratings >= 50_000 and n_ratings >= 20 * n_rows
        factors = self.factors or (31 if is_rich else 15 if n_ratings >= _FEW_RATINGS else 7)
        work = (n_ratings + 10 * n_rows) * (factors + 1)  # of one sweep
        return factors, self.epochs or int(np.clip(1.15e6 / work**0.5, *_EPOCH_RANGE))


class Bayes(Drifting[BayesSettings]):
    """The posterior mean of μ + b_u + b_i + p_u · q_i, by Gibbs sampling, with every penalty learned.

    It builds on Salakhutdinov and Mnih (2008). Each vector, bias included, has a normal prior with a learned
    precision per coordinate. Its mean is linear in that user's or item's features: who rated what, how many ratings,
    and the attributes, with a learned precision per group of features. The noise has a learned precision for each
    user and each item, which also gives each prediction its interval. The draws are averaged into plain factors,
    twice as many as were sampled. A listed id with no ratings gets its prior mean; an unknown one is taken to be like
    the least rated. Where ratings have times, the biases drift: see `Drifting`. Under 2,000 ratings it is mixed
    with `baseline`, and has only the share that cross-validation shows it to deserve.
    Memory: ratings + (users + items) × factors.
    """

    name = "bayes"
    reads_attributes = True
    Settings = BayesSettings
    # These are in units of the spread. A prediction's variance is about user_variance × item_variance.
    noise_precision: float
    user_variance: Floats
    item_variance: Floats
    # The users' prior, for fold-in: a column for the bias and for each published factor.
    user_weights: Floats32
    user_offset: Floats32
    user_precision: Floats32
    doubt_terms: Floats

    @classmethod
    def memory(cls, settings: BayesSettings, shape: Shape) -> int:
        return 48 * shape.n_events + 120 * (shape.n_users + shape.n_items) * (settings.sized_for(shape)[0] + 1)

    def fit_steady(self, context: FitContext, is_trial: bool) -> None:
        factors, epochs = self.settings.sized_for(self.train.shape)
        if is_trial:
            epochs = max(round(epochs * _TRIAL_SHARE), min(epochs, _FEWEST_TRIAL_EPOCHS))
        chain = self._start(factors, context.seed)
        users, items = chain.users, chain.items
        burn_in = min(max(round(epochs * _BURN_IN_SHARE), _WINDOW), epochs // 2)
        for _ in range(burn_in):
            chain.step()
        windows = np.array_split(range(burn_in, epochs), -(-(epochs - burn_in) // _WINDOW))
        # The users' feature weights ride along as extra rows, so that they end up in the published basis too.
        importance = np.append(np.sqrt(users.counts + 1), np.zeros(len(users.weights)))
        average = ProductAverage(_PUBLISHED_WIDTH * (factors + 1), importance, np.sqrt(items.counts + 1))
        means: defaultdict[str, Array] = defaultdict(lambda: np.zeros(1))
        for window in windows:
            user_rows, (right, _) = chain.window(len(window))
            left = np.vstack(user_rows)
            average.add(left[:, 1 : factors + 1], right[:, 1 : factors + 1], 1 / users.precision[1:])
            draws = {"user bias": left[:, 0], "user noise": 1 / users.trust, "bias precision": users.precision[0]}
            draws |= {"item bias": right[:, 0], "item noise": 1 / items.trust, "precision": chain.noise_precision}
            for name, draw in draws.items():
                means[name] = means[name] + draw / len(windows)
            context.progress(1 if is_trial else (window[-1] + 1) / epochs)
        left, right, variances = average.result()
        self._publish(np.column_stack([means["user bias"], left]), np.column_stack([means["item bias"], right]))
        self.noise_precision = means["precision"].item()
        self.user_precision = np.append(means["bias precision"], 1 / np.maximum(variances, 1e-12)).astype(np.float32)
        self.doubt_terms = _doubt_terms(users, items)
        self.user_variance = self._variance(users.counts, means["user noise"], USER_SHAPES, self.doubt_terms)
        self.item_variance = self._variance(items.counts, means["item noise"], ITEM_SHAPES, _doubt_terms(items, users))
        if len(self.train) < _FEW_RATINGS and not is_trial:
            self._lean_on_baseline(context)

    def steady_deviations(self) -> tuple[Floats, Floats]:
        return self.train.spread * np.sqrt(self.user_variance / self.noise_precision), np.sqrt(self.item_variance)

    def fold_in_steady(self, steady: Terms) -> None:
        spread, rows = self.train.spread, self.history.by_user
        columns = slice(0, len(self.user_precision))
        prior, items = (
            blank_vectors(len(rows.counts), columns.stop - 1),
            as_vectors(steady.item_bias, self.item_factors, spread),
        )
        prior[:, columns] = self._newcomer_features() @ self.user_weights - self.user_offset
        users, noise = prior.copy(), np.ones(len(prior))
        targets, item_weight = (
            standardized_rows(rows, steady.mean, spread),
            (1 / self.item_variance[:-1]).astype(np.float32),
        )
        for _ in range(_FOLD_IN_ROUNDS):
            trust = (self.noise_precision / noise).astype(np.float32)
            penalty = Penalty(self.user_precision, np.ones_like(trust), trust, prior, stiff_bias=True)
            errors = sweep(targets, users, items, penalty, other_weight=item_weight, passes=FOLD_IN_PASSES // 2)
            expected = self.noise_precision * errors + rows.counts * self._doubt(rows.counts, noise, self.doubt_terms)
            noise = (USER_SHAPES.trust + expected / 2) / (USER_SHAPES.trust + rows.counts / 2)
        self.set_users(users[:, 0] * spread, users[:, 1 : columns.stop] * np.sqrt(spread))
        self.user_variance = self._variance(rows.counts, noise, USER_SHAPES, self.doubt_terms)

    def _lean_on_baseline(self, context: FitContext) -> None:
        """Few ratings cannot settle so many precisions, and their priors then cost more than the factors gain."""
        share, plain = self._deserved_share(context), _fitted_baseline(self.train, context)
        self.mean += (1 - share) * (plain.mean - self.mean)
        self.set_users(share * self.user_bias + (1 - share) * plain.user_bias, np.sqrt(share) * self.user_factors)
        self.set_items(share * self.item_bias + (1 - share) * plain.item_bias, np.sqrt(share) * self.item_factors)
        # The newcomers' prior follows.
        scales = np.append(share, np.full(self.user_factors.shape[1], np.sqrt(share))).astype(np.float32)
        self.user_weights, self.user_offset = self.user_weights * scales, self.user_offset * scales
        bias_variance = share / self.user_precision[0] + (1 - share) / (plain.user_damping * self.noise_precision)
        self.user_precision = np.append(1 / bias_variance, self.user_precision[1:] / share).astype(np.float32)

    def _deserved_share(self, context: FitContext) -> float:
        """The best share on held-out ratings, less its standard error."""
        if len(self.train) < _FEWEST_TO_TEST:
            return _LEAST_SHARE
        errors, changes = [], []
        for rest, held_out in folds(self.train, seed=context.seed):
            if len(rest) and len(held_out):
                trial, pairs = Bayes(self.settings, rest, {}), held_out.indices_in(rest)
                trial.fit_steady(context, is_trial=True)
                plain = _fitted_baseline(trial.train, context).predict(*pairs)
                errors.append(Ratings.of(held_out).values - plain)
                changes.append(trial.predict(*pairs) - plain)
        error, change = np.concatenate(errors), np.concatenate(changes)
        gain = error @ change - np.linalg.norm(change) * error.std()
        return float(np.clip(gain / (change @ change), _LEAST_SHARE, 1)) if gain > 0 else _LEAST_SHARE

    def _start(self, factors: int, seed: int) -> Chain:
        train = self.train
        by_user, by_item = standardized(train, train.mean, train.spread)
        randoms = np.random.default_rng(seed).spawn(3)
        user_groups = _rating_features(train.by_user.counts, _as_columns(by_item, train.n_users), train.by_user.counts)
        user_groups += [group.matrix for group in attribute_features(train.user_attributes, train.users)]
        item_groups = _rating_features(train.item_counts, _as_columns(by_user, train.n_items), train.item_counts)
        item_groups += [group.matrix for group in attribute_features(train.catalogue, train.items)]
        users = Side(by_user, user_groups, factors, USER_SHAPES, randoms[0])
        return Chain(users, Side(by_item, item_groups, factors, ITEM_SHAPES, randoms[1]), randoms[2])

    def _publish(self, left: Floats, items: Floats) -> None:
        """Move the origin to the unknown user and the unknown item, so that their terms are zero."""
        train = self.train
        user = _like_the_least_rated(left[: train.n_users], train.by_user.counts)
        item = _like_the_least_rated(items, train.item_counts)
        self.mean = train.mean + train.spread * float(user[0] + item[0] + user[1:] @ item[1:])
        items -= item
        items[:, 0] += items[:, 1:] @ user[1:]
        user[0] += user[1:] @ item[1:]
        left[:, 0] += left[:, 1:] @ item[1:]
        users = left[: train.n_users] - user
        self.user_weights, self.user_offset = left[train.n_users :].astype(np.float32), user.astype(np.float32)
        self.set_users(users[:, 0] * train.spread, users[:, 1:] * np.sqrt(train.spread))
        self.set_items(items[:, 0] * train.spread, items[:, 1:] * np.sqrt(train.spread))

    def _newcomer_features(self) -> sparse.csr_array:
        """A newcomer who is not in --users is given everyone's average attributes."""
        train, rows = self.train, self.history.by_user
        groups = _rating_features(rows.counts, rows.pattern(train.n_items), train.by_user.counts)
        listed = train.users.indices(self.history.users.text)
        for _, matrix in attribute_features(train.user_attributes, train.users):
            groups.append(sparse.vstack([matrix, sparse.csr_array(matrix.mean(axis=0)[None])], format="csr")[listed])
        return sparse.hstack(groups, format="csr", dtype=np.float32)

    def _doubt(self, counts: Offsets, noise: Floats, terms: Floats) -> Floats:
        """What not knowing a row's vector adds to a prediction's variance, relative to the noise."""
        evidence = counts * self.noise_precision / noise
        return sum((self.noise_precision / (evidence + term) for term in terms), np.zeros(len(counts)))

    def _variance(self, counts: Offsets, noise: Floats, shapes: Shapes, terms: Floats) -> Floats:
        counts = np.append(counts, 0)
        noise = np.where(counts > 0, np.append(noise, 1), shapes.trust / (shapes.trust - 1))
        return noise + self._doubt(counts, noise, terms)


def _fitted_baseline(train: Ratings, context: FitContext) -> Baseline:
    baseline = Baseline(BaselineSettings.model_validate({}), train, {})
    baseline.fit(context)
    return baseline


def _doubt_terms(side: Side, other: Side) -> Floats:
    """For each coordinate, the prior's precision over the mean square of what the coordinate multiplies."""
    squares = (other.counts @ np.square(other.vectors) / other.counts.sum())[: len(side.precision)]
    squares[0] = 1
    terms: Floats = side.precision / squares
    return terms


def _like_the_least_rated(vectors: Floats, counts: Offsets) -> Floats:
    typical: Floats = np.average(vectors, axis=0, weights=(counts > 0) / (counts + 1.0) ** 2)
    return typical


def _as_columns(rows: Rows, height: int) -> sparse.csc_array:
    cells = rows.values, rows.indices, rows.indptr.astype(np.int32)  # or SciPy would widen the indices
    return sparse.csc_array(cells, shape=(height, len(rows.indptr) - 1))


def _rating_features(counts: Offsets, rated: sparse.sparray, train_counts: Offsets) -> list[sparse.sparray]:
    """A constant, the log of the count (straight and in bins), and who rated what."""
    seen = np.log(train_counts[train_counts > 0])
    logs = np.clip(np.log(np.maximum(counts, 1)), seen.min(), seen.max())
    # Under a power of 1/2 all rows would weigh the same, but a long history says more than a short one.
    scale = np.maximum(counts, 1) ** -_RATED_POWER * np.mean(train_counts[train_counts > 0]) ** (_RATED_POWER - 0.5)
    rated = rated.tocsc()
    rated.data = gather(scale.astype(np.float32), rated.indices.astype(np.int32, copy=False))
    return [
        sparse.csc_array(np.ones((len(counts), 1))),
        sparse.csc_array(((logs - seen.mean()) / max(seen.std(), 0.1))[:, None]),
        smooth_bins(logs, np.unique(np.linspace(seen.min(), seen.max(), _COUNT_KNOTS))),
        rated,
    ]
