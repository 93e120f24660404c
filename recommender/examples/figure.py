"""What an example gives."""

from typing import NamedTuple


class Figure(NamedTuple):
    """Where the tutorial slipped, `value` repeats the slip and `corrected` does not."""

    quantity: str
    value: float | str
    slip: str = ""
    corrected: float | None = None
