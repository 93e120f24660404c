"""Synthetic ratings and events: planted patterns that a model should find, or noise in which it should find nothing."""

from recommender.generation.files import write_demo
from recommender.generation.generated import Generated
from recommender.generation.noise import uniform
from recommender.generation.shopping import events
from recommender.generation.tastes import planted

__all__ = ["Generated", "events", "planted", "uniform", "write_demo"]
