"""`recommender promote`"""

from pathlib import Path

from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse

from ..output import say


def promote(run: str, /, *, warehouse: Path = DEFAULT_WAREHOUSE) -> None:
    """Make another run the current one: accept a held run, or roll back to an earlier one.

    Parameters
    ----------
    run
        The run's id, as `recommender status` lists it.
    warehouse
        The warehouse's folder.
    """
    from recommender.pipeline.forgetting import caught_up, refuse_if_holding
    from recommender.warehouse.export.exporting import Exports

    place, run_id = Warehouse(warehouse), Path(run).name
    place.run(run_id)  # before the lock, which would make a warehouse of a mistyped folder
    with caught_up(place) as writer:
        refuse_if_holding(place, run_id)
        earlier = place.current_or_none()
        writer.promote(run_id)
        before = f" Before, {earlier.name} was." if earlier and earlier.name != run_id else ""
        say(f"Run {run_id} is current.{before}")
        Exports(place).deliver_or_fail(say)
