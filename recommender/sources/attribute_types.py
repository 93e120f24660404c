"""Gives a column of attributes its most useful type: number, list of text, or text."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.frames import as_text, cell_text, clean_text
from recommender.sources.names import is_code, is_list

_EMPTY = pa.array(["", "na", "n/a", "nan", "null", "none", r"\n", "#n/a", "?", "-", "[]"])
_PRINTED_LIST = r"""(?s)^\[[\[{ ]*u?['"].*\]$"""  # as JSON or Python write one
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_NAMED = re.compile(r"""['"]name['"]: ?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")""")
_MOSTLY = 0.98  # a few slips in a column of numbers become nulls


def typed(column: pa.Array, name: str) -> pa.Array | None:
    """None for a column with nothing in it."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pa.array([row and list(map(cell_text, row)) for row in column.to_pylist()], pa.list_(pa.string()))
    text = clean_text(as_text(column))
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), _EMPTY), None, text)
    if text.null_count == len(text):
        return None
    values = text.unique().drop_null()
    if len(values) <= 6 and is_two_way(spellings := values.to_pylist()) and min(map(len, spellings)) > 1:
        return pa.array(RatingReader([], two_way=True).read(text), from_pandas=True)
    if not is_code(name) and (numbers := _numbers(text)) is not None:
        return numbers
    lists = _lists(text, name)
    return text if lists is None else lists


def _numbers(text: pa.Array) -> pa.Array | None:
    if pc.any(pc.match_substring_regex(text, r"^0\d+$")).as_py():
        return None  # leading zeros make it a code
    bare = pc.replace_substring_regex(text, r"^[$€£¥] ?|[ \x{a0}]?[$€£%]$", "")
    is_grouped = pc.match_substring_regex(bare, r"^-?\d{1,3}(,\d{3})+(\.\d+)?$")
    has_decimal_comma = pc.and_not(pc.match_substring_regex(bare, r"^-?\d+(\.\d{3})*,\d+$"), is_grouped)
    if pc.any(has_decimal_comma).as_py():
        bare = pc.replace_substring_regex(bare, r"[. \x{a0}\x{202f}](\d{3})", r"\1")
        bare = pc.replace_substring(bare, ",", ".")
    else:
        bare = pc.if_else(is_grouped, pc.replace_substring(bare, ",", ""), bare)
    is_number = pc.match_substring_regex(bare, r"^-?(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$")
    if is_number.true_count < _MOSTLY * (len(text) - text.null_count):
        return None
    return pc.if_else(is_number, bare, None).cast(pa.float64())


def _lists(text: pa.Array, name: str) -> pa.Array | None:
    filled = text.drop_null()
    if pc.match_substring_regex(filled, _PRINTED_LIST).true_count == len(filled):
        return pa.array([cell and _listed(cell) for cell in text.to_pylist()], pa.list_(pa.string()))
    says_list = is_list(name)
    for separator in "|;,":
        n_split = pc.match_substring(filled, separator).true_count
        if not n_split:
            continue
        lists = pc.split_pattern_regex(text, rf"\s*\{separator}\s*")
        entries = lists.flatten()
        # Entries of a list are short and come up again; pieces of a sentence or of "Smith, John" do not.
        are_short = pc.mean(pc.utf8_length(entries)).as_py() < 30 and n_split > 0.05 * len(filled)
        recur = len(entries.unique()) < 0.7 * len(filled.unique()) and len(pc.list_value_length(lists).unique()) > 2
        if says_list or (are_short and (recur or separator == "|")):
            return lists
    return pc.split_pattern(text, "|") if says_list and name.lower().endswith("s") else None


def _listed(cell: str) -> list[str]:
    entries = _NAMED.findall(cell) or _QUOTED.findall(cell)
    return [re.sub(r"\\(['\"\\])", r"\1", single or double) for single, double in entries]
