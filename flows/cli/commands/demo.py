"""`recommender demo`"""

from pathlib import Path
from typing import TYPE_CHECKING

from recommender.warehouse.layout import Warehouse

from ..launch import launch
from ..output import note, say
from .recommend import recommend

if TYPE_CHECKING:
    from recommender.pipeline.config import RunSettings

DEMO_WAREHOUSE = Path("demo-warehouse")
SOURCES_FOLDER = "demo-sources"


def demo(*, seed: int = 0, warehouse: Path = DEMO_WAREHOUSE) -> None:
    """Run everything on a generated catalogue with planted tastes, and show the leaderboard and a user's list.

    Parameters
    ----------
    seed
        Another seed gives another catalogue.
    warehouse
        The folder to publish in. The generated files go there too.
    """
    place = Warehouse(warehouse)
    # Forced: another seed is another data set, though its file has the same name.
    outcome = launch(lambda: _generate(place, seed), place, force=True)
    user = _first_user(outcome.folder)
    say(f"\nThe list for user {user}:\n")
    recommend(user, warehouse=warehouse)


def _generate(warehouse: Warehouse, seed: int) -> "RunSettings":
    from recommender.generation import write_demo
    from recommender.pipeline.config import load_settings

    folder = warehouse.root / SOURCES_FOLDER
    settings = load_settings(None, {"sources": [folder / "ratings.csv"], "items": folder / "items.csv", "seed": seed})
    note("Generating a catalogue and its ratings.")
    folder.mkdir(parents=True, exist_ok=True)
    write_demo(folder, seed)
    return settings


def _first_user(run_folder: Path) -> str:
    import pyarrow.parquet as pq

    from recommender.warehouse.tables import table_path

    return str(pq.ParquetFile(table_path(run_folder, "users")).read(["user_id"])["user_id"][0])
