"""`recommender forget`"""

from pathlib import Path

from recommender.errors import RecommenderError
from recommender.warehouse.layout import DEFAULT_WAREHOUSE, Warehouse
from recommender.wording import counted

from ..imports import Imports, import_all
from ..output import note, say


def forget(*user: str, start_over: bool = False, warehouse: Path = DEFAULT_WAREHOUSE, imports: Imports = ()) -> int:
    """Remove users from the warehouse, and keep them out of every later run.

    The current run is made again without them, from its own data, and the other runs that hold them are removed.
    It cannot be undone. The sources are not changed.

    Parameters
    ----------
    user
        The users' ids, as in the table users. Name them all at once: each call costs a run.
    start_over
        If the record of forgotten users is lost, begin a new one. Name everyone who was on it again.
    warehouse
        The warehouse's folder.
    """
    from recommender.pipeline import forgetting

    import_all(imports)
    if not user or not all(one.strip() for one in user):
        raise RecommenderError("Name the users to forget, as in `recommender forget 42 57`. No id may be empty.")
    place = Warehouse(warehouse)
    if not (place.lock.exists() or place.runs()):
        place.current()  # says that there is no run, before the lock makes a warehouse of a mistyped folder
    # First, as no later writer would do it: a `forget` that is cut short has either done this, or not begun.
    left_in_prefect = _erase_from_prefect()
    erasure = forgetting.forget(place, user, start_over)

    say(f"Forgot {counted(len(set(user)), 'user')}, who will be left out of every later run.")
    if erasure.removed:
        say(f"Removed {counted(len(erasure.removed), 'run')} that held them. The figures stay in the history.")
    else:
        say("No kept run held them. Check the ids, if you expected one to.")
    if erasure.rebuilt:
        say(f"Run {erasure.rebuilt} is current: everyone else's lists, made again without them.")
    elif erasure.removed and not place.current_or_none():
        say("No run is published now: there was nobody else.")
    for line in (*left_in_prefect, *erasure.failed_exports):
        note(line)
    return 1 if left_in_prefect or erasure.failed_exports else 0


def _erase_from_prefect() -> list[str]:
    """Gives what could not be erased. Trouble there must not keep the users in the warehouse."""
    from ...records import erase_released_records

    try:
        return erase_released_records()
    except RecommenderError as error:
        return [str(error)]
