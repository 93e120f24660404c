"""Synthetic ratings: planted tastes that a model should find, or noise in which it should find nothing."""

from recommender.generation.files import write_demo
from recommender.generation.generated import Generated
from recommender.generation.noise import uniform
from recommender.generation.tastes import planted

__all__ = ["Generated", "planted", "uniform", "write_demo"]
