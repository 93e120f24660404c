"""Which encoding a text is in."""

from recommender.errors import RecommenderError

# More candidates would garble small Western files. Any other encoding is named by the user.
_CANDIDATES = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 gb18030 cp932 cp949 big5"
_SAMPLED_LINES = 100
_LEAST_CONFIDENCE = 0.05  # a table's few accents earn less, whichever encoding comes first


def encoding_of(block: bytes) -> str | None:
    """None for ASCII, which leaves it open."""
    is_wide = block.count(b"\0", 0, 64) >= 8
    if block.isascii() and not is_wide:
        return None
    from chardet import detect

    lines = [block] if is_wide else [line for line in block.splitlines() if not line.isascii()]
    sample = b"\n".join(lines[:_SAMPLED_LINES])
    found = detect(sample, include_encodings=_CANDIDATES.split(), compat_names=False)
    if not found["encoding"]:
        raise RecommenderError(
            "it is not text in an encoding that can be recognised. If it is text, name its encoding, "
            "as in --encoding cp1250 or --encoding latin-1."
        )
    if found["confidence"] >= _LEAST_CONFIDENCE:
        return found["encoding"]
    # It is never sure of Western text, nor of UTF-8 with a broken byte, and to ask would refuse both.
    intact = sample.decode(errors="ignore").encode()
    return "utf-8" if len(intact) - len(intact.decode()) > len(sample) - len(intact) else "cp1252"
