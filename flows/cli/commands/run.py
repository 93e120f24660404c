"""`recommender run`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

from ..launch import launch
from ..reading import Reading
from ..run_options import RunOptions


def run(
    *source: str,
    options: RunOptions | None = None,
    reading: Reading = None,
    force: bool = False,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> int:
    """Fit, evaluate and publish, from rating files.

    Parameters
    ----------
    source
        Rating files, folders, globs or URLs, or - for standard input.
    force
        Publish even if the gate would hold the run back. Output checks still apply.
    warehouse
        The folder to publish in.
    """
    outcome = launch(lambda: (options or RunOptions()).settings(source, reading), Warehouse(warehouse), force)
    return 1 if outcome.held or outcome.failed_exports else 0
