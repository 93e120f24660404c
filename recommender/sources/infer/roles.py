"""Which column holds what, in a table with one rating or event a row."""

import re
from collections import Counter

from recommender.errors import RecommenderError
from recommender.sources.cells import is_two_way
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.names import SURE, words
from recommender.sources.reading import Purpose, Role

Roles = dict[Role, Column | None]  # None where it is settled that there is no such column

# Values, unlike names, are evidence of what a column is.
_DEEDS = re.compile(
    r"(view|click|cart|basket|purchase|transaction|checkout|wishlist|bought|\b(buy|order|pv|fav|play|rate|rating))e?d?\b"
)
_OPINIONS = re.compile(r"(?i).*\b((dis)?(agree|like|satisfie)d?|loved?|hated?|good|bad|great|poor|excellent|awful)\b")
_CLOCK = re.compile(r"\d?\d:\d\d(:\d\d)?( ?[AaPp][Mm])?")
_MOST_KINDS = 50
ONE_PERSON = "If these are all one person's, give them to `recommender recommend --ratings`."


def long_roles(columns: Columns, purpose: Purpose) -> dict[Role, Column]:
    finder = _Finder(columns, purpose)
    finder.by_name("user")
    finder.by_name("item")
    if purpose == "pairs":
        finder.ids()
        finder.time()
        return {role: column for role, column in finder.roles.items() if column and role in ("user", "item", "time")}
    finder.time()
    finder.by_name("rating")
    finder.ids()
    finder.event()
    finder.rating()
    finder.details_of_a_log()
    return {role: column for role, column in finder.roles.items() if column}


def clock_of(columns: Columns, dates: Column | None) -> Column | None:
    """A column of times of day that goes with a column of dates."""
    if dates is None or any(":" in cell for cell in dates.said[:20]):
        return None
    return next((one for one in columns.named("time") if one.said and all(map(_CLOCK.fullmatch, one.said))), None)


