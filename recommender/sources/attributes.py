"""Tables that describe items or users, with each column typed so that a model can learn from it."""

from collections.abc import Iterable
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.attribute_types import typed
from recommender.sources.formats import Source
from recommender.sources.frames import as_ids, as_text, clean_text, without_points
from recommender.sources.grid import Grid, Positions, chunk_of_columns, flags, matches, some_of
from recommender.sources.listings import open_grid, read_columns
from recommender.sources.names import SURE, is_summary, meaning, words
from recommender.sources.options import ReadOptions
from recommender.sources.part import check_rejected, is_absent, rejected_rows
from recommender.sources.reading import Role
from recommender.sources.text import BROKEN, legible
from recommender.sources.times import spelling
from recommender.wording import counted

_TITLES = ("title", "name", "titel", "titre", "titulo", "titolo", "label", "primarytitle")


class Attributes(NamedTuple):
    table: pa.Table
    rejected: pa.Table
    reading: str


def read_attributes(source: Source, role: Role, options: ReadOptions, rated: pa.Array | None = None) -> Attributes:
    """The id, an item's title, then the other columns. Of a repeated id, the last row is kept.

    `rated` is the ids that have ratings: the id column is the one that holds them.
    """
    with open_grid(source, options, role) as grid:
        if not grid.n_sampled:
            raise RecommenderError(f"it lists no {role}s.")
        columns, lines, malformed = read_columns(grid)
        texts = [position for position, column in enumerate(columns) if pa.types.is_string(column.type)]
        n_broken = int(np.any([matches(columns[position], BROKEN) for position in texts], axis=0).sum())
        columns = [legible(column) if position in texts else column for position, column in enumerate(columns)]
        key = _key(grid, columns, role, rated)
        ids = as_ids(columns[key])
        unnamed = np.flatnonzero(is_absent(ids))
        text = chunk_of_columns(dict(enumerate(columns)), 1).text(unnamed)
        no_id = rejected_rows(lines[unnamed], [f"no {role}"] * len(unnamed), text, pa.nulls(len(unnamed)))
        rejected = pa.concat_tables([malformed, no_id]).sort_by("line")
        check_rejected(rejected, len(ids) + len(malformed))
    kept = _last_of_each(ids)
    n_repeats = len(ids) - len(unnamed) - len(kept)
    if is_summary(last := ids[-1].as_py() or "") and (rated is None or last not in rated.to_pylist()):
        kept = kept[:-1]
    columns = [column.take(kept) for column in columns]
    table = {f"{role}_id": without_points(ids.take(kept).cast(pa.string()))}
    clauses = [grid.form, f"id {grid.label(key)}"]
    title = _title(grid, key) if role == "item" else None
    if role == "item":
        titles = table["item_id"] if title is None else clean_text(as_text(columns[title]))
        table["title"] = pc.if_else(pc.equal(titles, "").fill_null(True), table["item_id"], titles)
        clauses.append("no titles, so items are shown by their ids" if title is None else f"title {grid.label(title)}")
    if others := _other_columns(grid, columns, {key, title}, table):
        clauses.append(f"attributes {some_of(list(others))}")
    if n_broken:
        clauses.append(f"{counted(n_broken, 'row')} with broken characters (if most letters are, pass --encoding)")
    if n_repeats:
        clauses.append(f"kept the last row of {counted(n_repeats, 'repeated id')}")
    return Attributes(pa.table(table | others), rejected, "; ".join(clauses))


def _last_of_each(ids: pa.DictionaryArray) -> Positions:
    codes = np.asarray(ids.indices.fill_null(-1))
    last = len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]
    return np.sort(last[codes[last] >= 0])


def _other_columns(
    grid: Grid, columns: list[pa.Array], used: set[int | None], names: Iterable[str]
) -> dict[str, pa.Array]:
    taken = {name.lower() for name in names}  # SQL does not tell names apart by case
    others = {}
    for position, (header, column) in enumerate(zip(grid.header, columns, strict=True)):
        is_index = position == 0 and grid.has_header and not header
        if position not in used and not is_index and (values := typed(column, header)) is not None:
            stem = header or f"column_{position + 1}"
            name = next(name for name in chain([stem], (f"{stem}_{n}" for n in count(2))) if name.lower() not in taken)
            taken.add(name.lower())
            others[name] = values
    return others


def _key(grid: Grid, columns: list[pa.Array], role: Role, rated: pa.Array | None) -> int:
    meanings = list(map(meaning, grid.header))

    def doubt(position: int) -> int:
        kind, own = meanings[position]
        return own if kind == role else SURE - 1 if (kind, own) == ("id", 0) else 100 * SURE

    ranked = sorted(range(grid.width), key=doubt)
    if rated is None or not len(rated):
        return ranked[0]
    # Ratings may name their items by id, by ISBN or by title. A column of years or counts matches only by chance.
    likely = ranked[:50]
    matches = [
        np.count_nonzero(flags(pc.is_in(without_points(as_ids(columns[position]).dictionary), rated)))
        for position in likely
    ]
    if not max(matches):
        raise RecommenderError(
            f"it lists none of the rated {role}s. Its ids are like {as_text(columns[ranked[0]])[0].as_py()!r}, "
            f"and the ratings' like {rated[0].as_py()!r}."
        )
    return next(position for position, n_matches in zip(likely, matches, strict=True) if 2 * n_matches > max(matches))


def _title(grid: Grid, key: int) -> int | None:
    for wanted in _TITLES:
        for is_exact in (True, False):
            for position, name in enumerate(grid.header):
                parts = words(name.partition(":")[0])
                is_of_item = parts[-1:] == [wanted] and (meaning(name).kind == "item" or wanted == "title")
                if "".join(parts) == wanted if is_exact else is_of_item:
                    return position
    named = [
        at
        for kind in ("item", "name")
        for at, name in enumerate(grid.header)
        if meaning(name).kind == kind and at != key
    ]
    for position in named if grid.has_header else range(key + 1, grid.width):
        cells = [cell for cell in grid.samples[position] if cell]
        are_words = 2 * sum(
            any(map(str.isalpha, cell)) and "://" not in cell and not spelling(cell) for cell in cells
        ) > len(cells)
        is_short = sum(map(len, cells)) < 80 * len(cells)  # a description may be a name, or an essay
        if are_words and is_short and 2 * len(set(cells)) > len(cells):
            return position
    return None
