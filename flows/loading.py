"""Makes loading libraries quicker."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Loading libraries makes many objects and no garbage; looking for some takes a fifth of the time."""
    atexit.register(gc.freeze)  # nor is any worth looking for on the way out
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
