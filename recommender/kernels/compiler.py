"""The one way that a loop is compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from recommender.kernels.caching import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# A loop that writes is compiled twice, with vectors and without, and the arrays' addresses decide which one runs.
# So it may not be reordered: the two would round differently, and a result would vary from run to run.
_FAST_MATH = {"contract", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. It releases the GIL, so `threads.in_parallel` can spread it."""
    compiled = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    compiled._cache = KernelCache(function)  # where `cache=True` would put Numba's own
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel's inner loop, pasted into its callers."""
    return cast(Function, numba.njit(function, inline="always", fastmath=_FAST_MATH, error_model="numpy"))


def reordered(function: Function) -> Function:
    """A piece of a kernel that may add in any order, so that its sums vectorize. It must write to no array."""
    return cast(
        Function, numba.njit(function, forceinline=True, fastmath={*_FAST_MATH, "reassoc"}, error_model="numpy")
    )


@cache
def _announce(module: str) -> None:
    logging.getLogger("recommender").info("Compiling the %s kernels (first use only)", module.rpartition(".")[2])


class _CompileAnnouncer(event.Listener):  # type: ignore[misc]
    """Says why a first run pauses."""

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith(__name__.rpartition(".")[0]):
            _announce(module)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileAnnouncer())
