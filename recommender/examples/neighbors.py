"""User-based and item-based filtering: what would Benjamin give Equilibrium?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recommender.api.similarities import similarity_matrix
from recommender.examples.figure import Figure
from recommender.examples.tables import long, read_table, wide

USER, ITEM = "Benjamin", "Equilibrium"
_PAIRS = {
    "user": [("Adam", "Benjamin"), ("Benjamin", "David"), ("Charlie", "Edward")],
    "item": [("Batman Begins", "Dumb and Dumber"), ("Alice in Wonderland", "Equilibrium")],
}
_CUT = "Gaps are filled with column means that are cut to whole numbers."
_BY_HAND = "Means are cut to whole numbers, deviations lose their sign, and the target is its own neighbour."
_USER_BASED = "Benjamin is his own neighbour, and the denominator counts non-raters and keeps the weights' signs."
_ITEM_BASED = "The denominator keeps the weights' signs, so a dissimilar item counts as a similar one."


def figures() -> Iterator[Figure]:
    table = wide(read_table("neighbors"))
    yield from _by_hand(table)
    yield from _as_recommenderlab(table)


def _by_hand(table: pd.DataFrame) -> Iterator[Figure]:
    """Fill each gap with its column's mean, and take plain cosines."""
    fills = table.fillna(table.mean().apply(np.trunc)), table.fillna(table.mean())
    for kind, target, asked in (("user", USER, ITEM), ("item", ITEM, USER)):
        slipped, right = (similarity_matrix(long(filled), f"{kind}s", "cosine") for filled in fills)
        for one, other in _PAIRS[kind]:
            yield Figure(f"{kind} cosine / {one} / {other}", slipped[one][other], _CUT, right[one][other])
        cut_rows, rows = (filled if kind == "user" else filled.T for filled in fills)
        cut_means, means = cut_rows.mean(axis=1).apply(np.trunc), rows.mean(axis=1)
        published = cut_means[target] + _average(slipped[target], (cut_rows[asked] - cut_means).abs())
        corrected = means[target] + _average(right[target].drop(target), rows[asked] - means)
        yield Figure(f"{kind}-based by hand", published, _BY_HAND, corrected)


def _as_recommenderlab(table: pd.DataFrame) -> Iterator[Figure]:
    """Subtract each user's mean, and take cosines in which a gap is zero."""
    means = table.mean(axis=1)
    centered = table.sub(means, axis=0)
    of_users = similarity_matrix(long(table), "users", "centered_cosine")[USER]
    of_items = similarity_matrix(long(table), "items", "adjusted_cosine")[ITEM]
    for kind, weights, deviations, slip in (
        ("user", of_users, centered[ITEM].fillna(0), _USER_BASED),
        ("item", of_items, centered.T[USER].dropna(), _ITEM_BASED),
    ):
        rated = table[ITEM].notna() if kind == "user" else table.T[USER].notna()
        published = (weights * deviations).sum() / weights[deviations.index].sum()
        corrected = _average(weights[rated], deviations)
        yield Figure(f"{kind}-based by recommenderlab", means[USER] + published, slip, means[USER] + corrected)


def _average(weights: "pd.Series[float]", deviations: "pd.Series[float]") -> float:
    return float((weights * deviations).sum() / weights.abs().sum())
