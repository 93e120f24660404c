"""Carries the published tables to databases, buckets and folders."""
