"""Users of whom an ingest keeps no trace."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.frames import without_points

_MOST_PIECES = 24  # words and signs in one id


@dataclass(frozen=True)
class Dropped:
    """A test rather than a list, as the ids themselves may not be on record. False where it drops nobody."""

    key: str = ""  # changes whenever the users do, and holds no id
    among: Callable[[pa.Array], pa.BooleanArray] = lambda ids: pa.repeat(False, len(ids))

    @classmethod
    def named(cls, users: Iterable[str] | pa.Array) -> "Dropped":
        given = pa.array(users, pa.string())
        if not len(given):
            return cls()
        listed = pa.concat_arrays([given, without_points(given)]).unique().sort()
        key = hashlib.sha256(json.dumps(listed.to_pylist()).encode()).hexdigest()
        return cls(key, lambda ids: pc.is_in(ids, listed))

    def hidden_in(self, text: str) -> str:
        """The text with … for these users. An id may have any characters, so each run of words and signs is tried."""
        if not self:
            return text
        pieces = re.findall(r"(?s)\w+|.", text.encode(errors="replace").decode())
        spans = [(start, start + n) for n in range(1, _MOST_PIECES + 1) for start in range(len(pieces) - n + 1)]
        found = self.among(pa.array(["".join(pieces[start:stop]) for start, stop in spans], pa.string()))
        for start, stop in compress(spans, found.to_pylist()):
            pieces[start:stop] = ["…", *[""] * (stop - start - 1)]
        return "".join(pieces)

    def __bool__(self) -> bool:
        return bool(self.key)

    def __or__(self, other: "Dropped") -> "Dropped":
        if not (self and other):
            return self or other
        return Dropped(self.key + other.key, lambda ids: pc.or_(self.among(ids), other.among(ids)))


NOBODY = Dropped()
