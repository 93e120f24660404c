"""What people call the user, item, rating and time columns."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from recommender.errors import unknown_name

Role = Literal["user", "item", "rating", "time"]
ROLES: tuple[Role, ...] = ("user", "item", "rating", "time")
_SURE = 10

# Each role's words, in tiers from the surest to the least sure.
_WORDS: dict[Role, tuple[str, ...]] = {
    "user": (
        "user uid usr",
        "customer cust reviewer rater critic respondent participant member person viewer reader listener visitor "
        "client consumer judge taster voter shopper buyer guest panelist "
        "benutzer nutzer kunde utilisateur usuario cliente utente gebruiker uzytkownik пользователь 用户 ユーザー",
        "profile account student learner subject player friend people patron email emailaddress",
    ),
    "item": (
        "item iid",
        "movie film product prod book isbn asin sku stockcode song track album anime game joke business restaurant "
        "hotel recipe beer wine course show series video article app place venue listing perfume dish podcast "
        "artikel produkt produit livre producto produto pelicula filme libro prodotto товар фильм 商品 电影",
        "title titel titre titulo titolo artist content object work program parentasin imdb tmdb tconst const",
    ),
    "rating": (
        "rating",
        "score star overall rate grade vote bewertung sterne valoracion calificacion puntuacion avaliacao voto "
        "valutazione beoordeling ocena оценка рейтинг 评分 評価",
        "point mark value preference pref note nota liked like weight evaluation",
    ),
    "time": (
        "timestamp unixtime unixreviewtime epoch ts tstamp unix zeitstempel horodateur marcatemporal",
        "datetime date rated reviewed created submitted datum fecha дата 时间 日時",
        "time updated modified watched when day zeit",
    ),
}
_SURENESS = {
    role: {word: tier for tier, words in enumerate(tiers) for word in words.split()} for role, tiers in _WORDS.items()
}
_ID_ENDINGS = ("id", "ids", "key", "no", "nr", "num", "number", "code", "uuid", "idx", "index")
_HANDLE_ENDINGS = ("handle", "slug", "email")
_NAME_ENDINGS = ("name", "title")
_REVIEW_TEXTS = {"body", "text", "review", "reviewtext", "reviewbody", "comment"}
# Words that may stand beside a role's own word without changing what the column holds.
_QUALIFIERS: dict[Role, set[str]] = {
    "user": {"your", "the", "review", "hashed", "anon", "anonymous", "raw"},
    "item": {"the", "raw"},
    "rating": {"my", "your", "review", "given", "out", "of", "to", "num", "numeric", "explicit"},
    "time": {"at", "on", "of", "utc", "gmt", "ms", "s", "sec", "seconds", "stamp", "review", "last", "event", "added"},
}


def words(name: str) -> list[str]:
    """The lower-case, unaccented words of a header or file name: "Book-Rating" and "bookRating" give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name)
    plain = re.sub("[\u0300-\u0305\u0307-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).casefold())


@lru_cache(maxsize=4096)
def role_of(name: str) -> tuple[Role, int] | None:
    """The role that a header names, and how doubtful that is: of two headers for one role, the lower number wins."""
    parts = words(re.sub(r"\s*[(\[].*[)\]]\s*$|:(token|float)$", "", name))  # "Rating (1-5)", "user_id:token"
    for role in ROLES:
        if (doubt := _doubt(role, parts)) is not None:
            return role, doubt
    if parts == ["reviews", "title"]:
        return None
    inner = role_of(name.partition(".")[2]) if re.fullmatch(r"[a-z_]+\.\w+", name) else None  # "reviews.username"
    return inner and (inner[0], inner[1] + 2 * _SURE)


def is_sure(name: str) -> bool:
    """Whether a header is like "movieId" or "rating", which could not also be somebody's name or a title."""
    named = role_of(name)
    return named is not None and named[1] < _SURE


def _doubt(role: Role, parts: list[str]) -> int | None:
    core = [part for part in parts if part not in _QUALIFIERS[role]]
    if role in ("user", "item"):
        joined = "".join(core)
        stems = [(joined.removesuffix(end), 0) for end in _ID_ENDINGS if joined.endswith(end)]
        stems += [(joined.removeprefix("id"), 0)] * joined.startswith("id") + [(joined, 1)]
        stems += [(joined.removesuffix(end), 2) for end in _HANDLE_ENDINGS if joined.endswith(end)]
        stems += [(joined.removesuffix(end), 3) for end in _NAME_ENDINGS if joined.endswith(end)]
        if len(core) > 1 and core[0] in _SURENESS[role] and joined == f"{core[0] * 2}id":  # "beer_beerid"
            stems.append((core[0], 0))
        doubts = [
            (10 * form if tier else 2 * form) + tier for stem, form in stems if (tier := _tier(role, stem)) is not None
        ]
        return min(doubts, default=None)
    if (tier := _tier(role, "".join(core))) is not None:
        return 10 * tier
    subjects: tuple[Role, ...] = ("user", "item") if role == "rating" else ("rating",)
    own = [
        part
        for part in core
        if not (role == "rating" and part.isdigit()) and all(_tier(other, part) is None for other in subjects)
    ]
    tiers = [_tier(role, part) for part in own]
    if tiers and None not in tiers and (role == "time" or len(own) < len(core) or tiers[-1] != 2):
        return 10 * min(tier for tier in tiers if tier is not None) + 1
    return None


def _tier(role: Role, word: str) -> int | None:
    return _SURENESS[role].get(word, _SURENESS[role].get(word.removesuffix("s")))


def named_columns(header: Sequence[str]) -> dict[Role, list[int]]:
    """For each role that the header names, the columns that name it most surely: more than one is a tie."""
    found: dict[Role, dict[int, list[int]]] = {}
    for position, name in enumerate(header):
        if named := role_of(name):
            role, doubt = named
            if words(name) == ["title"] and any("".join(words(other)) in _REVIEW_TEXTS for other in header):
                doubt += 10 * _SURE  # beside a review's text, this may be the review's own title
            found.setdefault(role, {}).setdefault(doubt, []).append(position)
    return {role: by_doubt[min(by_doubt)] for role, by_doubt in found.items()}


def locate(wanted: str, header: Sequence[str], kind: str = "column") -> int:
    """The index of the name that the user typed, in any case, or of a position counted from 1."""
    for spelling in (str, words):
        names = [spelling(name) for name in header]
        if spelling(wanted) and spelling(wanted) in names:
            return names.index(spelling(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise unknown_name(kind, wanted, [name or str(position + 1) for position, name in enumerate(header[:50])])
