"""Refuses, before any fit, what this machine cannot hold."""

from collections.abc import Sequence

import psutil

from recommender.dataset.events import Shape
from recommender.errors import RecommenderError
from recommender.evaluation.recipe import Recipe
from recommender.kernels.cgroups import memory_limits

_FIXED_BYTES = 400_000_000  # the libraries and the kernels: the peak of a run on a dozen ratings
_BYTES_PER_RATING = 80  # the ratings, their split and the evaluation, whatever the models
_BYTES_PER_PAGED_RATING = 30


def memory_limit() -> int:
    """The machine's memory, or the cgroup's. What is free just now would make a run's result vary by the hour."""
    return min([psutil.virtual_memory().total, *memory_limits()])


def affordable(
    names: Sequence[str], asked_for: bool, recipe: Recipe, shape: Shape, is_paged: bool = False
) -> tuple[list[str], list[str]]:
    """(The models that fit, a note on each that does not). One that was `asked_for` by name raises instead."""
    limit = memory_limit()
    base = _FIXED_BYTES + (_BYTES_PER_PAGED_RATING if is_paged else _BYTES_PER_RATING) * shape.n_events
    if base > limit:
        raise RecommenderError(
            f"{shape.n_events:,} rows need about {_size(base)} of memory with any model, and there is "
            f"{_size(limit)}. Name fewer sources, or use a larger machine."
        )
    kept, notes = [], []
    for name in names:
        parts = [part for wave in recipe.waves([name], shape) for part in wave]
        try:
            needs = {part: max(recipe.kind(part).memory(one, shape) for one in recipe.grid(part)) for part in parts}
            if base + sum(needs.values()) > limit:
                raise RecommenderError(_too_large(recipe, name, needs, base, limit))
            kept.append(name)
        except RecommenderError as error:
            if asked_for:
                raise
            notes.append(f"Skipped {name}. {error}")
    return kept, notes


def _too_large(recipe: Recipe, name: str, needs: dict[str, int], base: int, limit: int) -> str:
    largest = max(needs, key=needs.__getitem__)
    sizes = [
        f"{largest}.{one}" for one in ("factors", "max_items") if one in recipe.kind(largest).Settings.model_fields
    ]
    advice = f"Lower {sizes[0]}, or leave" if sizes else "Leave"
    return (
        f"The run would need about {_size(base + sum(needs.values()))} of memory with {name}, and there is "
        f"{_size(limit)}. {advice} {name} out of --models."
    )


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
