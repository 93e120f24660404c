"""Words that the shell and the report share."""

import re

# C0 and C1 controls, line separators, the marks that reorder text on the screen, and what XML cannot hold.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BAR_WIDTH = 24
_STRENGTHS = ((0.8, "very strong"), (0.6, "strong"), (0.4, "moderate"), (0.2, "weak"))


def visible(text: str) -> str:
    """`text` on one line, with its control characters spelt out so that nothing obeys them."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def strength(similarity: float) -> str:
    """A similarity in words, on the bands that are usual for a correlation."""
    if similarity <= 0:
        return "opposite" if similarity < 0 else "none"
    return next((words for floor, words in _STRENGTHS if round(similarity, 2) >= floor), "very weak")


def progress_bar(step: str, fraction: float | None) -> str:
    bar = "..." if fraction is None else f"[{'#' * round(fraction * _BAR_WIDTH):<{_BAR_WIDTH}}] {fraction:.0%}"
    return f"{visible(step)} {bar}"


def counted(count: int, noun: str) -> str:
    """Such as "1 rating" or "1,200 ratings"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
