"""`recommender preview`: how files of ratings or events are read, without running anything."""

from pathlib import Path
from typing import TYPE_CHECKING

from recommender.errors import RecommenderError
from recommender.sources.options import ReadOptions
from recommender.warehouse.layout import DEFAULT_WAREHOUSE

from ..output import FOR_PEOPLE, Output, note, print_rows, rows_of, say
from ..reading import Reading
from ..run_options import DEFAULT_CONFIG, RunOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from recommender.dataset.events import Events

_SHOWN = 5
_BATCH = 100_000


def preview(
    *sources: str,
    query: str | None = None,
    output: Output = FOR_PEOPLE,
    toml: bool = False,
    config: Path | None = None,
    reading: Reading = None,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Show how files of ratings or events are read: layout, columns, scale, counts and rejects.

    --csv and --out give every tidy row. The account of the reading then goes to standard error, as with --toml.

    Parameters
    ----------
    sources
        Files, folders, globs or URLs, or - for standard input. By default, those in the settings.
    query
        The SQL that gives the rows of a source that is a database.
    toml
        Print the reading as a section for recommender.toml, which pins it.
    config
        A file of settings, which flags override. By default recommender.toml, if there is one.
    warehouse
        Never written to. A warehouse inside a source folder is not read as ratings.
    """
    from recommender.sources.collection import Collection, pinned
    from recommender.sources.gathering import Gatherer
    from recommender.sources.input_files import input_files
    from recommender.sources.reading import as_toml
    from recommender.sources.remote.arguments import requests_for
    from recommender.sources.remote.fetching import fetched_for_now, in_fixed_order

    if toml and output.format:
        raise RecommenderError("Give --toml or else --csv or --out, not both.")
    if config or DEFAULT_CONFIG.is_file():
        settings = RunOptions(config=config, query=query).settings(sources, reading)
        options: ReadOptions = settings.reading
        requests = settings.requests()
    elif sources:
        options, requests = reading or ReadOptions(), requests_for(sources, query=query)
    else:
        raise RecommenderError("Name a file, a folder or a glob, as in: recommender preview ratings.csv")
    attributes = [one for one in (requests.items, requests.users) if one.argument and not one.query]
    with fetched_for_now([*requests.sources, requests.test, *attributes, *requests.exclude]) as fetched:
        files = input_files(
            fetched.locals(requests.sources),
            fetched.local(requests.test),
            fetched.locals(attributes),
            [*fetched.locals(requests.exclude), warehouse],
        )
        pieces, test_pieces = Gatherer(options).gather(*files, others=files[1])
        collection = Collection(pieces, options)
        events = in_fixed_order(collection.events(), requests.sources, note)
    (note if output.format or toml else say)(fetched.named("\n".join(collection.summary(events))))
    if toml:
        print(as_toml(pinned([*pieces, *test_pieces], options)))
    elif output.format:
        shown = events.ratings if events.is_all_rated and events.kinds is None and events.ratings else events
        output.write_tables(_batch(shown, start) for start in range(0, len(shown), _BATCH))
    else:
        rows = collection.rows
        if events.is_all_rated:
            rows = rows.rename_columns([name.replace("occurred_at", "rated_at") for name in rows.column_names])
        for table in filter(len, (rows, fetched.named_table(collection.rejected()))):
            say()
            print_rows(table.column_names, rows_of(table.slice(0, _SHOWN)))


def _batch(events: "Events", start: int) -> "pa.Table":
    table = events.to_table(start, start + _BATCH)
    return table if events.ratings else table.drop_columns("rating")
