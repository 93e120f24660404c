"""Databases, buckets, web servers and standard input, as local files for the readers."""
