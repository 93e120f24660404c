"""Headers, row labels and file names that say "this is not a rating"."""

from functools import lru_cache

from recommender.sources.headers import role_of, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUMMARY = _set(
    "average avg mean median total totals subtotal sum count stdev durchschnitt mittelwert summe gesamt moyenne somme "
    "promedio totale gemiddelde"
)
_STATISTICS = _set("min max sd std media")  # some are people's names, so they count only beside a surer one
_MEASURES = _set(
    "age gender sex year month occupation country zip zipcode postcode phone latitude longitude price quantity "
    "duration runtime progress finished status helpful votes geschlecht edad"
)
_OF_ORDERS = _set("price cost revenue discount tax shipping invoice order")
_PROSE = _set(
    "comment comments notes feedback remarks review text summary description genre genres category categories tag "
    "tags type brand city state ip url uri link language author director publisher"
)
_FILLERS = _set(
    "rating ratings score scores stars overall grand all my your of the per row user item movie film number no n "
    "rated points release code in seconds minutes what is s any other address location group how old are you"
)
_ROW_NUMBERS = _set("id no nr n num number row rownum rowid index idx unnamed0 unnamed x serial sno slno responseid")
_RECORD_IDS = _set("reviewid ratingid orderid transactionid recordid eventid interactionid")
_NAMES = _set("name names fullname firstname yourname whatisyourname whatsyourname who nom nombre nome naam nickname")

_RATING_FILES = _set("rating review score vote data train training base interaction response")
_ITEM_FILES = _set("item movie film book product title anime game song artist business recipe catalog catalogue meta")
_USER_FILES = _set("user customer people member profile")
_OTHER_FILES = _set("tag link genre genome occupation info trust friend category read checkin tip keyword credit")


def is_summary(name: str) -> bool:
    """Whether a name is like "Average rating", as opposed to "Average Joe"."""
    return _made_of(name, _SUMMARY) or words(name) == ["overall"]


def is_statistic(name: str) -> bool:
    return is_summary(name) or _made_of(name, _SUMMARY | _STATISTICS)


def is_measure(name: str) -> bool:
    """Whether a column holds numbers that are not ratings."""
    return _made_of(name, _SUMMARY | _MEASURES)


def is_description(name: str) -> bool:
    """Whether a column says something about a user or an item, as opposed to being one or rating one."""
    is_address = words(name)[-1:] in (["url"], ["uri"])
    return is_address or "".join(words(name)) in _RECORD_IDS or _made_of(name, _SUMMARY | _MEASURES | _PROSE)


def is_about_an_order(name: str) -> bool:
    """Whether a column of a long table is like "UnitPrice" or "InvoiceNo". In a sheet, such words may be a title's."""
    return not _OF_ORDERS.isdisjoint(words(name))


def is_row_number(name: str) -> bool:
    return name in ("", "#") or "".join(words(name)) in _ROW_NUMBERS


def is_id(name: str) -> bool:
    return words(name)[-1:] == ["id"]


def is_name(name: str) -> bool:
    return "".join(words(name)) in _NAMES


@lru_cache(maxsize=4096)
def is_known_header(name: str) -> bool:
    return bool(name and (role_of(name) or is_name(name) or is_row_number(name) or is_description(name)))


def _made_of(name: str, vocabulary: frozenset[str]) -> bool:
    parts = set(words(name))
    return bool(parts & vocabulary) and parts - _FILLERS <= vocabulary


def file_subject(name: str) -> str | None:
    """What a file's or a sheet's name says it holds: "rating", "item", "user", "other", or nothing."""
    parts = {part.removesuffix("s") for part in words(name)}
    subjects = {"other": _OTHER_FILES, "rating": _RATING_FILES - {"data"}, "item": _ITEM_FILES, "user": _USER_FILES}
    found = next((subject for subject, vocabulary in subjects.items() if parts & vocabulary), None)
    return found or ("rating" if "data" in parts else None)
