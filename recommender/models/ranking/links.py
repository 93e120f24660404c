"""Sparse products that the signals share."""

import numpy as np

from recommender.kernels.arrays import Rows
from recommender.kernels.spreading import spread_everywhere


def reached(sources: Rows, links: Rows, n_targets: int) -> Rows:
    """sources · links. Each row has only the columns that it reaches, in no order."""
    n_links = links.indptr[sources.indices + 1] - links.indptr[sources.indices]
    per_row = np.diff(np.append(0, n_links.cumsum())[sources.indptr])
    return Rows(*spread_everywhere(sources, links, n_targets, int(np.minimum(per_row, n_targets).sum())))
