"""The one table of names: what people call each kind of column, and the files that hold them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from recommender.errors import unknown_name

# Each kind's words, in tiers from the surest to the least sure.
_NAMES = {
    "user": (
        "user uid usr",
        "customer cust client buyer shopper visitor member person household reviewer rater critic judge taster voter "
        "respondent participant viewer reader listener consumer guest panelist "
        "benutzer nutzer kunde kunden utilisateur usuario cliente utente gebruiker uzytkownik "
        "пользователь 用户 ユーザー",
        "profile account student learner friend subject player people patron email emailaddress session anonymous",
    ),
    "item": (
        "item iid",
        "product prod sku stockcode asin isbn article movie film show series anime video book song track album game "
        "joke business place venue restaurant hotel recipe beer wine course app listing perfume dish podcast "
        "artikel produkt produit livre producto produto pelicula filme libro prodotto товар фильм 商品 电影",
        "title titel titre titulo titolo artist content object work program parentasin imdb tmdb tconst const variant "
        "barcode ean upc gtin",
    ),
    "rating": (
        "rating",
        "score star overall rate grade vote bewertung valoracion calificacion puntuacion avaliacao voto "
        "sterne valutazione beoordeling ocena оценка рейтинг 评分 評価",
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
    "name": (
        "name who nom nombre nome naam nickname prenom vorname имя",
        "description desc beschreibung bezeichnung descripcion label",
    ),
    "summary": ("average avg mean median total subtotal sum durchschnitt mittelwert summe gesamt moyenne promedio",),
    "measure": (
        "age gender sex year month latitude longitude duration runtime progress finished status responsetype "
        "price cost amount revenue sale profit discount tax shipping preis prix precio preco prezzo prijs",
    ),
    "code": ("zip zipcode postcode postal phone",),
    "list": ("genre tags categories keywords authors actors cast topics",),
    "review": ("review comment remark feedback text body summary",),
    "detail": (
        "category tag brand city state country ip url uri link language author director publisher occupation "
        "invoice transaction basket",
    ),
}
_FILE_NAMES = {
    "other": "tag link genre genome occupation info trust friend category read tip keyword credit",
    "log": "rating review score vote train training base interaction response event click purchase order sale "
    "transaction invoice receipt",
    "item": "item movie film book product title anime game song artist business recipe catalog catalogue meta article",
    "user": "user customer people member profile",
}
_TIERS = {kind: {one: at for at, some in enumerate(tiers) for one in some.split()} for kind, tiers in _NAMES.items()}
_ID_ENDINGS = ("id", "ids", "key", "no", "nr", "num", "number", "nummer", "code", "uuid", "idx", "index")
# What may follow "user" or "item". An id beats a handle, which beats a name.
_FORMS = (
    _ID_ENDINGS,
    ("", "sku", "isbn", "asin", "ean", "upc"),
    ("handle", "slug", "email"),
    ("name", "title", "description"),
)
_FILLERS = (
    r"the|my|your|what|s|is|full|first|raw|hashed|anon|pseudo|line|lineitem|unique|given|out|of|to|utc|ms|grand|all"
)
SURE = 10
NOT_RATED = ("code", "list", "review", "detail")


class Meaning(NamedTuple):
    kind: str = ""  # a key of the table, "id" for any other id or row number, or nothing for an unknown name
    rank: int = 100  # of two headers of one kind the lower wins. Below SURE, it could be no film's or person's name


def words(name: str) -> list[str]:
    """The lower-case, unaccented words of a header or file name: "Book-Rating" and "bookRating" give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name)
    plain = re.sub("[\u0300-\u0305\u0307-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).casefold())


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning:
    bare = re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$|:[a-z_]+$", "", name).strip()  # "Rating (1-5)", "user_id:token"
    parts = [part for part in words(bare) if not re.fullmatch(_FILLERS, part)]
    if found := _as_id("".join(parts)):
        return found
    is_qualified = " " not in bare and "".join(parts).endswith((*_ID_ENDINGS, "email", "name"))
    if is_qualified and (found := _as_id("".join(parts[1:]))):  # "billing_email"; "beer_beerid" only says it twice
        return found if parts[1].startswith(parts[0]) else Meaning(found.kind, found.rank + 4 * SURE)
    return _by_words([word for part in parts for word in _split(part)]) if name else Meaning()


def _tier(kind: str, word: str) -> int | None:
    return _TIERS[kind].get(word, _TIERS[kind].get(word.removesuffix("s")))


def _as_id(name: str) -> Meaning | None:
    stems = [(name.removesuffix(end), form) for form, ends in enumerate(_FORMS) for end in ends if name.endswith(end)]
    found = [
        Meaning(kind, (SURE * form if tier else 2 * form) + tier)
        for kind in ("user", "item")
        for stem, form in [*stems, (name[2:] if name.startswith("id") else "", 0)]
        if (tier := _tier(kind, stem)) is not None
    ]
    return min(found, key=lambda one: one.rank, default=None)


def _split(word: str) -> list[str]:
    """Words that were run together, as in UNITPRICE or Bestelldatum."""
    for cut in range(4, len(word) - 3) if all(_tier(kind, word) is None for kind in _NAMES) else ():
        if word[cut:] == "rating" or any(word[cut:] in _TIERS[kind] for kind in ("time", "event", "name", "measure")):
            return [word[:cut], word[cut:]]
    return [word]


def _by_words(parts: list[str]) -> Meaning:
    """A name of one word is as sure as its tier, and a word that qualifies it makes it less so."""
    joined, last = "".join(parts), (parts or [""])[-1]
    for kind in _NAMES:
        if (tier := _tier(kind, joined)) is not None:
            return Meaning(kind, SURE * tier)
    if joined in (*_ID_ENDINGS, "", "n", "row", "rownum", "unnamed0", "serial", "sno"):
        return Meaning("id", 0)
    if last in _ID_ENDINGS:
        return Meaning("id", SURE)
    tiers = {kind: [tier for part in parts if (tier := _tier(kind, part)) is not None] for kind in _NAMES}
    if tiers["time"] or last in ("at", "on"):
        is_of_a_thing = not {"release", "birth", "ship", "signup", "join", "joined", "expiry"}.isdisjoint(parts)
        surest = min(tiers["time"], default=1)
        return Meaning("detail") if is_of_a_thing else Meaning("time", SURE * surest + len(parts) - 1)
    if kinds := [kind for kind in ("measure", "quantity", "summary") if tiers[kind]]:
        return Meaning(kinds[0], SURE + 1)
    own = [_tier("rating", part) for part in parts if not (part.isdigit() or part.startswith("review") or _as_id(part))]
    if own and own[-1] in (0, 1):
        return Meaning("rating", 2 * SURE + 1 if None in own else SURE * (0 not in own) + 1)
    if len(parts) == 2 and _tier("event", parts[0]) == 0 and last in ("type", "name", "kind"):
        return Meaning("event", 1)
    kinds = [kind for kind in ("event", "order", "name", *NOT_RATED) if _tier(kind, last) is not None]
    return Meaning(kinds[0], 2 * SURE) if kinds else Meaning()


def is_summary(name: str) -> bool:
    """Whether a label is like "Average rating" or "Grand total", as opposed to "Average Joe"."""
    parts = [part for part in words(name) if not re.fullmatch(_FILLERS, part)]
    own = [part for part in parts if _tier("rating", part) is None and not _as_id(part)]
    return all(_tier("summary", part) is not None for part in own) if own else parts == ["overall"]


def is_code(name: str) -> bool:
    """Whether a column's numbers are only names, as postcodes are."""
    return any(
        word in ("id", "code", "sku", "isbn", "ean", "upc") or word in _TIERS["code"] for word in words(name)[-1:]
    )


def is_list(name: str) -> bool:
    return any(_tier("list", word) is not None for word in words(name))


def subject_of(name: str) -> str | None:
    """What a file's or a sheet's name says it holds: "log" (ratings or events), "item", "user" or "other"."""
    parts = {part.removesuffix("s") for part in words(PurePath(name).name)} | set(words(PurePath(name).name))
    found = (subject for subject, some in _FILE_NAMES.items() if not parts.isdisjoint(some.split()))
    return next(found, "log" if "data" in parts else None)


def locate(wanted: str, header: Sequence[str], kind: str = "column") -> int:
    """The index of the name that the user typed, in any case, or of a position counted from 1."""
    for spelling in (str, words):
        names = [spelling(name) for name in header]
        if spelling(wanted) and spelling(wanted) in names:
            return names.index(spelling(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise unknown_name(kind, wanted, [name or str(position + 1) for position, name in enumerate(header[:50])])
