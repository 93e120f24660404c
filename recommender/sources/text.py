"""Bytes of text as blocks of whole lines in UTF-8, each of which ends in a line feed."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.grid import Positions
from recommender.sources.infer.encoding import encoding_of
from recommender.sources.limits import MB, check_line

BROKEN = "\uffff"  # stands for bytes that are not text in the encoding. It is no character, so no text holds it
codecs.register_error("recommender", lambda error: (BROKEN, getattr(error, "end", 0)))


@dataclass
class Text:
    raw: Callable[[], Iterator[bytes]]
    encoding: str | None  # None until there is a byte beyond ASCII, on which all encodings agree
    sheet: str | None = None  # of the workbook that the text was made from

    @cached_property
    def head(self) -> bytes:
        """The first megabyte or so, and enough lines of a very wide table to judge it by."""
        head = b""
        for block in self.blocks():
            head += block
            if head.count(b"\n") > 10:
                break
        end = head.find(b"\n", MB) + 1
        return head[:end] if head.count(b"\n", 0, end) > 10 else head

    def blocks(self) -> Iterator[bytes]:
        rest, after_return = b"", False
        for block in self.decoded():
            block = block.removeprefix(b"\n") if after_return else block
            after_return = block.endswith(b"\r")
            block = _with_line_feeds(block) if b"\r" in block else block
            end = block.rfind(b"\n") + 1
            check_line(len(rest) + (block.find(b"\n") if end else len(block)))
            if end:
                yield (rest + memoryview(block)[:end]).removeprefix(codecs.BOM_UTF8)
            rest = block[end:] if end else rest + block
        if rest:
            yield rest.removeprefix(codecs.BOM_UTF8) + b"\n"

    def decoded(self) -> Iterator[bytes]:
        """Blocks that may end anywhere."""
        decoder = None
        try:
            for block in self.raw():
                if self.encoding is None and block.isascii() and block.count(b"\0", 0, 64) < 8:
                    yield block
                    continue
                self.encoding = self.encoding or encoding_of(block)
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)("recommender")
                yield decoder.decode(block).encode()
            if decoder:
                yield decoder.decode(b"", final=True).encode()
        except UnicodeError:
            raise RecommenderError(f"it is not {self.encoding} text. Name its --encoding.") from None


def _with_line_feeds(block: bytes) -> bytes:
    codes = np.frombuffer(block, np.uint8)
    if not ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any() and not block.endswith(b"\r"):
        return block.replace(b"\r", b"")  # several times quicker than a search for two bytes
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def legible(text: pa.Array) -> pa.Array:
    """With the usual sign for each broken character. That will do for a title, but two ids could become one."""
    return pc.replace_substring(text, BROKEN, "\ufffd")


def lines_of(block: bytes) -> pa.Array:
    """Each line with its line feed, without a copy."""
    bounds = np.concatenate([[0], np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1]).astype(np.int32)
    return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(block))


def some_lines(lines: pa.Array, chosen: Positions) -> pa.Array:
    return pc.utf8_rtrim(lines.take(chosen), "\n")
