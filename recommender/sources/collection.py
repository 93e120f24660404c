"""All the sources together: the checks that no single file can settle, and the account of how they were read."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.dataset.events import Events
from recommender.errors import RecommenderError
from recommender.sources.gathering import Piece, ids_in
from recommender.sources.grid import some_of
from recommender.sources.infer.whole import check_whole
from recommender.sources.long import GUEST, NO_ITEM, RETURN, UNRATED
from recommender.sources.options import ReadOptions
from recommender.sources.part import with_path
from recommender.sources.text import legible
from recommender.wording import counted, visible

_MOST_FORMS = 6
_SKIPPED = {
    UNRATED: "",
    GUEST: " skipped (guests)",
    NO_ITEM: " skipped",
    RETURN: " skipped (a negative quantity)",
}


@dataclass
class Collection:
    pieces: list[Piece]
    rows: pa.Table  # user_id, item_id and perhaps rating, occurred_at, position, event and title

    @classmethod
    def of(cls, pieces: Sequence[Piece], options: ReadOptions, beside: "Collection | None" = None) -> "Collection":
        """Checks the tables as a whole. Test ratings are judged `beside` the training ones, being too few alone."""
        tables = [piece.part.rows for piece in pieces if len(piece.part.rows)]
        if not tables:
            where = pieces[0].name if len(pieces) == 1 else f"any of the {len(pieces):,} files"
            skipped = "".join(f" It has {clause}." for clause in _skips(pieces))
            skipped += " If the user is in another column, name it with --user-col." if "no user" in skipped else ""
            skipped += " If they are events, pass --rating-col none." if UNRATED in skipped else ""
            raise RecommenderError(f"There are no ratings or events in {where}.{skipped}")
        check_whole([*(beside.pieces if beside else []), *pieces], options)
        return cls(list(pieces), _kinds_merged(pa.concat_tables(tables, promote_options="default")))

    def events(
        self, scale: tuple[float, float] | None, items: pa.Table | None = None, users: pa.Table | None = None
    ) -> Events:
        """Without a table of items, the titles are the log's own, if it has any."""
        attributes = self._titles() if items is None else items
        return Events.from_rows(
            self.rows, scale=scale, item_attributes=attributes, user_attributes=users, items_listed=attributes is items
        )

    def _titles(self) -> pa.Table | None:
        """Each item's commonest title. Shops reword them, and write notes in their place."""
        if "title" not in self.rows.column_names:
            return None
        counts = (
            self.rows.select(["item_id", "title"])
            .unify_dictionaries()
            .group_by(["item_id", "title"])
            .aggregate([([], "count_all")])
        )
        counts = pa.table(
            [counts[0].cast(pa.string()), legible(counts[1].cast(pa.string())), counts[2]], ["item_id", "title", "n"]
        )
        ranked = counts.sort_by([("item_id", "ascending"), ("n", "descending"), ("title", "ascending")])
        first = ranked.group_by("item_id", use_threads=False).aggregate([("title", "first")]).sort_by("item_id")
        return pa.table({"item_id": first["item_id"], "title": pc.coalesce(first["title_first"], first["item_id"])})

    def rejected(self) -> pa.Table:
        """path, line, reason and text."""
        found = [piece for piece in self.pieces if len(piece.part.rejected)] or self.pieces[:1]
        return pa.concat_tables(with_path(piece.part.rejected, piece.name) for piece in found)

    def seen(self) -> pa.Table:
        """user_id and item_id of the unrated rows that count as seen."""
        return pa.concat_tables(piece.part.seen for piece in self.pieces)

    def ids(self, role: str) -> pa.Array:
        return ids_in(self.pieces, role)

    def forms(self) -> list[str]:
        """A line for each way in which files were read."""
        alike: dict[str, list[str]] = defaultdict(list)
        for piece in self.pieces:
            form, *clauses = piece.reading.account
            if (encoding := piece.part.findings.encoding) and not encoding.startswith("utf-8"):
                name = "Windows-1252" if encoding == "cp1252" else encoding
                form += f", in {name}" + (
                    "" if encoding.startswith("utf") else " (if letters look wrong, pass --encoding)"
                )
            alike["; ".join([form, *clauses, *piece.part.findings.notes])].append(piece.name)
        lines = [f"{some_of(names, 3)}: {form}." for form, names in alike.items()]
        more = [f"Other files were read in {len(lines) - _MOST_FORMS} more ways."] if len(lines) > _MOST_FORMS else []
        return [visible(line) for line in lines[:_MOST_FORMS] + more]

    def summary(self, events: Events) -> list[str]:
        lines = [
            *self.forms(),
            f"Users such as {self._examples('user')}; items such as {self._examples('item')}.",
        ]
        if swap := next((piece.reading.swap for piece in self.pieces if piece.reading.swap), None):
            lines.append(f"If those are the wrong way round, pass {swap}.")
        if not events.is_all_rated:
            lines.append(f"{counted(len(events), 'event')} {_extent(events)}{self._kinds()}.")
        if ratings := events.ratings:
            sparsity = 1 - len(ratings) / np.prod(_sizes(ratings), dtype=float)
            low, high = ratings.scale
            digits = max(1, int(-np.log10(1 - sparsity)))  # so that a sparse matrix does not round to an empty one
            lines.append(
                f"{counted(len(ratings), 'rating')} {_extent(ratings)}, on a scale of {low:g} to {high:g}; "
                f"sparsity {sparsity:.{digits}%}."
            )
        lines.append(self.losses(events))
        if ratings and ratings.extremes[0] == ratings.extremes[1]:
            lines.append(
                f"Every rating is {ratings.values[0]:g}, so a run takes them for events, and makes only lists."
            )
        return [visible(line) for line in lines]

    def losses(self, events: Events) -> str:
        rejected, clauses = self.rejected(), _skips(self.pieces)
        if events.is_all_rated:
            n_repeats = len(events) - len(events.pairs)
            clauses.insert(
                0, counted(n_repeats, "repeated pair") + (" (the latest rating is kept)" if n_repeats else "")
            )
        clauses.append(counted(len(rejected), "rejected row"))
        for first in rejected.slice(0, 1).to_pylist():
            clauses[-1] += f", the first at {first['path']} line {first['line']}: {first['reason']}"
        return visible("; ".join(clauses) + ".")

    def _kinds(self) -> str:
        if "event" not in self.rows.column_names:
            return ""
        counts = sorted(
            pc.value_counts(self.rows["event"].cast(pa.string())).to_pylist(), key=lambda one: -one["counts"]
        )
        return ": " + some_of([f"{one['counts']:,} {one['values'] or 'of no kind'}" for one in counts])

    def _examples(self, role: str) -> str:
        firsts = (name for chunk in self.rows[f"{role}_id"].chunks[:50] for name in chunk.dictionary[:3].to_pylist())
        return ", ".join(repr(name[:60]) for name in [*dict.fromkeys(firsts)][:3])