class _Finder:
    """Gives out the roles one by one. An option comes first, then a name, then being the only column that fits."""

    def __init__(self, columns: Columns, purpose: Purpose) -> None:
        self.columns, self.purpose, self.has_header = columns, purpose, columns.grid.has_header
        self.roles: Roles = dict(columns.given)
        self._free = columns.free
        if self.roles.get("item", True) is None or (purpose != "newcomer" and self.roles.get("user", True) is None):
            raise RecommenderError(f"each row needs a user and an item. {ONE_PERSON}")
        if purpose == "newcomer" and self._is_one_persons():
            self.roles.setdefault("user", None)

    @property
    def left(self) -> list[Column]:
        return [column for column in self._free if column not in self.roles.values()]

    @property
    def known_ids(self) -> list[Column]:
        return [column for column in (self.roles.get("user"), self.roles.get("item")) if column]

    def named(self, kind: str) -> list[Column]:
        return [column for column in self.columns.named(kind) if column not in self.roles.values()]

    def _is_one_persons(self) -> bool:
        first, *others = self.left or self.columns.all
        others = [column for column in others if not column.is_time]
        if self.has_header:
            has_names = self.named("item") and len(others) < 4 and any(one.is_sure("name") for one in self.left)
            return not self.named("user") and not has_names
        return not others or (len(others) == 1 and others[0].could_rate and 2 * first.n_distinct > len(first.filled))

    def by_name(self, role: Role) -> None:
        if role == "rating":
            # Beside prices or kinds of event, a vague name such as "value" is more likely to be money.
            is_shops = any(one.kind == "quantity" or "price" in words(one.name) or _is_kinds(one) for one in self.left)
            is_alone = not is_shops and sum(map(self._may_rate, self.left)) < 2
            named = [one for one in self.named(role) if one.doubt < 2 * SURE or (one.could_rate and is_alone)]
        else:
            named = [one for one in self.named(role) if one.could_be_ids]
        if any(words(one.name)[-1:] in (["body"], ["text"], ["review"]) for one in self.left):
            named.sort(key=lambda one: words(one.name) == ["title"])  # beside a review, that may be its own title
        if role != "user" or self.columns.grid.is_all_sampled:  # a long log may well start with guests
            named = [one for one in named if one.filled] or named[:1]
        if role not in self.roles and named:
            tied = [one for one in named if one.doubt == named[0].doubt or _outdoes(one, named[0])]
            if len(tied) > 1:
                raise self._question(role, f"the {role} could be in any of {listing(tied)}")
            self.roles[role] = named[0]
            if role == "user" and not named[0].filled and self.columns.grid.is_all_sampled:
                raise self._question(role, f"{named[0].label} is empty, so there is no user")

    def time(self) -> None:
        told = self.columns.options.time_format or self.columns.options.time_unit

        def holds_times(one: Column) -> bool:
            """A column "time" may hold minutes, and "date_diff" days. A spreadsheet's day counts are far larger."""
            is_likely = one.doubt in (0, SURE) or (one.doubt < 2 * SURE and (one.is_text or one.highest > 20_000))
            return one.is_time or (bool(told or is_likely) and any(re.search(r"\d", cell) for cell in one.said))

        def rank(one: Column) -> tuple[int, bool, bool]:
            """Of names that are as sure, not the day that the user joined, nor one that only some rows have."""
            is_an_ids_own = any(one.follows(ids, 0) for ids in self.known_ids)
            return one.doubt, len(one.said) < 0.9 * len(one.sample), is_an_ids_own

        named = sorted(filter(holds_times, self.named("time")), key=rank)
        # Under an unknown name, a long number may be any id, and a date may be the item's or the user's own.
        last = self.left[-1:] if self.has_header and len(self.columns.all) <= 4 else []
        unnamed = [
            one
            for one in self.left
            if one.is_time
            and not one.kind
            and (not one.could_be_ids or one in last or (not self.has_header and one.position > 1))
            and not (len(self.columns.all) > 4 and any(map(one.follows, self.known_ids)))
        ]
        unfilled = [one for one in self.named("time") if not one.filled]
        self.roles.setdefault("time", next(iter(named + unnamed + unfilled), None))

    def ids(self) -> None:
        wanted: list[Role] = [role for role in ("user", "item") if role not in self.roles]
        if wanted and not self.has_header:
            self._by_position(wanted)
        elif wanted:
            fits = [one for one in self.left if one.could_be_ids and _may_name(one, wanted[0])]
            if self.purpose == "log":  # in a list of items, or one person's diary, no user or no item comes twice
                fits = [one for one in fits if not any(column.is_unique for column in (one, *self.known_ids))]
            fits = [one for one in fits if one.is_sure("name")] or fits
            if self.purpose == "newcomer":
                fits = [one for one in fits if not one.could_rate] or fits
            if len(fits) > 1:
                raise self._question(wanted[0], f"the {wanted[0]} could be in any of {listing(fits)}")
            if len(fits) < len(wanted):
                raise self._question(wanted[0], f"none of {listing(self.columns.all)} is plainly the {wanted[0]}")
            self.roles[wanted[0]] = fits[0]

    def _by_position(self, wanted: list[Role]) -> None:
        """With no header, the order is user, item, rating, time."""
        left = self.left
        if len(left) > 3 and left[0].is_unique and left[3].could_rate and not left[1].is_unique:
            if not left[0].counts_rows:
                raise self._question(wanted[0], f"{left[0].label} is different in every row, so may be a row's key")
            self._free = left = left[1:]
        for role, column in zip(wanted, [*left, None, None], strict=False):
            if column is None or not column.could_be_ids:
                raise self._question(role, f"with no header, the {role} is not where it is expected")
            self.roles[role] = column

    def event(self) -> None:
        kinds = sorted(
            (one for one in self.left if _is_kinds(one, self.roles.get("rating"))), key=lambda one: one.doubt
        )
        if "rating" not in self.roles:  # an "interaction" from 1 to 5 may be one
            kinds = [one for one in kinds if not (len(words(one.name)) == 1 and one.numbers and self._may_rate(one))]
        if "event" not in self.roles and len(kinds) > 1 and kinds[0].doubt == kinds[1].doubt:
            raise self._question("event", f"the kind of event could be in any of {listing(kinds)}")
        self.roles.setdefault("event", next(iter(kinds), None))

    def rating(self) -> None:
        if "rating" not in self.roles:
            self.roles["rating"] = self._unnamed_rating()
        column, options = self.roles["rating"], self.columns.options
        if column is None or "rating" in self.columns.given or options.scale or not options.doubts_values:
            return
        if column.is_whole and not column.is_scale and 2 * column.n_distinct > len(column.sample):
            raise RecommenderError(
                f"{column.label} holds numbers from {min(column.numbers):.0f} to {max(column.numbers):.0f}, "
                "more like ids or counts than ratings. If they are ratings, give their --scale. "
                "If not, name the --rating-col, or pass --rating-col none."
            )

    def _unnamed_rating(self) -> Column | None:
        """None only if no column could be one: ratings must not turn into clicks unnoticed."""
        left = self.left if self.has_header else [one for one in self.left if one.said]
        fits = list(filter(self._may_rate, left))
        if left and not self.has_header and not self.roles["event"]:
            is_third = not (time := self.roles["time"]) or time.position > left[0].position
            if is_third and (len(left) < 3 or fits in ([], left[:1])):
                return left[0]  # whatever it holds: a row that does not fit is then named
        if self.purpose == "newcomer" and len(fits) == 1 == len(left) and fits[0].could_rate:
            return fits[0]
        if not fits:
            alike = [one for one in self.left if one.kind in ("", "rating") and one.n_distinct < 2 and not one.is_text]
            fits = [one for one in self.columns.in_full(alike) if one.n_distinct > 1 and one.could_rate]
        if not fits:
            return None
        choice = "COLUMN" if fits[1:] else repr(self.columns.option(fits[0]))
        is_worded = fits[0].is_text and not fits[0].could_rate
        raise RecommenderError(
            f"{listing(fits)} might be the rating, or this might be a log of events that have none. "
            f"Pass --rating-col {choice} or --rating-col none."
            + (" Answers in words need a number, as in '4 - good'." if is_worded else "")
        )

    def _may_rate(self, column: Column) -> bool:
        is_unknown = column.kind in ("", "rating") or words(column.name)[-1:] in (["review"], ["feedback"])
        is_unknown |= bool(column.numbers) and (column.kind == "name" or column.is_sure("event"))  # a "label" of 0 or 1
        is_row_number = column.counts_rows and column.position == 0
        is_constant = column.n_distinct == 1 < len(column.filled) == len(column.sample)
        if not is_unknown or is_row_number or (is_constant and not 1 < column.highest <= 10):
            return False
        recurring = [one for one in self.known_ids if 4 < one.n_distinct < len(column.filled) / 2]
        if len(column.filled) > 50 and column.n_distinct > 1 and any(column.follows(one, 0) for one in recurring):
            return False  # it describes the user or the item
        is_of_a_sale = not column.kind and self.columns.named("quantity") and self.columns.named("measure")
        if is_of_a_sale and (is_two_way(column.said) or any(number * 2 % 1 for number in column.numbers)):
            return False  # a shop's flags and sums of money
        n_opinions = sum(bool(_OPINIONS.match(cell)) for cell in column.said) if column.n_distinct <= 12 else 0
        is_rating_in_name = column.kind == "rating" and bool(column.numbers)
        return column.could_rate or 3 * n_opinions > len(column.said) or is_rating_in_name

    def details_of_a_log(self) -> None:
        if self.roles.get("rating") and not self.roles["event"]:
            return
        item = self.known_ids[-1]
        mark = r"^\[.*,.*\]$" + ("|[,;|]" if item.name.lower().endswith("s") else "")
        if "item" not in self.columns.given and 2 * sum(bool(re.search(mark, one)) for one in item.filled) > len(
            item.filled
        ):
            raise RecommenderError(f"{item.label} holds lists, such as {item.filled[0][:60]!r}. Save one item a row.")
        positions = [one for one in self.named("order") if one.numbers and all(map(float.is_integer, one.numbers))]
        has_times = (times := self.roles["time"]) and times.filled
        self.roles.setdefault("order", None if has_times else next(iter(positions), None))
        self.roles.setdefault("quantity", next((one for one in self.named("quantity") if not one.is_text), None))
        titles = (one for one in self.named("item") + self.named("name") if _is_title(one, item))
        self.roles.setdefault("title", next(titles, None))

    def _question(self, role: Role, problem: str) -> RecommenderError:
        first_row = ", ".join(column.sample[0] for column in self.columns.all[:8])[:120]
        flags = "--user-col and --item-col" if role == "user" and not self.roles.get("item") else f"--{role}-col"
        return RecommenderError(
            f"{problem} (the first row is: {first_row}). Say which with {flags}, or pass --layout users-in-rows if "
            f"each row holds all of one user's ratings, as numbers. {ONE_PERSON if role == 'user' else ''}".strip()
        )


