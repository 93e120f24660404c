"""How large an input may be. Each limit is far above real use, and is there to refuse a wrong file quickly."""

from recommender.errors import RecommenderError

MB = 2**20
MOST_COLUMNS = 200_000
LONGEST_LINE = 16 * MB
MOST_UNPACKED = 64 * 1024 * MB
MOST_EXPANSION = 250  # ratings pack to about a fifth of their size, and a nearly empty sheet to a hundredth
ANY_EXPANSION_BELOW = 256 * MB
MOST_IN_MEMORY = 2048 * MB  # a workbook or JSON document is not read in pieces
MOST_CELLS = 100_000_000


def check_columns(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise RecommenderError(f"it has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}. Save one rating a row.")


def check_line(length: int) -> None:
    if length > LONGEST_LINE:
        raise RecommenderError(f"it has a line longer than the limit of {LONGEST_LINE // MB} MB. Is it a table?")


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(MOST_UNPACKED, max(ANY_EXPANSION_BELOW, MOST_EXPANSION * packed))
    if unpacked > limit:
        raise RecommenderError(
            f"it unpacks to more than the limit for a file of its size, {limit // MB:,} MB. "
            "If it really holds ratings, unpack it first."
        )


def check_in_memory(size: int) -> None:
    if size > MOST_IN_MEMORY:
        raise RecommenderError(
            f"it is larger than the limit of {MOST_IN_MEMORY // MB:,} MB for a workbook or a JSON document. "
            "Save it as CSV, JSON Lines or Parquet."
        )


def check_cells(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MOST_CELLS:
        raise RecommenderError(
            f"its sheet spans {n_rows:,} rows by {n_columns:,} columns; the limit is {MOST_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV."
        )
