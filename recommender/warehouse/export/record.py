"""The destinations that a warehouse remembers, and which of them are behind."""

import json
from dataclasses import asdict, dataclass, field

from recommender.errors import RecommenderError
from recommender.folders import DESTINATIONS_FILE
from recommender.warehouse import durable
from recommender.warehouse.layout import Warehouse

DEFAULT_TABLES = ("recommendations", "similar_items", "items")


@dataclass
class Remembered:
    tables: list[str] = field(default_factory=lambda: list(DEFAULT_TABLES))
    run_id: str | None = None  # of its last export
    due: bool = False  # noted before the work starts, so that a kill leaves it noted
    erasing: bool = False  # it may hold a user who has since been forgotten
    touched: bool = False  # something may have been written there
    problem: str | None = None


def read_record(warehouse: Warehouse) -> dict[str, Remembered]:
    """By URL without its secret, or by folder."""
    file = warehouse.root / DESTINATIONS_FILE
    try:
        return {name: Remembered(**fields) for name, fields in json.loads(file.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise RecommenderError(
            f"{file}, the list of where this warehouse exports to, is damaged. Delete it, and export to each again."
        ) from None


def write_record(warehouse: Warehouse, record: dict[str, Remembered]) -> None:
    file = warehouse.root / DESTINATIONS_FILE
    if record or file.exists():
        draft = warehouse.work_folder / DESTINATIONS_FILE
        draft.write_text(json.dumps({name: asdict(one) for name, one in record.items()}, indent=2), encoding="utf-8")
        durable.sync(draft)
        durable.move(draft, file)


def export_alerts(warehouse: Warehouse, is_writing: bool) -> list[str]:
    """For `status`. An export that is under way is no alarm, unless the one before it failed."""
    try:
        record = read_record(warehouse)
    except RecommenderError as error:
        return [str(error)]
    return [failure_of(name, one) for name, one in record.items() if one.due and (one.problem or not is_writing)]


def failure_of(name: str, remembered: Remembered) -> str:
    reason = (remembered.problem or "It was interrupted.").removeprefix(f"{name}: ")
    erasing = " It may still hold a forgotten user." if remembered.erasing and remembered.touched else ""
    return (
        f"The export to {name} failed: {reason}{erasing} The next run tries again, as does `recommender export`; "
        "`recommender export URL --stop` gives it up."
    )
