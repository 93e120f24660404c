"""Columns of any type as text and as ids."""

import unicodedata
from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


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
        return pa.array([one and one.decode(errors="backslashreplace") for one in column.to_pylist()], pa.string())
    if pa.types.is_nested(column.type) or hasattr(column.type, "extension_name"):
        return pa.array([cell_text(value) or None for value in column.to_pylist()], pa.string())
    if pa.types.is_floating(column.type):
        # A narrower float goes by way of its shortest spelling, so that 4.1 does not become 4.0999999.
        numbers = (column if column.type == pa.float64() else column.cast(pa.string())).cast(pa.float64())
        numbers = pc.if_else(pc.is_nan(numbers), None, numbers)
        is_whole = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(pc.abs(numbers), 2.0**63))
        whole = pc.if_else(is_whole, numbers, None).cast(pa.int64(), safe=False)
        return pc.coalesce(whole.cast(pa.string()), numbers.cast(pa.string()))
    if pa.types.is_decimal(column.type):
        text = pc.replace_substring_regex(column.cast(pa.string()), r"^0E.*", "0")
        return pc.replace_substring_regex(text, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    return column.cast(pa.string())


def clean_text(text: pa.Array) -> pa.Array:
    """Text without the differences that nobody can see: padding, and accents stored apart from their letters."""
    text = pc.utf8_trim(text, " \t\r\n\0\u00a0\u200b\u3000\ufeff")
    accented = text.filter(pc.invert(pc.string_is_ascii(text)))
    if unicodedata.is_normalized("NFC", "\n".join(accented.to_pylist())):
        return text
    return pa.array([value and unicodedata.normalize("NFC", value) for value in text.to_pylist()], pa.string())


def as_ids(column: pa.Array, nobody: Collection[str] = ()) -> pa.DictionaryArray:
    """A column as dictionary-encoded text ids, null where there is none. Each distinct value is converted once."""
    encoded = distinct(column)
    text = clean_text(as_text(encoded.dictionary))
    absent = pc.is_in(text, pa.array(["", r"\N", *nobody]))  # \N is how databases dump a null
    if not absent.true_count and text.equals(encoded.dictionary):
        return encoded
    return pc.if_else(absent, None, text).dictionary_encode().take(encoded.indices)


def without_points(ids: pa.Array) -> pa.Array:
    """Ids that are all like "12.0", or all as `numpy.savetxt` writes 12, as "12". Any other mix is kept."""
    if pc.all(pc.ends_with(ids, ".0")).as_py() and pc.all(pc.match_substring_regex(ids, r"^\d+\.0$")).as_py():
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


def series_column(series: Any) -> pa.Array:
    """A column of a DataFrame."""
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        column = pa.array(series.map(cell_text).mask(series.isna()), pa.string(), from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
