"""The map between ids (the user's text) and indices (positions in the library's arrays)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.kernels.arrays import Array, Hashes, Indices
from recommender.kernels.hashing import hash_texts
from recommender.kernels.sorting import joined

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids, sorted by their UTF-8 bytes as DuckDB sorts them, so that indices do not depend on row order."""

    text: pa.StringArray

    @classmethod
    def encode(cls, column: pa.ChunkedArray, also: pa.ChunkedArray | None = None) -> tuple["Ids", Indices]:
        """The ids that occur in `column` or in `also`, and the index of each entry of `column`."""
        coded = column.unify_dictionaries() if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        words = (coded.chunk(0).dictionary if coded.num_chunks else pa.array([])).cast(pa.string())
        codes = [chunk.indices.to_numpy() for chunk in coded.chunks]
        used = np.zeros(len(words), np.bool_)
        for chunk_codes in codes:
            used[chunk_codes] = True
        listed = [] if also is None else also.cast(pa.string()).chunks
        ids = cls(pc.unique(pa.chunked_array([words.filter(used), *listed], pa.string())).sort())
        index_of_code = ids.indices(words)
        return ids, joined(codes, index_of_code.take, np.int32)

    def __len__(self) -> int:
        return len(self.text)

    def indices(self, ids: Iterable[Any]) -> Indices:
        """The index of each id, or UNKNOWN."""
        asked = as_text(ids)
        if not 0 < len(asked) < len(self):
            return np.array(pc.index_in(asked, value_set=self.text).fill_null(UNKNOWN), np.int32)
        # Hashing all the ids again for each batch of users would take time that grows as their square.
        places = np.minimum(np.array(pc.search_sorted(self.text, asked).fill_null(0), np.int32), len(self) - 1)
        return np.where(np.array(pc.equal(self.take(places), asked).fill_null(False)), places, np.int32(UNKNOWN))

    def take(self, indices: Array) -> pa.StringArray:
        return self.text.take(indices)

    def coded(self, indices: Indices) -> pa.DictionaryArray:
        """Like `take`, without copying any text."""
        return pa.DictionaryArray.from_arrays(indices, self.text, safe=False)

    def hashes(self, seed: int) -> Hashes:
        """A number for each id that depends on its text and the seed alone."""
        text = self.text.cast(pa.large_string())
        _, offsets, data = text.buffers()
        out = np.empty(len(text), np.uint64)
        starts = np.frombuffer(offsets, np.int64)[text.offset :].copy()
        hash_texts(starts, np.frombuffer(data or b"", np.uint8).copy(), seed, out)
        return out


def as_text(ids: Iterable[Any]) -> pa.Array | pa.ChunkedArray:
    """Ids as Arrow text. An id typed as a number finds its text."""
    if not isinstance(ids, pa.Array | pa.ChunkedArray):
        ids = pa.array([str(one) for one in ids] if isinstance(ids, list | tuple) else ids)
    return ids.cast(pa.string())  # type: ignore[attr-defined]
