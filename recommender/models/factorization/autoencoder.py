"""A neural predictor of ratings."""

import numpy as np
from pydantic import Field

from recommender.dataset.events import Events, Shape
from recommender.kernels.arrays import Floats, Floats32, Offsets, Rows
from recommender.kernels.simd import LANES
from recommender.kernels.sweep import Penalty, blank_vectors, sweep
from recommender.models.additive import AdditiveModel
from recommender.models.base import FitContext
from recommender.models.factorization.alternating import FOLD_IN_PASSES
from recommender.models.factorization.reconstruction import Batch, Network, train
from recommender.models.levels import Levels
from recommender.settings import MOST_PENALTY, ModelSettings

_RATED = 4.0  # added to each input, so that the code also learns from who rated the item at all
_INPUT_SCALE, _INPUT_POWER = 4.9, 0.3
_ENCODER_PENALTY, _DECODER_PENALTY = 500.0, 3.8  # at _WIDEST and _USUAL_RATINGS a user
_IMAGINARY_RATERS, _IMAGINARY_RATINGS = 10, 20
_WIDEST, _USUAL_RATINGS = 384, 150
_FEW_RATINGS = 6  # for each user or item. Under it, weights that are free to move only learn the ratings by heart
_BATCH_RATINGS, _BATCH_RANGE = 125_000, (8, 32)
_LADDER = (0.25, 0.5, 1.0, 2.0, 4.0)


class AutoencoderSettings(ModelSettings):
    hidden: int | None = Field(
        None, ge=2, le=2048, description="Length of an item's code. Default: by the data's size."
    )
    epochs: int | None = Field(None, ge=1, le=100_000, description="Passes over the ratings. Default: by their number.")
    penalty: float | None = Field(
        None, gt=0, le=MOST_PENALTY, description="Multiplies the pull on the weights. Default: picked on validation."
    )

    def sized_for(self, shape: Shape) -> tuple[int, int]:
        """(hidden, epochs): both fall where a fit would take minutes, and a wide code needs many ratings a user."""
        per_user = shape.n_events / max(shape.n_users, 1)
        width = np.clip(min(3 * per_user, shape.n_events / 200, 1.5e9 / max(shape.n_events, 1)), 32, _WIDEST)
        epochs = np.clip(40 * (2e6 / max(shape.n_events, 1)) ** 0.5, 15, 40)
        return self.hidden or int(width) // (2 * LANES) * 2 * LANES, self.epochs or int(epochs)


