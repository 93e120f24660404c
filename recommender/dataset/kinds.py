"""How much each kind of event counts."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from recommender.kernels.arrays import Offsets

_MOST_WEIGHT = 10.0  # or one stray kind would outweigh all else
_UNDOING_WEIGHT = 0.1  # not 0, which drops the event: the user did meet the item
# Only its name can tell: like a purchase, a refund is rare and follows other events.
_UNDOES = re.compile(
    r"refund|return(?!ing)|remov|cancel|delet|chargeback|reject|dislike|dismiss|thumbs?.?down|downvot|skip"
    r"|un.?(like|fav|follow|subscri|save|install|wish)"
)


def undoes(kind: str) -> bool:
    """Whether a kind takes back or turns down an item, as a refund does."""
    return _UNDOES.search(kind.casefold()) is not None


def kind_weights(names: Sequence[str], counts: Offsets, declared: Mapping[str, float]) -> dict[str, float]:
    """As declared, in any case, and 1 for the rest. With no weight above 0 declared, rarer kinds count more.

    A kind that undoes another counts for next to nothing, unless it is declared.
    """
    given = {name.casefold(): weight for name, weight in declared.items()}
    by_rarity = np.minimum(np.sqrt(counts.max(initial=1) / np.maximum(counts, 1)), _MOST_WEIGHT)
    otherwise = np.ones(len(names)) if any(given.values()) else by_rarity
    otherwise[[undoes(name) for name in names]] = _UNDOING_WEIGHT
    return {name: given.get(name.casefold(), float(weight)) for name, weight in zip(names, otherwise, strict=True)}
