"""Files that say what never to recommend, or whom to forget."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.frames import as_ids
from recommender.sources.grid import some_of
from recommender.sources.listings import open_grid, read_columns
from recommender.sources.names import meaning
from recommender.sources.options import ReadOptions
from recommender.sources.part import UNDECODABLE, check_rejected, id_faults


class Exclusions(NamedTuple):
    items: pa.Array  # never recommended to anyone
    pairs: pa.Table  # user_id, item_id: never recommended to that user
    users: pa.Array  # dropped at ingest


def read_exclusions(paths: Iterable[str | Path], options: ReadOptions | None = None) -> Exclusions:
    """Each file's header says which kind it is: an item column, a user column, or both."""
    empty = pa.table(dict.fromkeys(("user_id", "item_id"), pa.array([], pa.string())))
    items, pairs, users = [empty.select([1])], [empty], [empty.select([0])]
    for path in paths:
        table = _read(path, options or ReadOptions())
        for kind in (items, pairs, users):
            if table.schema == kind[0].schema:
                kind.append(table)
    return Exclusions(pa.concat_tables(items)[0].unique(), pa.concat_tables(pairs), pa.concat_tables(users)[0].unique())


def _read(path: str | Path, options: ReadOptions) -> pa.Table:
    with open_grid(path, options, "exclusion") as grid:
        if not grid.width:
            return pa.table({})
        meanings = list(map(meaning, grid.header))
        surest = {role: min((one for one in meanings if one.kind == role), default=None) for role in ("user", "item")}
        chosen = {role: [at for at, one in enumerate(meanings) if one == best] for role, best in surest.items() if best}
        # Dropping a user is too grave to follow from a table whose other column might be the items.
        unknown = [
            name for name, one in zip(grid.header, meanings, strict=True) if name and one.kind in ("", "id", "event")
        ]
        if list(chosen) == ["user"] and any("reason" not in name.lower() for name in unknown):
            raise RecommenderError(
                f"it could list users to drop, or pairs whose item is in {some_of([repr(name) for name in unknown])}. "
                "Keep only the user column, or head the item column item_id."
            )
        if not chosen or any(len(found) > 1 for found in chosen.values()):
            raise RecommenderError(
                "its header must say what to exclude: item_id for items, user_id alone for users to drop, "
                "or both for user-item pairs."
            )
        if not grid.n_sampled:
            return pa.table({})
        columns, lines, rejected = read_columns(grid)
        check_rejected(rejected, len(lines) + len(rejected), allowed=0)
        table = pa.table({f"{role}_id": as_ids(columns[found[0]]).cast(pa.string()) for role, found in chosen.items()})
        for role, ids in zip(chosen, table.columns, strict=True):
            if id_faults(ids)[UNDECODABLE].any():
                raise RecommenderError(f"{UNDECODABLE}. Name its --encoding.")
            if ids.null_count:
                raise RecommenderError(f"line {lines[ids.to_pylist().index(None)]} has no {role}.")
        return table
