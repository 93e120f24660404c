"""Matrix factorization: two "genres" that explain five people's ratings of five movies."""

from collections.abc import Iterator

import pandas as pd

import recommender
from recommender.api.frobenius import frobenius_norm
from recommender.examples.figure import Figure
from recommender.examples.tables import SCALE, read_table

# A first guess, such as the tutorial asks its reader for: how much of each is (light-hearted, science fiction).
_MOVIES = {"Titanic": (2, 0), "Barbie": (3, 0), "Shrek": (3, 1), "Dune": (0, 3), "Star Trek": (0, 3)}
_PEOPLE = {"Ada": (1, 3), "Bashir": (2, 1), "Choi": (1, 3), "Deryl": (3, 1), "Elena": (1, 3)}


def figures() -> Iterator[Figure]:
    ratings = read_table("factors", "items-in-rows")
    movies, people = pd.DataFrame(_MOVIES).T, pd.DataFrame(_PEOPLE).T
    rescaled = movies * SCALE[1] / (movies @ people.T).to_numpy().max()
    yield Figure("Frobenius norm / a first guess", frobenius_norm(ratings, user_factors=people, item_factors=rescaled))
    # Some starts end in a local minimum that recommends another movie.
    model = recommender.NMF(factors=2, biased=False, penalty=0, epochs=200, restarts=10).fit(ratings)
    yield Figure("Frobenius norm / best of 10 fits", frobenius_norm(ratings, model))
    yield Figure("recommendation / Elena", model.recommend("Elena", n=1).item_id.iloc[0])
