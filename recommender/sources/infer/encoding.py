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
    if found["encoding"] and found["confidence"] >= _LEAST_CONFIDENCE:
        return found["encoding"]
    # Those few accents are Windows-1252, unless that would garble UTF-8 that has a broken byte.
    intact = sample.decode(errors="ignore").encode()
    n_broken, n_joined = len(sample) - len(intact), len(intact) - len(intact.decode())
    if found["encoding"] and 2 * n_broken > n_joined:
        return "cp1252"
    raise RecommenderError(
        "it is not text in an encoding that can be recognised. If it is text, name its encoding, "
        "as in --encoding utf-8 or --encoding cp1250."
    )
