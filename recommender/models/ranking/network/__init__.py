"""The network behind `sequence`: its layers, its examples and its training."""
