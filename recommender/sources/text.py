"""Bytes of text as blocks of whole lines in UTF-8, each of which ends in a line feed."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import IncrementalNewlineDecoder
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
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
        rest = b""
        for block in self.decoded():
            end = block.rfind(b"\n") + 1
            check_line(len(rest) + (block.find(b"\n") if end else len(block)))
            if end:
                yield (rest + memoryview(block)[:end]).removeprefix(codecs.BOM_UTF8)
            rest = block[end:] if end else rest + block
        if rest:
            yield rest.removeprefix(codecs.BOM_UTF8) + b"\n"

    def decoded(self) -> Iterator[bytes]:
        """Blocks that may end anywhere."""
        decoder, line_ends = None, IncrementalNewlineDecoder(None, translate=True)
        for block in chain(self.raw(), [b""]):
            self.encoding = self.encoding or encoding_of(block)
            if self.encoding and not decoder:
                decoder = codecs.getincrementaldecoder(self.encoding)("recommender")
            try:
                text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
                yield line_ends.decode(text, final=not block).encode()
            except UnicodeError:
                raise RecommenderError(f"it is not {self.encoding} text. Name its --encoding.") from None


def legible(text: pa.Array) -> pa.Array:
    """With the usual sign for each broken character. That will do for a title, but two ids could become one."""
    return pc.replace_substring(text, BROKEN, "\ufffd")


def lines_of(block: bytes) -> pa.Array:
    """Each line with its line feed, without a copy."""
    bounds = np.concatenate([[0], np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1]).astype(np.int32)
    return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(block))