def _outdoes(rival: Column, surest: Column) -> bool:
    """Whether a second id shows that an "item_id" may only number an order's lines, or a "user_id" be the clerk."""
    n_recurring = sum(count > 1 for count in Counter(rival.said).values())  # not just a mark for "no ISBN"
    if rival.kind == "rating" or rival.doubt not in (1, SURE + 1) or n_recurring < 10 or rival.follows(surest):
        return False
    is_row_key = surest.kind == "item" and surest.is_unique
    return is_row_key or (rival.n_distinct > 2 * surest.n_distinct and surest.follows(rival) is False)


def _may_name(column: Column, role: Role) -> bool:
    if column.kind == "id":  # but not a row's number, nor an order's
        is_of_a_record = re.search("order|invoice|transaction|review|rating|receipt", column.name.lower())
        return not is_of_a_record and not (column.doubt == 0 and column.counts_rows)
    kinds = ("", "name", "event") if role == "item" else ("",)
    return column.is_sure("name") or (bool(column.name) and column.kind in kinds)


def _is_kinds(column: Column, rating: Column | None = None) -> bool:
    """Beside ratings it takes more to tell, as "Action" may be a genre, and a kind makes events of unrated rows."""
    if not 0 < column.n_distinct <= _MOST_KINDS or column.is_time or column.kind not in ("", "event"):
        return False
    deeds = {cell for cell in set(column.filled) if len(cell) < 30 and _DEEDS.search(" ".join(words(cell)))}
    are_deeds = 2 * sum(cell in deeds for cell in column.filled) > len(column.filled)
    if rating is None:
        return column.is_sure("event") or are_deeds
    has_gaps = len(rating.said) < len(rating.sample)
    is_named = column.is_sure("event") and (column.is_text or len(words(column.name)) > 1)
    return is_named + are_deeds + has_gaps > 1


def _is_title(column: Column, item: Column) -> bool:
    """A title goes with its item. If no item comes twice so does a user's name, and the header must decide."""
    if not column.is_text or words(column.name)[-1] in ("id", "sku", "code", "asin", "isbn", "handle"):
        return False
    if (agrees := column.follows(item)) is None:
        return column.kind == "item" or column.doubt == SURE
    return agrees and 2 * column.n_distinct > item.n_distinct
