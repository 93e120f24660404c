"""All the sources together, and the account of how they were read."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.kernels.sorting import count
from recommender.sources.gathering import Piece
from recommender.sources.grid import some_of
from recommender.sources.infer.whole import check_whole, ids_in
from recommender.sources.long import GUEST, NO_ITEM, RETURN, TOTALS, UNRATED
from recommender.sources.options import ReadOptions
from recommender.sources.part import Part, compacted
from recommender.sources.reading import as_settings
from recommender.sources.sources import printable
from recommender.sources.text import legible
from recommender.sources.times import spelling
from recommender.wording import counted, visible

_MOST_FORMS, _PIECE = 6, 2**21
_SKIPPED = {UNRATED: "", GUEST: " skipped (guests)", NO_ITEM: " skipped", RETURN: " skipped (a negative quantity)"}
_SKIPPED[TOTALS] = " skipped (a row such as 'Total')"
_PAIRS = pa.schema({"user_id": pa.string(), "item_id": pa.string()})


class Collection:
    """Checks the tables as a whole. Test ratings are judged `beside` the training ones, being too few alone."""

    def __init__(self, pieces: Sequence[Piece], options: ReadOptions, beside: "Collection | None" = None) -> None:
        self.options, self.seen = options, _PAIRS.empty_table()  # the unrated rows that count as seen
        self.skipped = sum((Counter(piece.part.findings.skipped) for piece in pieces), Counter[str]())
        self.pieces = list(map(self._without_seen, pieces))
        self.sizes: Counter[Path] = Counter()  # of each file
        for piece in self.pieces:
            self.sizes[Path(piece.path)] += len(piece.part.rows)
        tables = [piece.part.rows for piece in self.pieces if len(piece.part.rows)]
        if not tables:
            where = pieces[0].name if len(pieces) == 1 else f"any of the {len(pieces):,} files"
            advice = "".join(f" It has {clause}." for clause in self._skips())
            advice += " If the user is in another column, name it with --user-col." if self.skipped[GUEST] else ""
            advice += " If they are events, pass --rating-col none." if self.skipped[UNRATED] else ""
            raise RecommenderError(f"There are no ratings or events in {where}.{advice}")
        check_whole([*(beside.pieces if beside else []), *self.pieces], options)
        self.rows = _kinds_merged(pa.concat_tables(tables, promote_options="default"))
        self._examples = f"Users such as {self._some('user_id')}; items such as {self._some('item_id')}."

    def _without_seen(self, piece: Piece) -> Piece:
        if not (piece.reading.options.unrated_is_seen and "rating" in (rows := piece.part.rows).column_names):
            return piece
        is_seen = pc.is_nan(rows["rating"]).fill_null(False)
        seen = rows.select(_PAIRS.names).filter(is_seen).cast(_PAIRS)
        self.seen = pa.concat_tables([self.seen, seen])
        self.skipped[UNRATED] += len(seen)
        return piece._replace(part=piece.part._replace(rows=compacted(rows.filter(pc.invert(is_seen)))))

    def events(self, items: pa.Table | None = None, users: pa.Table | None = None, keep_rows: bool = True) -> Events:
        """Without a table of items, the titles are the log's own. Rows that are not kept can be freed sooner."""
        listed = self._titles() if items is None and "title" in self.rows.column_names else items
        return Events.from_rows(
            self.rows if keep_rows else self._give_up_rows(),
            scale=self.options.scale,
            item_attributes=listed,
            user_attributes=users,
            items_listed=listed is items,
        )

    def _give_up_rows(self) -> pa.Table:
        rows, self.rows = self.rows, Part().rows
        self.pieces = [piece._replace(part=piece.part._replace(rows=self.rows)) for piece in self.pieces]
        for position in (0, 1):  # the ids are numbered a chunk at a time, at 12 bytes a row
            pieces = [one[at : at + _PIECE] for one in rows[position].chunks for at in range(0, len(one), _PIECE)]
            rows = rows.set_column(position, rows.field(position), pa.chunked_array(pieces))
        return rows

    def _titles(self) -> pa.Table:
        """Each item's commonest title. Shops reword them, and write notes in their place."""
        pairs = self.rows.select(["item_id", "title"]).unify_dictionaries()
        items, titles, counts = pairs.group_by(pairs.column_names).aggregate([([], "count_all")]).columns
        table = pa.table({"item": items.cast(pa.string()), "title": legible(titles.cast(pa.string())), "n": counts})
        ranked = table.sort_by([("item", "ascending"), ("n", "descending"), ("title", "ascending")])
        items, titles = ranked.group_by("item", use_threads=False).aggregate([("title", "first")]).columns
        return pa.table({"item_id": items, "title": pc.coalesce(titles, items)}).sort_by("item_id")

    def rejected(self) -> pa.Table:
        return with_paths((piece.name, piece.part.rejected) for piece in self.pieces)

    def ids(self, role: str) -> pa.Array:
        return ids_in(self.pieces, role)

    def forms(self) -> list[str]:
        """A line for each way in which files were read."""
        alike: dict[str, list[str]] = defaultdict(list)
        for piece in self.pieces:
            form, *clauses = piece.reading.account
            if (encoding := piece.part.findings.encoding) and not encoding.startswith("utf-8"):
                form += f", in {encoding.replace('cp1252', 'Windows-1252')}"
                form += "" if encoding.startswith("utf") else " (if letters look wrong, pass --encoding)"
            alike["; ".join([form, *clauses, *piece.part.findings.notes])].append(piece.name)
        lines = [f"{some_of(names, 3)}: {form}." for form, names in alike.items()]
        more = [f"Other files were read in {len(lines) - _MOST_FORMS} more ways."] if len(lines) > _MOST_FORMS else []
        return [visible(line) for line in lines[:_MOST_FORMS] + more]

    def summary(self, events: Events) -> list[str]:
        lines = [*self.forms(), self._examples]
        if swap := next((piece.reading.swap for piece in self.pieces if piece.reading.swap), None):
            lines.append(f"If those are the wrong way round, pass {swap}.")
        if not events.is_all_rated:
            lines.append(f"{counted(len(events), 'event')} {_extent(events)[0]}{_kinds(events)}.")
        if ratings := events.ratings:
            (extent, density), (low, high) = _extent(ratings), ratings.scale
            digits = max(1, int(-np.log10(density)))  # so that a sparse matrix does not round to an empty one
            scale = f"on a scale of {low:g} to {high:g}; sparsity {1 - density:.{digits}%}"
            lines.append(f"{counted(len(ratings), 'rating')} {extent}, {scale}.")
        lines.append(self.losses(events))
        if ratings and (only := ratings.extremes[0]) == ratings.extremes[1]:
            lines.append(f"Every rating is {only:g}, so a run takes them for events, and makes only lists.")
        return [visible(line) for line in lines]

    def losses(self, events: Events) -> str:
        rejected, clauses = self.rejected(), self._skips()
        if events.is_all_rated:
            n_repeats = len(events) - len(events.pairs)
            clauses.insert(0, counted(n_repeats, "repeated pair") + " (the latest rating is kept)" * (n_repeats > 0))
        clauses.append(counted(len(rejected), "rejected row"))
        for first in rejected.slice(0, 1).to_pylist():
            clauses[-1] += f", the first at {first['path']} line {first['line']}: {first['reason']}"
        return visible("; ".join(clauses) + ".")

    def _skips(self) -> list[str]:
        found = [(self.skipped[why], *why.partition(" with "), end) for why, end in _SKIPPED.items()]
        return [counted(size, noun) + "".join(rest) for size, noun, *rest in found if size]

    def _some(self, column: str) -> str:
        firsts = (name for chunk in self.rows[column].chunks[:50] for name in chunk.dictionary[:3].to_pylist())
        return ", ".join(repr(name[:60]) for name in [*dict.fromkeys(firsts)][:3])


