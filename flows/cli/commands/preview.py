"""`recommender preview`: how rating files are read, without running anything."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..output import note, print_rows, say
from ..reading import Reading

if TYPE_CHECKING:
    import pyarrow as pa

_SHOWN = 5
_BATCH = 100_000


def preview(*sources: str, csv: bool = False, reading: Reading = None, warehouse: Path = DEFAULT_WAREHOUSE) -> None:
    """Show how rating files are read: layout, columns, scale, counts and rejects.

    Parameters
    ----------
    sources
        Files, folders or globs.
    csv
        Print every tidy row as CSV. The account of the reading then goes to standard error.
    warehouse
        Never written to. A warehouse inside a source folder is not read as ratings.
    """
    from recommender.dataset.ratings import Ratings
    from recommender.sources.ratings import read_files
    from recommender.sources.sources import find_sources

    if not sources:
        raise RecommenderError("Name a file, a folder or a glob, as in: recommender preview ratings.csv")
    options = reading or ReadOptions()
    collection = read_files(find_sources(sources, without=[warehouse]), options)
    ratings = Ratings.from_rows(collection.rows, scale=options.scale)
    (note if csv else say)("\n".join(collection.summary(ratings)))
    if csv:
        tables = (ratings.to_table(start, start + _BATCH) for start in range(0, len(ratings), _BATCH))
        print_rows(ratings.to_table(0, 0).column_names, (row for table in tables for row in _rows(table)), csv=True)
        return
    for table in (collection.rows, collection.rejected()):
        if len(table):
            say()
            print_rows(table.column_names, _rows(table.slice(0, _SHOWN)))


def _rows(table: "pa.Table") -> Iterator[tuple[object, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)
