"""`recommender repair`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse
from recommender.wording import counted

from ..output import say


def repair(*, warehouse: Path = DEFAULT_WAREHOUSE) -> None:
    """Rebuild catalog.duckdb after the warehouse was moved or copied, so that other DuckDB clients can use it.

    recommender's own commands and its Python API need no repair.

    Parameters
    ----------
    warehouse
        The warehouse's folder.
    """
    from recommender.pipeline.forgetting import caught_up
    from recommender.warehouse.repair import repair_catalogs

    place = Warehouse(warehouse)
    if not place.runs():
        place.current()  # says that there is no run, before the lock makes a warehouse of a mistyped folder
    with caught_up(place) as writer:
        folders = repair_catalogs(writer)
    say(f"Rebuilt the catalog of {counted(len(folders), 'run')} in {place.root}.")
