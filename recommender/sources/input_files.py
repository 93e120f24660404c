"""Which of the files that a run names are its ratings, and which its test ratings."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from recommender.errors import RecommenderError
from recommender.sources.formats import open_tables, reading_from
from recommender.sources.infer.choosing import survey
from recommender.sources.options import ReadOptions
from recommender.sources.sources import find_sources, named_file


def input_files(
    sources: Sequence[str | Path],
    test: str | Path | None = None,
    attributes: Iterable[str | Path] = (),
    exclusions: Iterable[str | Path] = (),
) -> tuple[list[Path], list[Path]]:
    """The files of ratings and of test ratings.

    The test files, attributes and exclusions may lie among the sources without being taken for ratings. The exception
    is a file of attributes that holds ratings too, such as a workbook with a sheet of each.
    """
    test_files = [] if test is None else find_sources([test], without=[*exclusions])
    files = find_sources(sources, without=[*exclusions, *test_files])
    if both := {file.resolve() for file in files} & {file.resolve() for file in test_files}:
        raise RecommenderError(f"{min(both)} is both a source and the --test file, so the test would mean nothing.")
    described = {named_file(path).resolve() for path in attributes}

    def ratings_among(paths: list[Path]) -> list[Path]:
        if len(paths) == 1:
            return paths
        return [path for path in paths if path.resolve() not in described or _holds_ratings(path)] or paths

    return ratings_among(files), ratings_among(test_files)


def _holds_ratings(path: Path) -> bool:
    with reading_from(path), open_tables(path, ReadOptions()) as tables:
        readings = survey(tables, str(path), ReadOptions(), "log")
    # On its own, a table of numeric attributes looks just like a sheet of ratings.
    return any(one.is_plain and (one.options.layout == "long" or len(tables) > 1) for one in readings)