class Autoencoder(AdditiveModel[AutoencoderSettings]):
    """`baseline` + w_u · h_i, where h_i = sigmoid(c + Σ x_vi × e_v) over the users v who rated i.

    It is the item-based AutoRec (Sedhain et al. 2015), on the residuals z of `baseline` in units of the spread. The
    input is x = (z + 4) × 4.9 ÷ (n_i + 10)^0.3. Adam minimizes the squared error of the observed ratings alone, plus
    penalties on e and w, so a pass costs ratings × `hidden`. An unknown item gets the code of one that nobody rated,
    and an unknown user gets `baseline`. A newcomer's w is a ridge regression on the codes. Memory: ratings +
    (8 × users + items) × `hidden`.
    """

    name = "autoencoder"
    Settings = AutoencoderSettings
    blank_code: Floats32  # of an item with no ratings. The items' factors are their codes minus it

    @classmethod
    def part_names(cls, settings: AutoencoderSettings, shape: Shape) -> tuple[str, ...]:
        return ("baseline",)

    @classmethod
    def memory(cls, settings: AutoencoderSettings, shape: Shape) -> int:
        return 48 * shape.n_events + (36 * shape.n_users + 12 * shape.n_items) * (settings.sized_for(shape)[0] + 16)

    @classmethod
    def ladder(cls, settings: AutoencoderSettings, train: Events) -> list[AutoencoderSettings]:
        return [settings] if settings.penalty else [settings.model_copy(update={"penalty": one}) for one in _LADDER]

    def fit(self, context: FitContext) -> None:
        ratings, random = self.train, np.random.default_rng(context.seed)
        width, epochs = self.settings.sized_for(ratings.shape)
        counts = ratings.by_user.counts
        penalties = np.array([np.full(len(counts), self._strength * _ENCODER_PENALTY), self._decoder_penalty(counts)])
        # Dealt out by their number of ratings, so that the batches are alike in size.
        n_batches = min(int(np.clip(len(ratings) // _BATCH_RATINGS, *_BATCH_RANGE)), ratings.n_items)
        ranked = np.lexsort((ratings.items.hashes(context.seed), -ratings.item_counts))
        groups, residuals = [ranked[first::n_batches] for first in range(n_batches)], self._residuals()
        batches = [self._batch(items, residuals, penalties / np.maximum(counts, 1)) for items in groups]
        network = Network.drawn(ratings.n_users, width, random)
        train(network, batches, epochs, random, context.progress)

        nobody = Rows(np.zeros(2, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
        self.blank_code, codes = network.codes(nobody)[0], np.empty((ratings.n_items, width), np.float32)
        for items, batch in zip(groups, batches, strict=True):
            codes[items] = network.codes(batch.inputs)
        self.set_items(self._levels.item[:-1], (codes - self.blank_code)[:, 1:])
        self._set_decoders(network.decoder * (counts > 0)[:, None])

    def fold_in(self) -> None:
        rows, width = self.history.by_user, len(self.blank_code)
        decoders, codes = blank_vectors(self.history.n_users, width - 1), blank_vectors(self.train.n_items, width - 1)
        codes[:, 1:width] = self.item_factors + self.blank_code[1:]
        pull = self._decoder_penalty(rows.counts).astype(np.float32)
        penalty = Penalty(np.ones(width, np.float32), pull, np.ones_like(pull), stiff_bias=True)
        sweep(Rows(rows.indptr, rows.indices, self._residuals()), decoders, codes, penalty, passes=FOLD_IN_PASSES)
        self._set_decoders(decoders[:, :width])

    @property
    def _levels(self) -> Levels:
        return Levels.of_baseline(self.parts["baseline"])

    @property
    def _strength(self) -> float:
        """Wider codes and sparser ratings need more pull. So a `penalty` picked on part of the ratings suits all."""
        width, per_user = self.settings.sized_for(self.train.shape)[0], len(self.train) / self.train.n_users
        starved = max(1.0, _FEW_RATINGS / min(per_user, len(self.train) / self.train.n_items)) ** 2
        usual = (width / _WIDEST) ** 0.4 * (_USUAL_RATINGS / per_user) ** 0.5
        return float((self.settings.penalty or 1) * usual * starved)

    def _decoder_penalty(self, counts: Offsets) -> Floats:
        penalty: Floats = self._strength * _DECODER_PENALTY * np.sqrt(counts + _IMAGINARY_RATINGS)
        return penalty

    def _residuals(self) -> Floats32:
        return self._levels.residuals(self.history, self.train.spread)

    def _batch(self, items: Offsets, residuals: Floats32, penalties_per_rating: Floats) -> Batch:
        by_item = self.train.by_item
        assert by_item.order is not None
        counts = by_item.counts[items]
        indptr = np.append(0, counts.cumsum())
        entries = np.repeat(by_item.indptr[items] - indptr[:-1], counts) + np.arange(indptr[-1])
        targets = residuals[by_item.order[entries]]
        scales = np.repeat(_INPUT_SCALE / (counts + _IMAGINARY_RATERS) ** _INPUT_POWER, counts)
        inputs = Rows(indptr, by_item.indices[entries], ((targets + _RATED) * scales).astype(np.float32))
        return Batch.of(inputs, targets, penalties_per_rating)

    def _set_decoders(self, decoders: Floats32) -> None:
        levels, scaled = self._levels, decoders * np.float32(self.train.spread)
        self.mean = float(levels.user[-1])
        self.set_users(levels.user[:-1] - self.mean + scaled @ self.blank_code, scaled[:, 1:])
