"""Measures the product's speed and accuracy. Not part of the installed package, nor of CI."""
