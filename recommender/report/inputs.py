"""The sections on what went into a run: the ratings, the files and the time."""

from collections.abc import Iterator, Sequence

from recommender.report import cells, charts
from recommender.report.cells import count, number, path_end, shortened, words
from recommender.report.content import Block, Chart, Paragraph, Row, Table
from recommender.report.run_tables import RunTables
from recommender.wording import counted

_MOST_FILES = 8
_MOST_REJECTS = 12
_MOST_STAGES = 15
_FILE = words("File", "path", lambda path: shortened(path_end(path)))


def distributions(tables: RunTables, overview: Row) -> Iterator[Block]:
    row, values = overview["row_name"], []
    if overview["lowest"] is not None:
        values = tables.query("rating_counts", lowest=overview["lowest"], highest=overview["highest"])
    if row == "rating":
        filled = overview["n_rows"] / (overview["n_users"] * overview["n_items"])
        yield Paragraph(
            f"The ratings run from {overview['lowest']:g} to {overview['highest']:g}, and fill "
            f"{cells.figure(100 * filled, 2)}% of all pairs of a user and an item."
        )
    activity = tables.query("activity")
    by_user, by_item = ([one for one in activity if one["side"] == side] for side in ("users", "items"))
    yield Chart(
        f"{'Counts of ratings by value, and of' if values else 'Counts of'} users and items by activity",
        charts.distributions(values, by_user, by_item, row),
    )


def sources(tables: RunTables, summary: Sequence[str]) -> Iterator[Block]:
    if summary:
        yield cells.bullets(summary)
    if files := tables.query("largest_sources", n=_MOST_FILES):
        if files[0]["n_files"] > len(files):
            yield Paragraph(f"The largest of {counted(files[0]['n_files'], 'file')}; the table sources has them all.")
        yield Table.of(files, [_FILE, words("Read as", "role"), number("Rows", "n_rows", count)])


def rejects(tables: RunTables) -> Iterator[Block]:
    if not (rows := tables.query("first_rejects", n=_MOST_REJECTS)):
        yield Paragraph("No row was rejected.")
        return
    total = rows[0]["n_rejected"]
    rest = f" Here are {len(rows)}; the table rejected_rows has them all." if total > len(rows) else ""
    yield Paragraph(f"{counted(total, 'row')} could not be read.{rest}")
    yield Table.of(rows, [_FILE, number("Line", "line", str), words("Reason", "reason"), words("Text", "text")])


def stage_times(stages: Sequence[Row]) -> Iterator[Block]:
    if not stages:
        return
    slowest = sorted(stages, key=lambda row: -row["seconds"])[:_MOST_STAGES]
    which = "The stages" if len(slowest) == len(stages) else f"The slowest {len(slowest)} of the {len(stages)} stages"
    yield Paragraph(f"{which} that came before this report; the table stages has the rest.")
    columns = [
        words("Stage", "stage"),
        number("Time", "seconds", cells.duration),
        number("Peak memory", "peak_memory_mb", "{:,.0f} MB".format),
    ]
    yield Table.of([row for row in stages if row in slowest], columns)
