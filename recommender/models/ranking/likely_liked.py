"""A ranker for ratings that have no order."""

from functools import cached_property

import numpy as np

from recommender.dataset.events import Shape
from recommender.kernels.arrays import Floats32, Indices, Span
from recommender.kernels.liking import weigh_by_liking
from recommender.kernels.threads import in_parallel
from recommender.models.base import Candidates, FitContext, Model
from recommender.models.pairings import Pairings
from recommender.settings import ModelSettings

_POPULARITY_SHARE = 0.001
_ROWS = 2_048


class LikelyLiked(Model[ModelSettings]):
    """The chance that the user rates an item (`ease`, floored at 0) times the chance that they like it (`bayes`).

    The second is the posterior's share above the midpoint between the lowest liked rating and the one below it.
    A thousandth of the item's share of users is added to the first, to order the items that `ease` cannot tell
    apart. It predicts no rating, and takes no memory beyond its parts'.
    """

    name = "likely_liked"
    shortlisted = needs_ratings = True
    edge: float

    @classmethod
    def part_names(cls, settings: ModelSettings, shape: Shape) -> tuple[str, ...]:
        return "ease", "bayes"

    @property
    def scores_by_item(self) -> bool:
        return self.parts["ease"].scores_by_item

    def fit(self, context: FitContext) -> None:
        values, liked = self.train.values, self.train_events.liked
        assert liked is not None
        highest_disliked = values.max(where=values < liked, initial=-np.inf)
        lowest_liked = values.min(where=values >= liked, initial=max(liked, self.train.extremes[1]))
        self.edge = float(max((highest_disliked + lowest_liked) / 2, lowest_liked - 2 * self.train.spread))

    def score(self, users: Indices, items: Span) -> Floats32:
        scores = self.parts["ease"].score(users, items)
        least, user_sd, item_sd = self._terms

        def weigh(first: int) -> None:
            some = slice(first, first + _ROWS)
            weighed = self.parts["bayes"].score(users[some], items)
            weigh_by_liking(scores[some], weighed, least[items], self.edge, user_sd[users[some]], item_sd[items])
            scores[some] = weighed

        in_parallel(weigh, range(0, len(users), _ROWS))
        return scores

    def score_candidates(self, candidates: Candidates) -> Floats32:
        least, user_sd, item_sd = self._terms
        scores, items = self.parts["bayes"].score_candidates(candidates), candidates.items
        spread = user_sd[candidates.owners] * item_sd[items]
        taken = self.parts["ease"].score_candidates(candidates)
        weigh_by_liking(taken[None], scores[None], least[items], self.edge, np.ones(1, np.float32), spread)
        return scores

    def influence(self, pairings: Pairings) -> Floats32 | None:
        return self.parts["ease"].influence(pairings)

    def fold_in(self) -> None:
        """The parts have taken in the newcomers."""

    @cached_property
    def _terms(self) -> list[Floats32]:
        bayes = self.parts["bayes"]
        least = _POPULARITY_SHARE * (self.train.item_counts + 1) / self.train.n_users
        return [one.astype(np.float32) for one in (least, *(bayes.deviations() or ()))]
