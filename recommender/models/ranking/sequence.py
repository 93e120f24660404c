"""A neural network that reads a user's history and says what comes next."""

from itertools import pairwise

import numpy as np
from pydantic import Field
from scipy import sparse

from recommender.dataset.events import Events, Shape
from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32, Rows
from recommender.kernels.embeddings import embed
from recommender.kernels.simd import LANES
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.kernels.windows import NEW_STEP, NEW_WINDOW
from recommender.models.base import FitContext, Model, Vectors, or_zero
from recommender.models.features import attribute_features
from recommender.models.pairings import Pairings
from recommender.models.profiles import BALANCED
from recommender.models.ranking.network.examples import Log, shards
from recommender.models.ranking.network.layers import Inputs, Layers, forward
from recommender.models.ranking.network.training import Plan, Training
from recommender.models.terms import Terms
from recommender.settings import ModelSettings

_MOST_EPOCHS, _EXAMPLES_PER_ROOT, _MOST_EXAMPLES = 8, 7_000, 6_000_000
_RATE, _RESUMED_RATE = 0.01, 0.005
_RESUMED_SHARE, _SHARE_PER_NEW = 0.2, 1.5  # of a full training: at least, and per share of events that are new
_REPLAY, _REPLAY_OF_THE_PAST = 0.5, 0.15  # how often an earlier fit's events are used again, relative to new ones
_RECENT = 100  # an event with this many after it is predicted half as often as its user's last
_LEAST_CHANCE = 0.1
_BATCH_PER_ROOT = 0.7
_START_SIZE = 0.05
_MOST_KINDS = 15
_LONGEST_READ = 1_000  # events of a history: the slowest average has forgotten the rest
_BLOCK_ROWS = 8_192


class SequenceSettings(ModelSettings):
    factors: int = Field(96, ge=LANES, le=1_024, multiple_of=LANES, description="The length of an item's vector.")
    hidden: int = Field(96, ge=LANES, le=4_096, multiple_of=LANES, description="The hidden layer's gated units.")
    epochs: float | None = Field(
        None, gt=0, le=1_000, description="Passes over the liked events. Default: 8, fewer on large data."
    )
    dropout: float | None = Field(
        None, ge=0, le=0.9, description="Of the inputs and the hidden layer. Default: 0.05 to 0.4, more on sparse data."
    )


