"""Bytes of text as blocks of UTF-8 whose lines end in a line feed."""

import codecs
import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from recommender.errors import RecommenderError
from recommender.sources.limits import check_line

# With more candidates, a short Western file is taken for Japanese or Russian. Other encodings are named by the user.
_CANDIDATES = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Text:
    """Iterates over the decoded blocks."""

    def __init__(self, blocks: Iterable[bytes], encoding: str | None) -> None:
        self._blocks = blocks
        self.encoding = encoding  # None until there is a byte beyond ASCII

    def __iter__(self) -> Iterator[bytes]:
        after_return = False
        for position, block in enumerate(self._decoded()):
            if position == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
            if after_return:
                block = block.removeprefix(b"\n")
            after_return = block.endswith(b"\r")
            yield _with_line_feeds(block) if b"\r" in block else block

    def _decoded(self) -> Iterator[bytes]:
        decoder = None
        try:
            for block in self._blocks:
                if self.encoding is None and block.isascii():
                    yield block
                    continue
                self.encoding = self.encoding or _encoding_of(block)
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                yield decoder.decode(block).encode()
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError:
            raise RecommenderError(f"not all of it is {self.encoding} text. Name its --encoding.") from None


def _with_line_feeds(block: bytes) -> bytes:
    codes = np.frombuffer(block, np.uint8)
    if not ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any() and not block.endswith(b"\r"):
        return block.replace(b"\r", b"")  # several times quicker than a search for two bytes
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    # Every byte must be valid in the encoding, but only one is judged for how natural it looks: tables look unnatural,
    # and that judgement refuses "£3" and garbles "Åsa".
    match = from_bytes(
        block, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_CANDIDATES, preemptive_behaviour=False
    ).best()
    if match is None:
        raise RecommenderError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding, "
            "as in --encoding shift_jis or --encoding latin-1."
        )
    return match.encoding


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, cut at the ends of lines."""
    rest = b""
    for block, following in pairwise(chain(filter(None, blocks), [b""])):
        end = block.rfind(b"\n") + 1
        check_line(len(rest) + (block.find(b"\n") if end else len(block)))
        if not following and end < len(block):
            check_line(len(block) - end)
            yield rest + block + b"\n"
        elif end:
            yield rest + memoryview(block)[:end]
        rest = block[end:] if end else rest + block
