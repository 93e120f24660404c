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
    from recommender.warehouse.repair import repair_catalogs

    place = Warehouse(warehouse)
    say(f"Rebuilt the catalog of {counted(len(repair_catalogs(place)), 'run')} in {place.root}.")
