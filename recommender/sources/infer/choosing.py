"""Which of the tables in the sources are to be read."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath

from recommender.errors import RecommenderError
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.formats import Table, is_named
from recommender.sources.infer.table import reading_of
from recommender.sources.names import words
from recommender.sources.options import NONE, ReadOptions
from recommender.sources.reading import Purpose, Reading

_SUBJECTS = {
    "other": "tag link genre genome occupation info trust friend category read tip keyword credit",
    "log": "rating review score vote train training base interaction response "
    "event click purchase order sale transaction",
    "item": "item movie film book product title anime game song artist business recipe catalog catalogue meta article",
    "user": "user customer people member profile",
}


def subject_of(name: str) -> str | None:
    """What a file's or a sheet's name says it holds: "log" (ratings or events), "item", "user" or "other"."""
    parts = {part.removesuffix("s") for part in words(PurePath(name).name)}
    found = next((subject for subject, some in _SUBJECTS.items() if not parts.isdisjoint(some.split())), None)
    return found or ("log" if "data" in parts else None)


def survey(
    tables: list[Table], path: str, options: ReadOptions, purpose: Purpose, dropped: Dropped = NOBODY
) -> list[Reading]:
    """A reading for each member of an archive, or the one of a plain file or a workbook."""
    found = []
    for member, sheets in groupby(tables, key=lambda table: table.member):
        readings = [
            reading_of(table, options.for_table(str(PurePath(path, member))), purpose, dropped) for table in sheets
        ]
        found.append(readings[0] if len(readings) == 1 else _one_sheet(readings))
    return found


def _one_sheet(readings: list[Reading]) -> Reading:
    readable = [reading for reading in readings if reading.layout]
    readable = [reading for reading in readable if subject_of(reading.sheet) == "log"] or readable
    readable = [one for one in readable if one.is_plain or subject_of(one.sheet) in (None, "log")] or readable
    # A sheet that raised a question is not passed over for one that merely can be read.
    asking = [one for one in readings if one.problem and subject_of(one.sheet) == "log"]
    if asking and not any(reading.is_plain for reading in readable):
        return asking[0]
    if len(readable) > 1:
        names = ", ".join(repr(reading.sheet) for reading in readable)
        problem = f"several sheets could hold the ratings: {names}. Choose one with --sheet."
        return Reading(member=readings[0].member, problem=problem, is_plain=any(one.is_plain for one in readable))
    return readable[0] if readable else max(readings, key=lambda one: one.form.width if one.form else 0)


def without_side_tables(named: Sequence[tuple[str, Reading]], options: ReadOptions) -> list[Reading]:
    """Beside ratings.csv, movies.csv and tags.csv are left out, unless they plainly hold ratings too."""
    subjects = [subject_of(name) for name, _ in named]
    has_main = any(
        subject == "log" or (not subject and one.is_plain) for subject, (_, one) in zip(subjects, named, strict=True)
    )
    is_side = [has_main and subject not in (None, "log") for subject in subjects]
    has_ratings = any(
        one.layout and not one.is_log and (one.is_plain or not side)
        for side, (_, one) in zip(is_side, named, strict=True)
    )
    readings = []
    for subject, side, (name, reading) in zip(subjects, is_side, named, strict=True):
        is_declared_log = has_ratings and options.for_table(name).rating_col == NONE
        is_wanted = is_declared_log or any(is_named(name, kept) for kept in options.keep)
        is_plain = reading.is_plain and not (reading.is_log and (has_ratings or subject == "other"))
        if side and not is_plain and not is_wanted:
            reading = Reading(member=reading.member, account=["left out, as it is not a table of ratings or events"])
        elif reading.problem:
            raise RecommenderError(f"{name}: {reading.problem}")
        elif has_ratings and reading.layout == "long" and "rating" not in reading.roles and not is_wanted:
            raise RecommenderError(
                f"{name}: it has no ratings, unlike the other files. Name only the files of ratings or, "
                f"to learn from its rows too, as events, pass --keep {PurePath(name).name!r}."
            )
        readings.append(reading)
    return readings
