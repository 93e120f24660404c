"""`recommender preview`: how rating files are read, without running anything."""

from pathlib import Path

from recommender.errors import RecommenderError
from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..output import FOR_PEOPLE, Output, note, print_rows, rows_of, say
from ..reading import Reading

_SHOWN = 5
_BATCH = 100_000


def preview(
    *sources: str, output: Output = FOR_PEOPLE, reading: Reading = None, warehouse: Path = DEFAULT_WAREHOUSE
) -> None:
    """Show how rating files are read: layout, columns, scale, counts and rejects.

    --csv and --out give every tidy row. The account of the reading then goes to standard error.

    Parameters
    ----------
    sources
        Files, folders or globs.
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
    (note if output.format else say)("\n".join(collection.summary(ratings)))
    if output.format:
        output.write_tables(ratings.to_table(start, start + _BATCH) for start in range(0, len(ratings), _BATCH))
        return
    for table in (collection.rows, collection.rejected()):
        if len(table):
            say()
            print_rows(table.column_names, rows_of(table.slice(0, _SHOWN)))
