"""Everything that can be said about a run, from recommender.toml, flags, `--set` or the Prefect form."""

import glob
import os
import tomllib
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, WrapValidator, field_validator, model_validator

from recommender.errors import RecommenderError
from recommender.evaluation.options import ExperimentSettings, with_own_models
from recommender.lists.rules import Variety
from recommender.settings import ModelSettings, checked
from recommender.sources.options import ReadSettings, Text, Texts, one_or_many
from recommender.sources.remote.arguments import QUERIES, Requests, requests_for
from recommender.sources.remote.urls import STANDARD_INPUT, Url, Withheld, as_typed, is_url, refuse_broken_url
from recommender.warehouse.export.naming import checked_tables, destination_name
from recommender.warehouse.objections import GateSettings
from recommender.warehouse.retention import RetentionSettings

FILE_SETTINGS = ("sources", "items", "users", "test", "exclude", "export")
# A path or a URL. Pydantic would make a plain string of a URL's name, and so lose its secret.
Place = Annotated[Text, WrapValidator(lambda given, check: given if isinstance(given, Withheld) else check(given))]
Places = Annotated[list[Place], BeforeValidator(one_or_many)]


class DaskSettings(ModelSettings):
    """Where fits and scoring shards run. With neither setting, they run in the pipeline's own process."""

    workers: int | None = Field(default=None, ge=1, le=256, description="Start a local cluster of this many processes.")
    scheduler: str | None = Field(
        default=None, description="Use this scheduler, whose workers share the warehouse's folder."
    )

    @property
    def is_used(self) -> bool:
        return bool(self.workers or self.scheduler)

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give dask.workers or dask.scheduler, not both")
        return self


class _FilesAndLists(BaseModel):
    """A base class only so that these come first in the Prefect form, above the many models."""

    sources: Places = Field(default=[], description="Rating files, folders, globs or URLs.")
    items: Place | None = Field(
        default=None, description="A file of items: titles and attributes. Only these are recommended."
    )
    users: Place | None = Field(default=None, description="A file of users and their attributes.")
    test: Place | None = Field(
        default=None, description="Ratings to test on, in place of a split. No model learns from them."
    )
    exclude: Places = Field(
        default=[], description="Files of items or user-item pairs never to recommend, or of users to drop."
    )
    query: str | None = Field(default=None, description="The SQL that gives the rows of a source that is a database.")
    items_query: str | None = Field(default=None, description="The SQL that gives the items.")
    users_query: str | None = Field(default=None, description="The SQL that gives the users.")
    export: Places = Field(default=[], description="Databases, buckets or folders to export each published run to.")
    export_tables: Texts = Field(
        default=[], description="The tables to export. By default recommendations, similar_items and items."
    )
    where: str | None = Field(default=None, description="A SQL condition on `items` that recommended items must meet.")
    top: int = Field(default=10, ge=1, le=10_000, description="The length of each user's list.")


class RunSettings(ExperimentSettings, Variety, _FilesAndLists):
    """A run's result depends on these and on the files that they name, and on nothing else."""

    reading: ReadSettings = Field(default_factory=ReadSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    keep: RetentionSettings = Field(default_factory=RetentionSettings)
    dask: DaskSettings = Field(default_factory=DaskSettings)

    @field_validator("models", mode="before")
    @classmethod
    def _comma_separated(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @model_validator(mode="before")
    @classmethod
    def _absolute_paths(cls, given: Any) -> Any:
        return _anchored(given, Path()) if isinstance(given, dict) else given

    def with_secrets(self) -> dict[str, Any]:
        """What was set, with the URLs as they were typed. Only for handing to another process, never to a file."""
        given = self.model_dump(mode="json", exclude_unset=True)
        for name in given.keys() & FILE_SETTINGS:
            value = getattr(self, name)
            given[name] = list(map(as_typed, value)) if isinstance(value, list) else as_typed(value)
        return given

    def requests(self) -> Requests:
        """What a run reads, with the URLs' secrets."""
        names = ("items", "users", "test", "exclude", *QUERIES)
        return requests_for(self.sources, **{name: getattr(self, name) for name in names})


def load_settings(config: Path | None, flags: Mapping[str, Any], assignments: Sequence[str] = ()) -> RunSettings:
    """Flags override the file, and assignments override both. Paths in the file start from its own folder."""
    from_file = _anchored(_read_config(config), config.parent) if config else {}
    given = reduce(_merged, [flags, *map(_assignment, assignments)], from_file)
    folders = [Path.cwd(), *([config.parent.absolute()] if config else [])]
    settings = checked(RunSettings, with_own_models(given, folders, RunSettings.model_fields))
    if not settings.sources:
        raise RecommenderError("Name the rating files, as in `recommender run ratings.csv`.")
    checked_tables(settings.export_tables)
    for destination in settings.export:
        destination_name(destination)
    return settings


def _read_config(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise RecommenderError(f"There is no settings file {config}.") from None
    except ValueError as error:
        raise RecommenderError(f"{config} is not valid TOML: {error}.") from None


def _assignment(text: str) -> dict[str, Any]:
    """From als.factors=[32,64] to {"als": {"factors": [32, 64]}}."""
    name, equals, written = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise RecommenderError(f"--set takes NAME=VALUE, such as als.factors=64, not {text!r}.")
    nested = _value(written)
    for step in reversed(name.replace("-", "_").split(".")):
        nested = {step: nested}
    return dict(nested)


def _value(written: str) -> Any:
    """A TOML value, except that text needs no quotes: a shell would have eaten them."""
    try:
        return tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        if written.startswith("[") and written.endswith("]"):
            return [_value(part.strip()) for part in written[1:-1].split(",")]
        return written


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {name for name in over if isinstance(over[name], dict) and isinstance(under.get(name), dict)}
    return {**under, **over, **{name: _merged(under[name], over[name]) for name in both}}


def _anchored(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    return {name: _absolute(value, folder) if name in FILE_SETTINGS else value for name, value in given.items()}


def _absolute(value: object, folder: Path) -> object:
    """Links are not followed: `latest.csv` is the same source tomorrow, wherever it then leads."""
    if isinstance(value, list | tuple):
        return [_absolute(one, folder) for one in value]
    if not isinstance(value, str | Path) or value == STANDARD_INPUT:
        return value
    if is_url(value):
        if (url := Url.parse(value)).scheme == "sqlite":
            return f"sqlite:///{os.path.normpath(folder.absolute() / url.file)}"
        return Withheld.of(value)
    refuse_broken_url(str(value))
    if not str(value).strip():  # or an unset shell variable would name the whole working folder
        raise RecommenderError("A file name is empty.")
    path, folder = Path(value).expanduser(), folder.absolute()
    is_pattern = glob.has_magic(str(path)) and not (folder / path).exists()
    return os.path.normpath(Path(glob.escape(str(folder)) if is_pattern else folder, path))