def with_paths(rejected: Iterable[tuple[str, pa.Table]]) -> pa.Table:
    """The rejected rows of some files as they are published: path, line, reason and text."""
    return pa.concat_tables(
        rows.select(range(3)).add_column(0, "path", pa.repeat(printable(path), len(rows))) for path, rows in rejected
    )


def pinned(pieces: Sequence[Piece], options: ReadOptions) -> dict[str, Any]:
    """The reading of all the sources as settings, which would give it again with nothing left to infer."""
    tables = {}
    for piece in (piece for piece in pieces if piece.reading.options.layout):
        timing, encoding = piece.reading.timing, piece.part.findings.encoding
        found = {
            "time_format": timing.order and timing.example and spelling(timing.example, timing.order),
            "time_unit": timing.unit,
            "encoding": None if (encoding or "").startswith("utf") else encoding,  # those are never mistaken
        }
        own = piece.reading.options.model_dump(mode="json", exclude_defaults=True)
        tables[printable(piece.name)] = own | {key: value for key, value in found.items() if value and key not in own}
    return as_settings(tables, unshared=() if options.encoding else ("encoding",))  # which would hold for --items too


def _extent(events: Events) -> tuple[str, float]:
    """In words, and the share of all pairs that it fills."""
    n_users, n_items = (int(np.count_nonzero(counts)) for counts in (events.by_user.counts, events.item_counts))
    return f"by {counted(n_users, 'user')} of {counted(n_items, 'item')}", len(events) / (n_users * n_items)


def _kinds(events: Events) -> str:
    counts = [] if events.kinds is None else count(events.kinds, len(events.kind_names)).tolist()
    ranked = sorted(zip(counts, events.kind_names, strict=True), key=lambda pair: -pair[0])
    return ": " * bool(ranked) + some_of([f"{size:,} {name or 'of no kind'}" for size, name in ranked])


def _kinds_merged(rows: pa.Table) -> pa.Table:
    """A stray "Purchase" takes the usual spelling. As a kind of its own it would be rare, and so count for most."""
    if "event" not in rows.column_names:
        return rows
    kinds = rows["event"].combine_chunks()
    names = kinds.dictionary.to_pylist()
    counts = np.bincount(kinds.indices.drop_null(), minlength=len(names))
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names}
    usual = {keys[name]: name for _, name in sorted(zip(counts, names, strict=True))}
    merged = pa.array([usual[keys[name]] for name in names], pa.string()).dictionary_encode()
    return rows.set_column(rows.column_names.index("event"), "event", merged.take(kinds.indices))
