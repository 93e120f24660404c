"""`recommender generate`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from recommender.errors import RecommenderError
from recommender.warehouse.layout import DEFAULT_WAREHOUSE
from recommender.wording import counted

from ..output import say


def generate(
    out: Path,
    /,
    *,
    users: int | None = None,
    items: int | None = None,
    ratings: int | None = None,
    missing_share: float | None = None,
    seed: int = 0,
    events: bool = False,
    uniform: bool = False,
    scale: Annotated[tuple[int, int] | None, Parameter(allow_leading_hyphen=True)] = None,
    layout: Literal["long", "users-in-rows", "items-in-rows"] = "long",
    catalogue: Path | None = None,
    force: bool = False,
    warehouse: Path = DEFAULT_WAREHOUSE,
) -> None:
    """Write synthetic ratings or events, with planted tastes, trends and order, or pure noise.

    Parameters
    ----------
    out
        The file to write: .csv, .tsv, either with .gz, or .parquet.
    users
        How many users. By default 1,000, or a number that suits --ratings.
    items
        How many items. By default 600, or a number that suits --ratings.
    ratings
        Exactly how many ratings, or events. By default 40 a user.
    missing_share
        In place of --ratings: the share of all cells left unrated, such as 0.3.
    seed
        The same seed and sizes give the same file.
    events
        A log of views, carts and purchases, with repeats, in place of ratings.
    uniform
        Whole ratings with no pattern, under readable names.
    scale
        The lowest and highest rating for --uniform. By default 1 5.
    layout
        One rating a row, or a wide table.
    catalogue
        Also write the items' titles and genres to this file, for `run --items`.
    force
        Replace files that exist.
    warehouse
        Not used here; every command accepts it.
    """
    from recommender import generation
    from recommender.generation import files, sizes

    from ...session import prefect_session

    size = sizes.complete_sizes(users, items, ratings, missing_share)
    if events and (uniform or scale or missing_share is not None):
        raise RecommenderError("--uniform, --scale and --missing-share describe ratings, and do not go with --events.")
    if scale and not uniform:
        raise RecommenderError("--scale goes with --uniform. Planted ratings run from 1 to 5.")
    if catalogue and catalogue.resolve() == out.resolve():
        raise RecommenderError("The catalogue needs a file of its own.")
    for path in filter(None, (out, catalogue)):
        files.check_destination(path, overwrite=force)
    if uniform:
        generated = generation.uniform(*size, seed, scale or (1, 5))
    else:
        generated = (generation.events if events else generation.planted)(*size, seed)
    files.check_layout(generated, layout)
    with prefect_session():
        from ...generating import generate_files

        generate_files(generated, out, layout, catalogue)
    shape = f"{counted(len(generated.user_ids), 'user')} and {counted(len(generated.item_attributes), 'item')}"
    say(f"Wrote {counted(generated.n_ratings, generated.noun)} for {shape} to {out}.")
    if catalogue:
        say(f"Wrote the catalogue to {catalogue}.")
