"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecommenderError(Exception):
    """A problem that the user can fix. Its message is the whole explanation: the shell shows no traceback."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> RecommenderError:
    """An error for a misspelt name, which suggests the nearest one or else lists them all."""
    choices = list(known)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return RecommenderError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return RecommenderError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices) or '(there are none)'}.")