class Sequence(Model[SequenceSettings]):
    """log prior_i + u · v_i, where v_i is the item's own vector plus its attributes', and the prior is √(likes + ½).

    With a the running averages of the v that the user liked, each times a gate for its kind of event, at rates of 0,
    0.55, 0.85 and 0.98 a step,

        u ∝ Σ_rate gate × a  +  W₃ (relu(W₁ a + b₁) × (W₂ a + b₂)) + b₃,    scaled to a fixed length.

    It learns to tell each liked event from 512 items drawn by the prior, given the user's earlier steps: a sampled
    softmax, by Adam. Events at one moment are one step, and have no order. Disliked events are left out. Where there
    is a fit on earlier data, it goes on from that for a fraction of the time. A user who has liked nothing has
    u = 0, and so gets what is popular. Memory: 16 × (items + attributes) × factors + 60 × events bytes.
    """

    name = "sequence"
    Settings = SequenceSettings
    kind_names: list[str]
    item_bias: Floats
    item_factors: Floats32
    user_factors: Floats32

    @classmethod
    def lacks(cls, shape: Shape) -> str | None:
        return None if shape.has_order else "times or positions"

    @classmethod
    def memory(cls, settings: SequenceSettings, shape: Shape) -> int:
        # Three fits are held together, of which one is being trained.
        return 4 * settings.factors * (7 * shape.n_items + 3 * shape.n_users) + 60 * shape.n_events

    def fit(self, context: FitContext) -> None:
        events, rng = self.train_events, np.random.default_rng(context.seed)
        earlier = self._earlier_fit(context)
        self.kind_names = earlier.kind_names if earlier else self._commonest_kinds()
        log = Log.of(events, self.kind_names)
        prior = np.sqrt(np.bincount(log.items, minlength=events.n_items) + 0.5)
        features = self._features()
        table, layers = self._start(features, earlier, rng)
        matrix = sparse.hstack([sparse.eye_array(events.n_items), features], format="csr", dtype=np.float32)
        parts = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)
        weights = self._target_weights(log)
        plan, chances = self._plan(log, weights, earlier)
        examples = shards(log, weights, chances, plan.shard_size, rng)
        Training(table, parts, layers, prior, plan, rng).run(examples, context.progress)
        vars(self).update(layers._asdict())
        self.item_bias = np.log(prior)
        self.item_factors = embed(*parts, table, np.arange(events.n_items, dtype=np.int32))
        self.user_factors = self._read(log)

    def fold_in(self) -> None:
        self.user_factors = self._read(Log.of(self.history_events, self.kind_names))

    def terms(self) -> Terms:
        return Terms(0.0, np.zeros(len(self.user_factors)), self.item_bias, self.user_factors, self.item_factors)

    def influence(self, pairings: Pairings) -> Floats32:
        return pairings.by_factors(self.item_factors, pairings.liked.weights_in(BALANCED))

    def vectors(self, side: str) -> Vectors:
        if side == "users":
            return Vectors(self.history.users, np.zeros(len(self.user_factors)), self.user_factors)
        return Vectors(self.train.items, self.item_bias, self.item_factors)

    @property
    def _layers(self) -> Layers:
        return Layers(*(getattr(self, name) for name in Layers._fields))

    def _earlier_fit(self, context: FitContext) -> "Sequence | None":
        earlier = context.previous
        if earlier is None and (validation := context.validation()) is not None:
            earlier = validation.fit(self.name)
        return earlier if isinstance(earlier, Sequence) else None

    def _commonest_kinds(self) -> list[str]:
        events = self.train_events
        if events.kinds is None:
            return []
        return [events.kind_names[kind] for kind in np.argsort(-np.bincount(events.kinds), kind="stable")[:_MOST_KINDS]]

    def _features(self) -> sparse.csr_array:
        events = self.train_events
        groups = [group.matrix for group in attribute_features(events.catalogue, events.items)]
        if not groups:
            return sparse.csr_array((events.n_items, 0), dtype=np.float32)
        return sparse.hstack(groups, format="csr") / np.float32(len(groups) ** 0.5)

    def _start(
        self, features: sparse.csr_array, earlier: "Sequence | None", rng: np.random.Generator
    ) -> tuple[Floats32, Layers]:
        """The table has a row for each item and then for each attribute."""
        n_items, factors = features.shape[0], self.settings.factors
        table = rng.standard_normal((sum(features.shape), factors), np.float32)
        table *= _START_SIZE
        if earlier is None:
            return table, Layers.drawn(len(self.kind_names) + 1, factors, self.settings.hidden, rng)
        # Attributes have no names to match by. What they taught is in the items' vectors, so their rows restart at 0.
        places = earlier.train.items.indices(self.train.items.text)
        known, new = np.flatnonzero(places != UNKNOWN), np.flatnonzero(places == UNKNOWN)
        table[known], table[n_items:] = earlier.item_factors[places[known]], 0
        if len(new) and features.nnz:
            table[new] += _averaging(features[new]) @ (_averaging(features[known].T) @ table[known])
        return table, Layers(*(np.array(matrix) for matrix in earlier._layers))

    def _plan(self, log: Log, weights: Floats32, earlier: "Sequence | None") -> tuple[Plan, Floats32]:
        """How to train, and each event's chance of being predicted in an epoch."""
        settings, later, has_past = self.settings, log.later, ~log.starts_user
        chances = np.maximum(1 / (1 + later.astype(np.float32) / _RECENT), _LEAST_CHANCE) * (weights > 0)
        size = float(chances.sum(where=has_past, dtype=np.float64))
        examples = min(_MOST_EPOCHS * size, _EXAMPLES_PER_ROOT * size**0.5, _MOST_EXAMPLES)
        examples = settings.epochs * size if settings.epochs else examples
        per_item = (len(later) + 1) / (np.count_nonzero(np.bincount(log.items)) + 1)
        dropout = float(np.clip(0.74 * per_item**-0.35, 0.05, 0.4)) if settings.dropout is None else settings.dropout
        plan = Plan(examples, max(_BATCH_PER_ROOT * examples**0.5, 1), _RATE, dropout, self.train_events.repeats)
        if earlier is None:
            return plan, chances
        before, counts = earlier.train_events, np.diff(log.indptr)
        had = np.bincount(before.user_index[before.is_liked], minlength=before.n_users)
        n_new = np.maximum(counts - or_zero(had, before.users.indices(self.train.users.text)), 0)
        replay = _REPLAY_OF_THE_PAST if _ends_at_a_cut_off(before, self.train_events) else _REPLAY
        chances[later >= np.repeat(n_new, counts)] *= replay
        share = min(_RESUMED_SHARE + _SHARE_PER_NEW * n_new.sum() / (len(later) + 1), 1)
        return plan._replace(examples=share * examples, rate=_RESUMED_RATE), chances

    def _target_weights(self, log: Log) -> Floats32:
        """Unless lists may hold repeats, a pair's first event stands for all of them."""
        events = self.train_events
        weights = events.weights
        if not events.repeats and len(events.pairs) < len(events):
            firsts = np.flatnonzero(np.roll(events.ends_pair, 1))
            weights = np.zeros_like(weights)
            weights[firsts] = np.maximum.reduceat(events.weights, firsts)
        weights = weights[log.rows]
        return weights / weights[weights > 0].mean() if weights.any() else weights

    def _read(self, log: Log) -> Floats32:
        """Each user's vector after their last step."""
        counts = np.minimum(np.diff(log.indptr), _LONGEST_READ)
        users, layers = np.flatnonzero(counts), self._layers
        factors = np.zeros((len(counts), self.settings.factors), np.float32)

        def read(some: slice) -> None:
            sizes = counts[users[some]] + 1  # and a last row, which stands for what comes next
            ends = np.cumsum(sizes)
            rows = np.arange(ends[-1]) + np.repeat(log.indptr[users[some] + 1] + 1 - ends, sizes)
            rows[ends - 1] = 0
            marks = log.opens[rows].astype(np.int32) * NEW_STEP
            marks[ends - sizes] = NEW_WINDOW
            kinds = None if log.kinds is None else log.kinds[rows]
            factors[users[some]] = forward(layers, Inputs(self.item_factors[log.items[rows]], kinds, marks, ends - 1))[
                0
            ]

        cuts = np.flatnonzero(np.diff(np.cumsum(counts[users]) // _BLOCK_ROWS, prepend=-1))
        with serial_blas():
            in_parallel(read, [slice(*span) for span in pairwise([*cuts, len(users)])])
        return factors


def _ends_at_a_cut_off(earlier: Events, events: Events) -> bool:
    """Whether all that is new came later by the clock, and so also tells what is popular now."""
    if earlier.times is None or events.times is None:
        return False
    return int(np.count_nonzero(events.times <= earlier.times.max())) == len(earlier)


def _averaging(matrix: sparse.sparray) -> sparse.sparray:
    """With each row scaled to sum to 1."""
    return sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-9)) @ matrix
