"""The questions that only all the rows of all the sources can raise."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.gathering import Piece
from recommender.sources.infer.marks import check_marks
from recommender.sources.infer.roles import ONE_PERSON
from recommender.sources.options import ReadOptions

_FEWEST_TO_TELL = 8


def ids_in(pieces: Sequence[Piece], role: str) -> pa.Array:
    """The users, or the items, that have events."""
    chunks = (chunk for piece in pieces for chunk in piece.part.rows[f"{role}_id"].chunks)
    return pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string()).unique()


def check_whole(pieces: Sequence[Piece], options: ReadOptions) -> None:
    filled = [piece for piece in pieces if len(piece.part.rows)]
    _check_users_recur(filled)
    if options.doubts_values and options.user_col is None and not options.guest:
        _check_guests([piece for piece in filled if piece.reading.is_log])
    maxima = {out_of: piece.name for piece in filled for out_of in sorted(piece.part.findings.out_of)}
    if len(maxima) > 1:
        scales = " and ".join(f"out of {out_of:g} in {name}" for out_of, name in maxima.items())
        raise RecommenderError(f"The ratings are on more than one scale: {scales}. Put them on one.")
    rated = [piece.part for piece in filled if "rating" in piece.part.rows.column_names]
    if rated and options.doubts_values and options.scale is None:
        ratings = pa.chunked_array([chunk for part in rated for chunk in part.rows["rating"].chunks])
        check_marks(ratings.drop_null(), set().union(*(part.findings.disowned for part in rated)))


def _check_users_recur(pieces: Sequence[Piece]) -> None:
    is_sure = any(piece.reading.is_user_sure for piece in pieces)
    if not is_sure and len(ids_in(pieces, "user")) == sum(len(piece.part.rows) for piece in pieces) >= _FEWEST_TO_TELL:
        raise RecommenderError(
            f"{pieces[0].name}: the column that would be the user is different in every row, as in a list of items. "
            f"Name the user with --user-col. {ONE_PERSON}"
        )


def _check_guests(logs: Sequence[Piece]) -> None:
    """Some shops write 0 or -1 for every guest, who would become their best customer."""
    if pc.is_in(ids_in(logs, "user"), pa.array(["0", "-1"])).true_count:
        users = pa.chunked_array([chunk for piece in logs for chunk in piece.part.rows["user_id"].chunks])
        counts = pc.value_counts(users.unify_dictionaries())
        top = counts.take(pc.top_k_unstable(counts.field("counts"), 2)).to_pylist()
        if len(counts) > 20 and top[0]["values"] in ("0", "-1") and top[0]["counts"] > 5 * top[1]["counts"]:
            raise RecommenderError(
                f"The user {top[0]['values']} has {top[0]['counts']:,} rows, and the next {top[1]['counts']:,}. "
                f"If it stands for guests, pass --guest {top[0]['values']}. If it is one user, confirm the --user-col."
            )
