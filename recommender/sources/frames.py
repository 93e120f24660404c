"""Typed columns, from a DataFrame or a Parquet file, as the ids and times that ratings are made of."""

from __future__ import annotations

import unicodedata
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.headers import ROLES, Role, locate, named_columns

if TYPE_CHECKING:
    import pandas as pd

TIME = pa.timestamp("us", "UTC")


def cell_text(value: object) -> str:
    """One value as a person would type it: 7.0 is "7", and nothing is ""."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as strings, spelled as `cell_text` spells them, with nulls kept."""
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return pa.array(
            [value if value is None else value.decode(errors="backslashreplace") for value in column.to_pylist()],
            pa.string(),
        )
    if pa.types.is_floating(column.type) or pa.types.is_nested(column.type) or hasattr(column.type, "extension_name"):
        return pa.array([cell_text(value) or None for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def clean_text(text: pa.Array) -> pa.Array:
    """Text without the differences that nobody can see: padding, and accents stored apart from their letters."""
    text = pc.utf8_trim(text, " \t\r\n\0\u00a0\u200b\u3000\ufeff")
    accented = text.filter(pc.invert(pc.string_is_ascii(text)))
    if unicodedata.is_normalized(
        "NFC", pc.binary_join(pa.ListArray.from_arrays([0, len(accented)], accented), "\n")[0].as_py()
    ):
        return text
    return pa.array([value and unicodedata.normalize("NFC", value) for value in text.to_pylist()], pa.string())


def as_ids(column: pa.Array) -> pa.DictionaryArray:
    """A column as dictionary-encoded text ids, null where there is none. Each distinct value is converted once."""
    encoded = distinct(column)
    text = clean_text(as_text(encoded.dictionary))
    absent = pc.is_in(text, pa.array(["", r"\N"]))  # \N is how databases dump a null
    cleaned = pc.if_else(absent, None, text).dictionary_encode()
    if len(cleaned.dictionary) == len(text):
        return pa.DictionaryArray.from_arrays(encoded.indices, text, safe=False)
    return cleaned.take(encoded.indices)


def without_points(ids: pa.Array) -> pa.Array:
    """Ids that are all like "12.0", or all as `numpy.savetxt` writes 12, as "12". Any other mix is kept."""
    is_float = pc.ends_with(ids, ".0")
    if pc.all(is_float).as_py() and pc.all(pc.match_substring_regex(ids, r"^\d+\.0$")).as_py():
        return pc.utf8_slice_codeunits(ids, 0, -2)
    if len(ids) and "e+" in str(ids[0]) and pc.all(pc.match_substring_regex(ids, r"^\d\.\d{18}e\+\d\d$")).as_py():
        return as_text(ids.cast(pa.float64()))
    return ids


def distinct(column: pa.Array) -> pa.DictionaryArray:
    """A column as its distinct values and an index into them."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_null(column.type) or pa.types.is_nested(column.type) or hasattr(column.type, "extension_name"):
        column = as_text(column)
    return column.dictionary_encode()


def unix_times(numbers: pa.Array) -> pa.Array:
    """Unix times in seconds, milliseconds, microseconds or nanoseconds, told apart by size; null if none of them."""
    if pa.types.is_integer(numbers.type):
        low, high = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
        if 0 <= low <= high < 1e10:  # by far the usual case, and ten times quicker
            return pc.multiply(numbers.cast(pa.int64()), 10**6).cast(TIME)
    numbers = numbers.cast(pa.float64(), safe=False)
    size = pc.if_else(pc.less(numbers, -1e13), None, pc.abs(numbers))
    units = pc.make_struct(*(pc.less(size, limit) for limit in (1e10, 1e14, 1e17, 9e18)), field_names=list("smun"))
    microseconds = pc.multiply(numbers, pc.case_when(units, 1e6, 1e3, 1.0, 1e-3))
    return pc.round(microseconds).cast(pa.int64(), safe=False).cast(TIME)


def typed_times(column: pa.Array) -> pa.Array:
    """Dates or timestamps in UTC. One without a zone is taken to be in UTC already."""
    return column.cast(TIME, safe=False)


def frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    """A DataFrame's headers and columns. Its index comes first, if it is named or holds text."""
    if any(frame.index.names) or frame.index.inferred_type == "string":
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    columns = []
    for _, series in frame.items():
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # numbers and text in one column
            column = pa.array(series.map(cell_text).mask(series.isna()), pa.string(), from_pandas=True)
        columns.append(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)
    return [cell_text(name[-1] if isinstance(name, tuple) else name) for name in frame.columns], columns


def tidy_frame(
    frame: pd.DataFrame,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    time: str | None = None,
    need_rating: bool = True,
) -> pa.Table:
    """A DataFrame with one rating a row, as user_id, item_id, rating and, if it has times, rated_at.

    Rows with no rating are left out. Without `need_rating`, every row is kept and only the ids are returned.
    """
    header, columns = frame_columns(frame)
    given = dict(zip(ROLES, (user, item, rating, time), strict=True))
    chosen = {role: locate(str(name), header) for role, name in given.items() if name is not None}
    free = ["" if position in chosen.values() else name for position, name in enumerate(header)]
    chosen = {role: found[0] for role, found in named_columns(free).items() if len(found) == 1} | chosen
    needed: tuple[Role, ...] = ROLES[: 3 if need_rating else 2]
    for role in needed:
        if role not in chosen:
            raise RecommenderError(f"Cannot tell which of {', '.join(header)} is the {role} column. Pass {role}=NAME.")
    rows = pa.table({f"{role}_id": as_ids(columns[chosen[role]]) for role in ROLES[:2]})
    if need_rating:
        rows = rows.append_column("rating", _numbers(columns[chosen["rating"]], header[chosen["rating"]]))
        if "time" in chosen:
            rows = rows.append_column("rated_at", _times(columns[chosen["time"]], header[chosen["time"]]))
        if rows["rating"].null_count:
            rows = rows.filter(rows["rating"].is_valid())
    for role in ROLES[:2]:
        if absent := rows[f"{role}_id"].null_count:
            raise RecommenderError(f"Column {header[chosen[role]]!r} has no {role} in {absent:,} of its rows.")
    return rows


def _numbers(column: pa.Array, name: str) -> pa.Array:
    try:
        numbers = column.cast(pa.float64())
    except pa.ArrowException as error:
        raise RecommenderError(f"Column {name!r} does not hold numbers ({error}). Try read_ratings(frame).") from None
    if pc.any(pc.is_inf(numbers)).as_py():
        raise RecommenderError(f"Column {name!r} holds an infinite rating.")
    return pc.if_else(pc.is_nan(numbers), None, numbers)


def _times(column: pa.Array, name: str) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return unix_times(column)
    for zone in (None, "UTC"):  # Arrow reads ISO text either with offsets or without
        try:
            return typed_times(column if pa.types.is_temporal(column.type) else column.cast(pa.timestamp("ns", zone)))
        except pa.ArrowException:
            continue
    raise RecommenderError(f"Column {name!r} does not hold ISO or Unix times. Try read_ratings(frame).")