def _sizes(events: Events) -> tuple[int, int]:
    return int(np.count_nonzero(events.by_user.counts)), int(np.count_nonzero(events.item_counts))


def _extent(events: Events) -> str:
    n_users, n_items = _sizes(events)
    return f"by {counted(n_users, 'user')} of {counted(n_items, 'item')}"


def _skips(pieces: Sequence[Piece]) -> list[str]:
    counts = sum((Counter(piece.part.findings.skipped) for piece in pieces), Counter[str]())
    clauses = []
    for why, ending in _SKIPPED.items():
        noun, joint, rest = why.partition(" with ")
        clauses += [f"{counted(counts[why], noun)}{joint}{rest}{ending}"] if counts[why] else []
    return clauses


def _kinds_merged(rows: pa.Table) -> pa.Table:
    """A stray "Purchase" takes the usual spelling. As a kind of its own it would be rare, and so count for most."""
    if "event" not in rows.column_names:
        return rows
    kinds = rows["event"].unify_dictionaries()
    names = kinds.chunk(0).dictionary.to_pylist()
    counts = sum(np.bincount(chunk.indices.drop_null(), minlength=len(names)) for chunk in kinds.chunks)
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names}
    usual = {keys[name]: name for _, name in sorted(zip(np.atleast_1d(counts), names, strict=True))}
    merged = pa.array([usual[keys[name]] for name in names], pa.string()).dictionary_encode()
    column = pa.chunked_array([merged.take(chunk.indices) for chunk in kinds.chunks])
    return rows.set_column(rows.column_names.index("event"), "event", column)
