"""The reading options as one group of flags, for every command that reads rating files."""

from typing import Annotated

from cyclopts import Parameter

from recommender.sources.options import ReadOptions

# Declare `reading: Reading = None` and use `reading or ReadOptions()`.
Reading = Annotated[
    ReadOptions | None,
    Parameter(name="*", group="Reading", negative=(), show_default=False, allow_leading_hyphen=True),
]
