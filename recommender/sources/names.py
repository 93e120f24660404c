"""The one table of header names: what people call each kind of column."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from recommender.errors import unknown_name

# Each kind's words, in tiers from the surest to the least sure.
_WORDS = {
    "user": (
        "user uid usr",
        "customer cust reviewer rater critic respondent participant member person viewer reader listener visitor "
        "client consumer judge taster voter shopper buyer guest panelist household "
        "benutzer nutzer kunde kunden utilisateur usuario cliente utente gebruiker uzytkownik "
        "пользователь 用户 ユーザー",
        "profile account student learner subject player friend people patron email emailaddress session anonymous",
    ),
    "item": (
        "item iid",
        "movie film product prod book isbn asin sku stockcode song track album anime game joke business restaurant "
        "hotel recipe beer wine course show series video article app place venue listing perfume dish podcast "
        "artikel produkt produit livre producto produto pelicula filme libro prodotto товар фильм 商品 电影",
        "title titel titre titulo titolo artist content object work program parentasin imdb tmdb tconst const variant",
    ),
    "rating": (
        "rating",
        "score star overall rate grade vote bewertung sterne valoracion calificacion puntuacion avaliacao voto "
        "valutazione beoordeling ocena оценка рейтинг 评分 評価",
        "point mark value preference pref note nota liked like weight evaluation",
    ),
    "time": (
        "timestamp unixtime unixreviewtime epoch ts tstamp unix zeitstempel horodateur marcatemporal",
        "datetime date datum fecha дата 时间 日時",
        "time when day zeit hour",
    ),
    "event": ("event action behavior behaviour interaction activity", "type kind"),
    "order": ("position pos sequence seq step", "ordernumber ordernum orderno order"),
    "quantity": ("quantity qty unit menge anzahl cantidad quantite quantita quantidade aantal количество 数量",),
    "name": ("name who nom nombre nome naam nickname", "description desc beschreibung bezeichnung descripcion label"),
    "summary": ("average avg mean median total subtotal sum durchschnitt mittelwert summe gesamt moyenne promedio",),
    "measure": (
        "age gender sex year month zip zipcode postcode phone latitude longitude duration runtime progress finished "
        "status responsetype price cost amount revenue sale profit discount tax shipping "
        "preis prix precio preco prezzo prijs",
    ),
    "detail": (
        "comment feedback remark review text body summary genre category tag brand city state country ip url uri link "
        "language author director publisher occupation invoice transaction basket release birth ship signup",
    ),
}
_TIERS = {
    kind: {word: tier for tier, some in enumerate(tiers) for word in some.split()} for kind, tiers in _WORDS.items()
}
# An id beats a handle, which beats a name.
_FORMS = ("", "sku isbn asin ean upc", "handle slug email", "name title description bezeichnung")
_ENDINGS = {"": 1} | {ending: form for form, endings in enumerate(_FORMS) for ending in endings.split()}
_ID_ENDINGS = ("id", "ids", "key", "no", "nr", "num", "number", "nummer", "code", "uuid", "idx", "index")
_ROW_NUMBERS = {*_ID_ENDINGS, "", "n", "row", "rownum", "unnamed0", "serial", "sno", "slno"}
_FILLERS = {"the", "my", "your", "what", "whats", "s", "is", "full", "first", "raw", "hashed", "anon", "pseudo"}
_FILLERS |= {"line", "lineitem", "unique", "given", "out", "of", "to", "utc", "gmt", "ms", "grand"}
_HEADS = ("time", "event", "quantity", "name", "measure")  # the kinds whose words often end a compound
SURE = 10


class Meaning(NamedTuple):
    kind: str = ""  # a key of the table, "id" for any other id or row number, or nothing for an unknown name
    doubt: int = 100  # of two headers of one kind the lower wins. Below SURE, it could be no film's or person's name


def words(name: str) -> list[str]:
    """The lower-case, unaccented words of a header or file name: "Book-Rating" and "bookRating" give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name)
    plain = re.sub("[\u0300-\u0305\u0307-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).casefold())


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning:
    bare = re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$|:[a-z_]+$", "", name)  # "Rating (1-5)", "user_id:token"
    parts = [part for part in words(bare) if part not in _FILLERS]
    found = _as_id(parts) or _by_words([word for part in parts for word in _split(part)])
    if found.doubt > SURE and re.fullmatch(r"[a-z_]+\.[\w.]+", bare):  # "reviews.username"
        inner = meaning(bare.partition(".")[2])
        if inner.kind in ("user", "item", "rating") and words(bare)[-1] != "title":
            return Meaning(inner.kind, inner.doubt + 2 * SURE)
    if found.kind in ("", "id", "name") and len(parts) > 1 and " " not in bare.strip():  # "billing_email"
        rest = _as_id(parts[1:])
        if rest and (parts[-1] in (*_ID_ENDINGS, "email") or parts[-1].endswith("name")):
            return Meaning(rest.kind, rest.doubt + 4 * SURE)
    return found if name else Meaning()


def _tier(kind: str, word: str) -> int | None:
    return _TIERS[kind].get(word, _TIERS[kind].get(word.removesuffix("s")))


def _split(word: str) -> list[str]:
    """Words that were run together, as in UNITPRICE or Bestelldatum."""
    if all(_tier(kind, word) is None for kind in _WORDS):
        for cut in range(4, len(word) - 3):
            if word[cut:] == "rating" or any(word[cut:] in _TIERS[kind] for kind in _HEADS):
                return [word[:cut], word[cut:]]
    return [word]


def _as_id(parts: list[str]) -> Meaning | None:
    joined = "".join(parts)
    stems = [
        (joined.removesuffix(end), form)
        for end, form in (_ENDINGS | dict.fromkeys(_ID_ENDINGS, 0)).items()
        if joined.endswith(end)
    ]
    stems += [(joined[2:], 0)] * joined.startswith("id")
    if parts and joined == f"{parts[0] * 2}id":  # "beer_beerid"
        stems.append((parts[0], 0))
    found = [
        Meaning(kind, (SURE * form if tier else 2 * form) + tier)
        for kind in ("user", "item")
        for stem, form in stems
        if (tier := _tier(kind, stem)) is not None
    ]
    return min(found, key=lambda one: one.doubt, default=None)


def _by_words(parts: list[str]) -> Meaning:
    """A name of one word is as sure as its tier, and each word that qualifies it adds doubt."""
    joined, last = "".join(parts), (parts or [""])[-1]
    tiers = {kind: [_tier(kind, part) for part in parts] for kind in _WORDS}
    for kind in _WORDS:
        if (tier := _tier(kind, joined)) is not None:
            return Meaning(kind, SURE * tier)
    if joined in _ROW_NUMBERS or (last in _ID_ENDINGS and last != "n"):
        return Meaning("id", 0 if joined in _ROW_NUMBERS else SURE)
    is_about = {kind: any(tier is not None for tier in tiers[kind]) for kind in _WORDS}
    if is_about["time"] or last in ("at", "on"):
        is_of_a_thing = not {"release", "birth", "ship", "signup", "join", "joined", "expiry"}.isdisjoint(parts)
        surest = min((tier for tier in tiers["time"] if tier is not None), default=1)
        return Meaning("detail") if is_of_a_thing else Meaning("time", SURE * surest + len(parts) - 1)
    for kind in ("measure", "quantity", "summary"):
        if is_about[kind]:
            return Meaning(kind, SURE + 1)
    own = [
        tier
        for part, tier in zip(parts, tiers["rating"], strict=True)
        if not (part.isdigit() or part == "review" or any(_tier(kind, part) is not None for kind in ("user", "item")))
    ]
    if own and own[-1] in (0, 1):
        return Meaning("rating", 2 * SURE + 1 if None in own else SURE * (0 not in own) + 1)
    if is_about["event"] and all(tier is not None for tier in tiers["event"][:-1]) and last in ("type", "name", "kind"):
        return Meaning("event", 1)
    for kind in ("event", "order", "name", "detail"):
        if parts and tiers[kind][-1] is not None:
            return Meaning(kind, 2 * SURE)
    return Meaning()


def is_summary(name: str) -> bool:
    """Whether a label is like "Average rating" or "Grand total", as opposed to "Average Joe"."""
    parts = [part for part in words(name) if part not in _FILLERS and _tier("rating", part) is None]
    return all(_tier("summary", part) is not None for part in parts) if parts else words(name) == ["overall"]


def locate(wanted: str, header: Sequence[str], kind: str = "column") -> int:
    """The index of the name that the user typed, in any case, or of a position counted from 1."""
    for spelling in (str, words):
        names = [spelling(name) for name in header]
        if spelling(wanted) and spelling(wanted) in names:
            return names.index(spelling(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise unknown_name(kind, wanted, [name or str(position + 1) for position, name in enumerate(header[:50])])
