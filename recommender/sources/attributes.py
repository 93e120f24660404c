"""Tables that describe items or users, with each column typed so that a model can learn from it."""

from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.attribute_types import typed
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.formats import Source
from recommender.sources.frames import as_ids, as_text, clean_text, without_points
from recommender.sources.grid import Grid, is_absent, matches, some_of
from recommender.sources.listings import open_grid, read_columns
from recommender.sources.names import SURE, is_summary, meaning, words
from recommender.sources.options import ReadOptions
from recommender.sources.part import check_rejected, rejected_without, rejects, rows_without
from recommender.sources.text import BROKEN, legible
from recommender.sources.times import spelling
from recommender.wording import counted


class Attributes(NamedTuple):
    table: pa.Table
    rejected: pa.Table
    account: str


def read_attributes(
    source: Source, role: str, options: ReadOptions, rated: pa.Array | None = None, dropped: Dropped = NOBODY
) -> Attributes:
    """The id, an item's title, then the other columns. Of a repeated id, the last row is kept.

    `rated` is the ids that have ratings: the id column is the one that holds them.
    """
    with open_grid(source, options, role) as grid:
        if not grid.n_sampled:
            raise RecommenderError(f"it lists no {role}s.")
        rows, malformed = read_columns(grid)
        n_broken = int(np.any([matches(one, BROKEN) for one in rows.columns if one.type == pa.string()], axis=0).sum())
        columns = [legible(column) if column.type == pa.string() else column for column in rows.columns]
        key = _key(grid, columns, role, rated)
        ids = as_ids(columns[key])
        unnamed = rejects(rows, {f"no {role}": is_absent(ids)}, np.flatnonzero(is_absent(ids)))
        rejected = pa.concat_tables([malformed, unnamed]).sort_by("line")
        check_rejected(rejected, len(ids) + len(malformed))
    kept = np.sort(len(ids) - 1 - np.unique(np.asarray(ids.indices.fill_null(-1))[::-1], return_index=True)[1])
    kept = kept[~is_absent(ids)[kept]]
    n_repeats = len(ids) - len(unnamed) - len(kept)
    if is_summary(last := ids[-1].as_py() or "") and (rated is None or last not in rated.to_pylist()):
        kept = kept[:-1]
    found = {f"{role}_id": without_points(ids.take(kept).cast(pa.string()))}
    clauses, title = [grid.form, f"id {grid.label(key)}"], _title(grid, key) if role == "item" else None
    if role == "item":
        titles = found["item_id"] if title is None else clean_text(as_text(columns[title].take(kept)))
        found["title"] = pc.if_else(pc.equal(titles, "").fill_null(True), found["item_id"], titles)
        clauses.append("no titles, so items are shown by their ids" if title is None else f"title {grid.label(title)}")
    taken, others = set(found), {}
    for position, (header, column) in enumerate(zip(grid.header, columns, strict=True)):
        is_index = position == 0 and grid.has_header and not header
        if position not in (key, title) and not is_index and (values := typed(column.take(kept), header)) is not None:
            stem = header or f"column_{position + 1}"
            name = next(name for name in chain([stem], (f"{stem}_{n}" for n in count(2))) if name.lower() not in taken)
            taken.add(name.lower())  # SQL does not tell names apart by case
            others[name] = values
    table = pa.table(found | others)
    if role == "user" and dropped:
        table, rejected = rows_without(table, dropped), rejected_without(rejected, dropped)
    notes = {
        f"attributes {some_of(list(others))}": len(others),
        f"{counted(n_broken, 'row')} with broken characters (if most letters are, pass --encoding)": n_broken,
        f"kept the last row of {counted(n_repeats, 'repeated id')}": n_repeats,
        counted(len(rejected), "rejected row"): len(rejected),
    }
    return Attributes(table, rejected, "; ".join([*clauses, *filter(notes.get, notes)]))


def _key(grid: Grid, columns: list[pa.Array], role: str, rated: pa.Array | None) -> int:
    meanings = map(meaning, grid.header)
    ranks = [one.rank if one.kind == role else SURE - 1 if one == ("id", 0) else 100 for one in meanings]
    likely = sorted(range(grid.width), key=ranks.__getitem__)[:50]
    if rated is None or not len(rated):
        return likely[0]
    # Ratings may name their items by id, by ISBN or by title. A column of years or counts matches only by chance.
    n_held = {at: pc.is_in(without_points(as_ids(columns[at]).dictionary), rated).true_count for at in likely}
    if not (most := max(n_held.values())):
        raise RecommenderError(
            f"it lists none of the rated {role}s. Its ids are like {as_text(columns[likely[0]])[0].as_py()!r}, "
            f"and the ratings' like {rated[0].as_py()!r}."
        )
    return next(position for position in likely if 2 * n_held[position] > most)


def _title(grid: Grid, key: int) -> int | None:
    """A column that is called the title or the name, or else one that names items and holds varied words."""
    names = [words(name.partition(":")[0]) for name in grid.header]
    kinds = [meaning(name).kind for name in grid.header]
    for wanted in ("title", "name", "label"):
        called = [at for at, name in enumerate(names) if name[-1:] == [wanted] or "".join(name) == wanted]
        fitting = [at for at in called if names[at] == [wanted] or wanted == "title" or kinds[at] == "item"]
        if fitting:
            return min(fitting, key=lambda at: names[at] != [wanted])
    named = [at for kind in ("item", "name") for at in range(grid.width) if kinds[at] == kind and at != key]
    for position in named if grid.has_header else range(key + 1, grid.width):
        cells = [cell for cell in grid.samples[position] if cell]
        n_worded = sum(any(map(str.isalpha, cell)) and "://" not in cell and not spelling(cell) for cell in cells)
        is_short = sum(map(len, cells)) < 80 * len(cells)  # a description may be a name, or an essay
        if is_short and 2 * min(n_worded, len(set(cells))) > len(cells):
            return position
    return None
