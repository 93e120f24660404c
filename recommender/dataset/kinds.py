"""How much each kind of event counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from recommender.kernels.arrays import Offsets

_MOST_WEIGHT = 10.0  # or one stray kind would outweigh all else


def kind_weights(names: Sequence[str], counts: Offsets, declared: Mapping[str, float]) -> dict[str, float]:
    """As declared, in any case, and 1 for the rest. With no weight above 0 declared, rarer kinds count more."""
    given = {name.casefold(): weight for name, weight in declared.items()}
    by_rarity = np.minimum(np.sqrt(counts.max(initial=1) / np.maximum(counts, 1)), _MOST_WEIGHT)
    otherwise = np.ones(len(names)) if any(given.values()) else by_rarity
    return {name: given.get(name.casefold(), float(weight)) for name, weight in zip(names, otherwise, strict=True)}
