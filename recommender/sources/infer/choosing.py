"""Which of the tables in the sources are to be read."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath

from recommender.errors import RecommenderError
from recommender.sources.dropping import NOBODY, Dropped
from recommender.sources.formats import Table, is_named
from recommender.sources.infer.table import reading_of
from recommender.sources.names import subject_of
from recommender.sources.options import NONE, ReadOptions
from recommender.sources.reading import Purpose, Reading


def survey(
    tables: list[Table], path: str, options: ReadOptions, purpose: Purpose, dropped: Dropped = NOBODY
) -> list[Reading]:
    """A reading for each member of an archive, or the one of a plain file or a workbook."""
    found = []
    for member, sheets in groupby(tables, key=lambda table: table.member):
        own = options.for_table(str(PurePath(path, member)))
        readings = [reading_of(table, own, purpose, dropped) for table in sheets]
        found.append(readings[0] if len(readings) == 1 else _one_sheet(readings))
    return found


def _one_sheet(readings: list[Reading]) -> Reading:
    readable = [reading for reading in readings if reading.options.layout]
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
    return readable[0] if readable else max(readings, key=lambda one: one.width)


def without_side_tables(named: Sequence[tuple[str, Reading]], options: ReadOptions) -> list[Reading]:
    """Beside ratings.csv, movies.csv and tags.csv are left out, unless they plainly hold ratings too."""
    subjects = {name: subject_of(name) for name, _ in named}
    has_main = any(subjects[name] == "log" or (not subjects[name] and one.is_plain) for name, one in named)
    sides = {name for name, subject in subjects.items() if has_main and subject not in (None, "log")}
    main = [one for name, one in named if one.is_plain or name not in sides]
    has_ratings = any(one.options.layout and not one.is_log for one in main)
    readings = []
    for name, reading in named:
        is_declared_log = has_ratings and options.for_table(name).rating_col == NONE
        is_wanted = is_declared_log or any(is_named(name, kept) for kept in options.keep)
        is_plain = reading.is_plain and not (reading.is_log and (has_ratings or subjects[name] == "other"))
        if name in sides and not is_plain and not is_wanted:
            reading = Reading(member=reading.member, account=["left out, as it is not a table of ratings or events"])
        elif reading.problem:
            raise RecommenderError(f"{name}: {reading.problem}")
        elif has_ratings and reading.options.layout == "long" and "rating" not in reading.roles and not is_wanted:
            raise RecommenderError(
                f"{name}: it has no ratings, unlike the other files. Name only the files of ratings or, "
                f"to learn from its rows too, as events, pass --keep {PurePath(name).name!r}."
            )
        readings.append(reading)
    return readings
