"""The one error that a user's mistake raises."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# A URL's password, or options that hold a secret. A message may quote any value that was given to the wrong setting.
_PASSWORD = re.compile(r"(\w\w:/+[^\s:/@]*):\S*(?=@)")
_OPTIONS = re.compile(r"""(?i)(\w\w:/[^\s?]*)\?\S*?(?:pass(?!file)|pwd|secret|token|sig)[^\s'"]*""")


class RecommenderError(Exception):
    """A problem that the user can fix. Its message is the whole explanation: the shell shows no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(_OPTIONS.sub(r"\1", _PASSWORD.sub(r"\1", message)))


def unknown_name(kind: str, name: str, known: Iterable[str]) -> RecommenderError:
    """An error for a misspelt name, which suggests the nearest one or else lists them all."""
    choices = list(known)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return RecommenderError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return RecommenderError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices) or '(there are none)'}.")
