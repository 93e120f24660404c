"""Files that say what never to recommend, or whom to forget."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from recommender.errors import RecommenderError
from recommender.sources.frames import as_ids
from recommender.sources.grid import is_absent, matches, some_of
from recommender.sources.listings import open_grid, read_columns
from recommender.sources.names import meaning
from recommender.sources.options import ReadOptions
from recommender.sources.part import UNDECODABLE, check_rejected
from recommender.sources.text import BROKEN


class Exclusions(NamedTuple):
    items: pa.Array  # never recommended to anyone
    pairs: pa.Table  # user_id, item_id: never recommended to that user
    users: pa.Array  # dropped at ingest


def read_exclusions(paths: Iterable[str | Path], options: ReadOptions | None = None) -> Exclusions:
    """Each file's header says which kind it is: an item column, a user column, or both."""
    tables = [_read(path, options or ReadOptions()) for path in paths]

    def joined(*names: str) -> pa.Table:
        empty = pa.schema(dict.fromkeys(names, pa.string())).empty_table()
        return pa.concat_tables([empty, *(table for table in tables if table.schema == empty.schema)])

    return Exclusions(joined("item_id")[0].unique(), joined("user_id", "item_id"), joined("user_id")[0].unique())


def _read(path: str | Path, options: ReadOptions) -> pa.Table:
    with open_grid(path, options, "exclusion") as grid:
        if not grid.width:
            return pa.table({})
        meanings = list(map(meaning, grid.header))
        surest = {role: min((one for one in meanings if one.kind == role), default=None) for role in ("user", "item")}
        chosen = {role: [at for at, one in enumerate(meanings) if one == best] for role, best in surest.items() if best}
        # Dropping a user is too grave to follow from a table whose other column might be the items.
        unknown = [repr(name) for name in grid.header if name and meaning(name).kind in ("", "id", "event")]
        if list(chosen) == ["user"] and any("reason" not in name.lower() for name in unknown):
            raise RecommenderError(
                f"it could list users to drop, or pairs whose item is in {some_of(unknown)}. "
                "Keep only the user column, or head the item column item_id."
            )
        if not chosen or any(len(found) > 1 for found in chosen.values()):
            raise RecommenderError(
                "its header must say what to exclude: item_id for items, user_id alone for users to drop, "
                "or both for user-item pairs."
            )
        if not grid.n_sampled:
            return pa.table({})
        rows, rejected = read_columns(grid)
        check_rejected(rejected, len(rows.lines) + len(rejected), allowed=0)
        ids = {role: as_ids(rows.columns[found[0]]).cast(pa.string()) for role, found in chosen.items()}
        for role, column in ids.items():
            if matches(column, BROKEN).any():
                raise RecommenderError(f"{UNDECODABLE}. Name its --encoding.")
            if column.null_count:
                raise RecommenderError(f"line {rows.lines[is_absent(column)][0]} has no {role}.")
        return pa.table({f"{role}_id": column for role, column in ids.items()})
