"""Which encoding a text is in."""

from recommender.errors import RecommenderError

# More candidates would garble small Western files. Any other encoding is named by the user.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["cp1252", "cp1251", "gb18030", "cp932", "cp949", "big5"]
_SAMPLE = 200_000
# A few accents in a table earn no encoding much confidence, and any bytes at all pass for Cyrillic.
_PRIORS, _HEAD_START = {"cp1252": 2, "cp1251": 0.25}, {"cp1252": 0.005}


def encoding_of(block: bytes) -> str:
    from chardet import detect_all

    is_wide = b"\0" in block[:64] and block.count(b"\0", 0, 512) > 1
    sample = (block if is_wide else b"\n".join(line for line in block.splitlines() if not line.isascii()))[:_SAMPLE]
    found = detect_all(sample, ignore_threshold=True, include_encodings=_UNICODE + _LEGACY, compat_names=False)
    odds = {
        name: one["confidence"] * _PRIORS.get(name, 1) + _HEAD_START.get(name, 0)
        for one in found
        if (name := one["encoding"])
    }
    best = max(odds, key=odds.__getitem__, default="")
    if best in _UNICODE:
        return best
    text = sample.decode(errors="replace")
    n_broken = text.count("\ufffd")
    if odds.get(best, 0) < 0.1 and len(text) - len(text.encode("ascii", "ignore")) > 2 * n_broken:
        return "utf-8"  # with a few broken bytes, which must not garble the rest
    if odds.get(best, 0) < _HEAD_START["cp1252"]:
        raise RecommenderError(
            "it is not text in an encoding that can be recognised. If it is text, name its encoding, "
            "as in --encoding cp1250 or --encoding latin-1."
        )
    return best
