"""Where compiled kernels are kept, and when they are stale.

Numba looks only at a kernel's own file, though the code and constants that it imports are compiled into it.
"""

import ast
import hashlib
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba.core import caching

from recommender.folders import private_folder


@cache
def _source(module: str) -> tuple[bytes, set[str]]:
    """A module's digest, and the names that it imports from its own top-level package."""
    text, names = Path(sys.modules[module].__file__ or "").read_bytes(), set()
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
            names |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
    return hashlib.sha256(text).digest(), {name for name in names if name.split(".")[0] == module.split(".")[0]}


def _stamp(module: str) -> list[bytes]:
    reached, waiting = set(), {module}
    while waiting:
        reached |= waiting
        imported = {name for one in waiting for name in _source(one)[1]} - reached
        waiting = {name for name in imported if getattr(sys.modules.get(name), "__file__", None)}
    return [_source(name)[0] for name in sorted(reached)]


class _LastResort(caching.InTreeCacheLocator):  # type: ignore[misc]
    """For a read-only install, run by an account with no home."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._cache_path = str(private_folder() / "kernels" / self.get_suitable_cache_subpath(file))


class _Places(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _LastResort)


class _Index(caching.IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        """It names the classes of the arguments, which another version may have moved; then it is stale."""
        try:
            return super()._load_index()
        except (ImportError, AttributeError):
            return {}


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Places

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Index(self.cache_path, self._impl.filename_base, _stamp(function.__module__))
