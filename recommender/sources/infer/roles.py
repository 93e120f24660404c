"""Which column holds what, in a table with one rating or event a row."""

import re
from collections import Counter

import numpy as np

from recommender.errors import RecommenderError
from recommender.sources.cells import RatingReader, is_two_way
from recommender.sources.infer.columns import Column, Columns, listing
from recommender.sources.names import SURE, subject_of, words
from recommender.sources.reading import Purpose, Role

# Values, unlike names, are evidence of what a column is.
_DEEDS = re.compile(
    r"(view|click|cart|basket|purchase|transaction|checkout|wishlist|bought|\b(buy|order|pv|fav|play|rate|rating))e?d?\b"
)
_OPINIONS = re.compile(r"(?i).*\b((dis)?(agree|like|satisfie)d?|loved?|hated?|good|bad|great|poor|excellent|awful)\b")
_CLOCK = re.compile(r"\d?\d:\d\d(:\d\d)?( ?[AaPp][Mm])?")
_MOST_KINDS = 50
ONE_PERSON = "If these are all one person's, give them to `recommender recommend --ratings`."


class Roles:
    """Gives out the roles one by one. An option comes first, then a name, then being the only column that fits."""

    def __init__(self, columns: Columns, purpose: Purpose) -> None:
        self.columns, self.purpose, self.has_header = columns, purpose, columns.grid.has_header
        self.given: dict[Role, Column | None] = dict(columns.given)  # None where there is no such column
        self.left = list(columns.free)
        if self.given.get("item", True) is None or (purpose != "newcomer" and self.given.get("user", True) is None):
            raise RecommenderError(f"each row needs a user and an item. {ONE_PERSON}")
        if purpose == "newcomer" and self._is_one_persons():
            self._give("user", [])
        self._named_id("user")
        self._named_id("item")
        self._time()
        if purpose != "pairs":
            self._named_rating()
        self._other_ids()
        if purpose != "pairs":
            self._event_and_rating()
            self._details_of_a_log()
        dates = self.given["time"]
        clocks = (one for one in self._named("time") if one.said and all(map(_CLOCK.fullmatch, one.said)))
        self.clock = next(clocks, None) if dates and ":" not in "".join(dates.said[:20]) else None

    @property
    def _ids(self) -> list[Column]:
        return [column for column in (self.given.get("user"), self.given.get("item")) if column]

    def _named(self, kind: str) -> list[Column]:
        """The surest first."""
        return sorted((column for column in self.left if column.kind == kind), key=lambda column: column.rank)

    def _give(self, role: Role, fitting: list[Column]) -> None:
        """To the one column that fits, if any does, unless the role is taken."""
        if role not in self.given:
            if len(fitting) > 1:
                raise self._question(role, f"the {role} could be in any of {listing(fitting)}")
            self.given[role] = fitting[0] if fitting else None
            self.left = [column for column in self.left if column not in fitting]

    def _give_surest(self, role: Role, named: list[Column]) -> None:
        if named:
            self._give(role, [one for one in named if one.rank == named[0].rank or _outdoes(one, named[0])])

    def _is_one_persons(self) -> bool:
        first, *others = self.left or self.columns.all
        others = [column for column in others if not column.is_time]
        if self.has_header:
            has_names = self._named("item") and len(others) < 4 and any(one.is_sure("name") for one in self.left)
            return not self._named("user") and not has_names
        return not others or (len(others) == 1 and others[0].could_rate and first.is_varied)

    def _named_id(self, role: Role) -> None:
        named = [one for one in self._named(role) if one.could_be_ids and role not in self.given]
        if self._named("review"):
            named.sort(key=lambda one: words(one.name) == ["title"])  # beside a review, that may be its own title
        if named and (role == "item" or self.columns.grid.is_all_sampled):  # a long log may well start with guests
            if role == "user" and not any(one.filled for one in named):
                raise self._question(role, f"{named[0].label} is empty, so there is no user")
            named = [one for one in named if one.filled] or named[:1]
        self._give_surest(role, named)

    def _named_rating(self) -> None:
        """Beside prices or kinds of event, a vague name such as "value" is more likely to be money."""
        is_shops = any(one.kind == "quantity" or "price" in words(one.name) or _is_kinds(one) for one in self.left)
        is_alone = not is_shops and sum(map(self._may_rate, self.left)) < 2
        named = [one for one in self._named("rating") if one.rank < 2 * SURE or (one.could_rate and is_alone)]
        self._give_surest("rating", [one for one in named if one.filled] or named[:1])

    def _time(self) -> None:
        told, n_columns = self.columns.options.time_format or self.columns.options.time_unit, len(self.columns.all)

        def holds_times(one: Column) -> bool:
            """A column "time" may hold minutes, and "date_diff" days. A spreadsheet's day counts are far larger."""
            is_likely = one.rank in (0, SURE) or (one.rank < 2 * SURE and (one.is_text or one.highest > 20_000))
            return one.is_time or (bool(told or is_likely) and any(re.search(r"\d", cell) for cell in one.said))

        def rank(one: Column) -> tuple[int, bool, bool]:
            """Of names that are as sure, not one that only some rows have, nor the day that the user joined."""
            return one.rank, len(one.said) < 0.9 * len(one.sample), any(one.follows(ids, 0) for ids in self._ids)

        def is_the_rows(one: Column) -> bool:
            """Under an unknown name, a long number may be any id, and a date may be the item's or the user's own."""
            is_in_place = n_columns <= 4 and one is self.left[-1] if self.has_header else one.position > 1
            is_an_ids_own = n_columns > 4 and any(map(one.follows, self._ids))
            return one.is_time and not one.kind and (is_in_place or not one.could_be_ids) and not is_an_ids_own

        named = filter(holds_times, self._named("time"))
        unfilled = (one for one in self._named("time") if not one.filled)
        self._give("time", [*sorted(named, key=rank), *filter(is_the_rows, self.left), *unfilled][:1])

    def _other_ids(self) -> None:
        """With no header, the order is user, item, rating, time. An unknown header is never settled by position."""
        wanted: list[Role] = [role for role in ("user", "item") if role not in self.given]
        left = self.left
        is_keyed = not self.has_header and len(left) > 3 and left[0].is_unique and not left[1].is_unique
        if wanted and is_keyed and left[3].could_rate:
            if not left[0].counts_rows:
                raise self._question(wanted[0], f"{left[0].label} is different in every row, so may be a row's key")
            del left[0]
        for role in wanted:
            fits = [one for one in self.left if _may_name(one, role)] if self.has_header else self.left[:1]
            fits = [one for one in fits if one.could_be_ids]
            if self.has_header and self.purpose == "log":  # in a list of items, or a diary, one of them never recurs
                fits = [one for one in fits if not any(column.is_unique for column in (one, *self._ids))]
            fits = [one for one in fits if one.is_sure("name")] or fits
            if self.purpose == "newcomer":
                fits = [one for one in fits if not one.could_rate] or fits
            if not fits or (self.has_header and len(fits) < len(wanted)):
                raise self._question(role, f"none of {listing(self.columns.all)} is plainly the {role}")
            self._give(role, fits)

    def _event_and_rating(self) -> None:
        kinds = sorted((one for one in self.left if _is_kinds(one, self.given.get("rating"))), key=lambda one: one.rank)
        if "rating" not in self.given:  # an "interaction" from 1 to 5 may be one
            kinds = [one for one in kinds if not (len(words(one.name)) == 1 and one.numbers and self._may_rate(one))]
        self._give("event", [one for one in kinds if one.rank == kinds[0].rank])
        if "rating" not in self.given:
            self._give("rating", self._unnamed_rating())
        column, options = self.given["rating"], self.columns.options
        is_vouched_for = options.rating_col or options.scale or not options.doubts_values
        if column and not is_vouched_for and column.is_whole and column.is_varied and not column.is_scale:
            raise RecommenderError(
                f"{column.label} holds numbers from {min(column.numbers):.0f} to {max(column.numbers):.0f}, "
                "more like ids or counts than ratings. If they are ratings, give their --scale. "
                "If not, name the --rating-col, or pass --rating-col none."
            )

    def _unnamed_rating(self) -> list[Column]:
        """Empty only if no column could be one: ratings must not turn into clicks unnoticed."""
        left, time = [one for one in self.left if one.said or self.has_header], self.given["time"]
        fits = list(filter(self._may_rate, left))
        is_third = left and not (self.has_header or self.given["event"] or (time and time.position < left[0].position))
        if is_third and (len(left) < 3 or fits in ([], left[:1])):
            return left[:1]  # whatever it holds: a row that does not fit is then named
        if self.purpose == "newcomer" and len(fits) == 1 == len(left) and fits[0].could_rate:
            return fits
        if not (fits := fits or list(filter(self._rates_later, self.left))):
            return []
        choice = "COLUMN" if fits[1:] else repr(self.columns.option(fits[0]))
        hint = " Answers in words need a number, as in '4 - good'." * (fits[0].is_text and not fits[0].could_rate)
        raise RecommenderError(
            f"{listing(fits)} might be the rating, or this might be a log of events that have none. "
            f"Pass --rating-col {choice} or --rating-col none.{hint}"
        )

    def _may_rate(self, column: Column) -> bool:
        is_unknown = column.kind in ("", "rating", "review")
        is_unknown |= bool(column.numbers) and (column.kind == "name" or column.is_sure("event"))  # a "label" of 0 or 1
        is_flag = column.n_distinct == 1 < len(column.filled) == len(column.sample) and not 1 < column.highest <= 10
        if not is_unknown or is_flag or (column.counts_rows and column.position == 0):
            return False
        recurring = [one for one in self._ids if 4 < one.n_distinct < len(column.filled) / 2]
        if len(column.filled) > 50 and column.n_distinct > 1 and any(column.follows(one, 0) for one in recurring):
            return False  # it describes the user or the item
        is_of_a_sale = not column.kind and self._named("quantity") and self._named("measure")
        if is_of_a_sale and (is_two_way(column.said) or any(number * 2 % 1 for number in column.numbers)):
            return False  # a shop's flags and sums of money
        n_opinions = sum(bool(_OPINIONS.match(cell)) for cell in column.said) if column.n_distinct <= 12 else 0
        is_named = column.kind == "rating" and bool(column.numbers)
        return column.could_rate or is_named or 3 * n_opinions > len(column.said)

    def _rates_later(self, column: Column) -> bool:
        """The first rows of a sorted table may all be alike."""
        grid = self.columns.grid
        if column.kind not in ("", "rating") or column.n_distinct > 1 or not (column.could_rate or not column.said):
            return False
        reader, found = RatingReader(self.columns.options.missing, two_way=True), set()
        for chunk in () if grid.is_all_sampled else grid.chunks([column.position]):
            values = reader.read(chunk.columns[0].filter(~chunk.is_malformed()))
            found |= set(np.unique(values[np.abs(values) <= 100])[:2])
        return len(found) > 1

    def _details_of_a_log(self) -> None:
        if self.given["rating"] and not self.given["event"]:
            return
        item, times = self._ids[-1], self.given["time"]
        mark = r"^\[.*,.*\]$" + "|[,;|]" * item.name.lower().endswith("s")
        n_lists = sum(bool(re.search(mark, one)) for one in item.filled)
        if "item" not in self.columns.given and 2 * n_lists > len(item.filled):
            raise RecommenderError(f"{item.label} holds lists, such as {item.filled[0][:60]!r}. Save one item a row.")
        positions = [one for one in self._named("order") if one.numbers and all(map(float.is_integer, one.numbers))]
        self._give("order", [] if times and times.filled else positions[:1])
        self._give("quantity", [one for one in self._named("quantity") if not one.is_text][:1])
        self._give("title", [one for one in self._named("item") + self._named("name") if _is_title(one, item)][:1])

    def _question(self, role: Role, problem: str) -> RecommenderError:
        first_row = ", ".join(column.sample[0] for column in self.columns.all[:8])[:120]
        flags = "--user-col and --item-col" if role == "user" and not self.given.get("item") else f"--{role}-col"
        return RecommenderError(
            f"{problem} (the first row is: {first_row}). Say which with {flags}, or pass --layout users-in-rows if "
            f"each row holds all of one user's ratings, as numbers. {ONE_PERSON if role == 'user' else ''}".strip()
        )


def _outdoes(rival: Column, surest: Column) -> bool:
    """Whether a second id shows that an "item_id" may only number an order's lines, or a "user_id" be the clerk."""
    n_recurring = sum(count > 1 for count in Counter(rival.said).values())  # not just a mark for "no ISBN"
    is_an_id = rival.rank in (1, SURE + 1) and n_recurring >= np.clip(rival.n_distinct / 2, 3, 10)
    if rival.kind == "rating" or not is_an_id or rival.follows(surest):
        return False
    is_row_key = surest.kind == "item" and surest.is_unique
    return is_row_key or (rival.n_distinct > 2 * surest.n_distinct and surest.follows(rival) is False)


def _may_name(column: Column, role: Role) -> bool:
    if column.kind == "id":  # but not a row's number, nor an order's
        return subject_of(column.name) != "log" and not (column.rank == 0 and column.counts_rows)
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
        return column.kind == "item" or column.rank == SURE
    return agrees and 2 * column.n_distinct > item.n_distinct
