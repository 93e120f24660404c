"""The flags that `run` and `serve` share."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from recommender.sources.options import ReadOptions

from .output import note

if TYPE_CHECKING:
    from recommender.pipeline.config import RunSettings

DEFAULT_CONFIG = Path("recommender.toml")
_Repeated = Annotated[list[str], Parameter(show_default=False)]


@Parameter(name="*", group=Group("Run", sort_key=0))
@dataclass
class RunOptions:
    items: str | None = None
    "A file of items, with titles and attributes. Only these are recommended."
    users: str | None = None
    "A file of users and their attributes."
    test: str | None = None
    "Ratings to test on, in place of a split. No model learns from them."
    query: str | None = None
    "The SQL that gives the rows of a source that is a database."
    items_query: str | None = None
    "The SQL that gives the items, from the database that --items names, or else the sources'."
    users_query: str | None = None
    "The same for the users."
    export: _Repeated = field(default_factory=list)
    "A database's URL, a bucket's URL or a folder to export each published run to. May be repeated."
    table: _Repeated = field(default_factory=list)
    "A table to export. May be repeated. By default recommendations, similar_items and items."
    models: str | None = None
    "The models to compare, such as als,item_knn, or your own as package.module:Class."
    split: str | None = None
    "time, latest, random, users or kfold. By default time if enough users come back, else latest or random."
    test_size: float | None = None
    "The share of the rows to test on. By default 0.2, or 0.1 where the run chooses one cut-off."
    weights: str | None = None
    "How much each kind of event counts, such as view=1,purchase=5; 0 drops it. By default rarer kinds count more."
    repeats: Annotated[bool | None, Parameter(negative="--no-repeats")] = None
    "Whether a list may hold what the user already has. By default only for events, if users come back to items."
    top: int | None = None
    "The length of each user's list. By default 10."
    seed: int | None = None
    "Decides everything that is random. By default 0."
    where: str | None = None
    "A SQL condition on the items table that recommended items must meet, such as 'stock > 0'."
    exclude: _Repeated = field(default_factory=list)
    "A file of items or user-item pairs never to recommend, or of users to drop. May be repeated."
    max_per: _Repeated = field(default_factory=list)
    "ATTRIBUTE=N: at most N items in a list that share a value of it, such as author=2. May be repeated."
    same_item: _Repeated = field(default_factory=list)
    "An attribute, such as title, by which two items are editions of one thing. May be repeated."
    new_slots: int | None = None
    "Places in each list for items too new to have a history."
    set: _Repeated = field(default_factory=list)
    "Any setting, as NAME=VALUE, such as als.factors=64. May be repeated."
    config: Path | None = None
    "A file of settings, which flags override. By default recommender.toml, if there is one."

    def settings(self, sources: tuple[str, ...], reading: ReadOptions | None) -> "RunSettings":
        from recommender.pipeline.config import load_settings

        flags = {flag.name: getattr(self, flag.name) for flag in fields(self) if flag.name not in ("set", "config")}
        flags |= {"sources": list(sources), "reading": reading and reading.model_dump(exclude_unset=True)}
        flags["export_tables"] = flags.pop("table")
        config = self.config
        if config is None and DEFAULT_CONFIG.is_file():
            config = DEFAULT_CONFIG
            note(f"Using the settings in {config}.")
        return load_settings(
            config, {name: value for name, value in flags.items() if value not in (None, [])}, self.set
        )
