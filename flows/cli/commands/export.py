"""`recommender export`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from recommender.errors import RecommenderError
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

from ..output import say


def export(
    *url: str,
    table: Annotated[list[str] | None, Parameter(show_default=False)] = None,
    stop: bool = False,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Put the published tables in a database, a bucket or a folder. Its readers see one whole run at any moment.

    Parameters
    ----------
    url
        postgresql://HOST/NAME, sqlite:///FILE, s3://BUCKET/FOLDER, gs://BUCKET/FOLDER or a folder. By default, every
        destination that the warehouse remembers.
    table
        A table to export. May be repeated. By default recommendations, similar_items and items.
    stop
        Export nothing, and no longer remember the destination. What is there stays.
    warehouse
        The warehouse's folder.
    """
    from recommender.pipeline.forgetting import caught_up
    from recommender.warehouse.export.exporting import Exports

    if (stop or table) and not url:
        raise RecommenderError(f"{'--stop' if stop else '--table'} needs a destination's URL or folder.")
    place = Warehouse(warehouse)
    if not (stop and place.lock.exists()):
        place.current()  # before the lock, which would make a warehouse of a mistyped folder
    with caught_up(place):
        exports = Exports(place)
        if stop:
            for name in map(exports.give_up, url):
                say(f"Nothing more is exported to {name}, and `forget` no longer reaches it.")
            return
        names = exports.remember(url, table or ()) or list(exports.record)
        if not names:
            raise RecommenderError("Say where to export, as in `recommender export postgresql://HOST/NAME`.")
        exports.make_due(names)
        exports.deliver_or_fail(say, names)
