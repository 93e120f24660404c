"""Keeps large arrays in files, so that only those in use take memory.

The files have no names, so they go with their arrays, or with the process. The system could drop their pages by itself
when memory runs short; `release` does it sooner, so that a run's peak is what it needs.
"""

import ctypes
import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from recommender.kernels.arrays import Array, Indices, Mask
from recommender.kernels.sorting import gather

_PIECE = 1 << 22
_folders: "weakref.WeakKeyDictionary[mmap.mmap, Path]" = weakref.WeakKeyDictionary()


def paged(column: Array, folder: Path) -> Array:
    return _written([column], column, folder).reshape(column.shape)


def selected(column: Array, mask: Mask) -> Array:
    """`column[mask]`, which is paged if `column` is."""
    return _derived(column, lambda span: column[span][mask[span]])


def translated(column: Indices, table: Indices) -> Indices:
    """`table[column]`, likewise."""
    return _derived(column, lambda span: gather(table, column[span]))


def is_paged(column: Array) -> bool:
    return _pages_of(column) is not None


def release(*columns: Array | None) -> None:
    """Give back the memory of these paged columns or, with none named, of all. They are read again when needed."""
    for pages in map(_pages_of, columns) if columns else list(_folders):
        if pages is not None:
            pages.madvise(mmap.MADV_DONTNEED)


def trim_heap() -> None:
    """glibc keeps freed arrays of up to 32 MB for use again, which adds up to hundreds of megabytes."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _derived(column: Array, of_span: Callable[[slice], Array]) -> Array:
    if (pages := _pages_of(column)) is None:
        return of_span(slice(None))

    def piece(start: int) -> Array:
        release(column)
        return of_span(slice(start, start + _PIECE))

    return _written(map(piece, range(0, len(column), _PIECE)), column, _folders[pages])


def _written(pieces: Iterable[Array], like: Array, folder: Path) -> Array:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(np.ascontiguousarray(piece).data for piece in pieces)
        file.flush()
        if not file.tell():
            return np.empty(0, like.dtype)
        pages = mmap.mmap(file.fileno(), 0)
    _folders[pages] = folder
    return np.ndarray(len(pages) // like.itemsize, like.dtype, pages)


def _pages_of(column: Array | None) -> mmap.mmap | None:
    base: object = column
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, mmap.mmap) and base in _folders else None
