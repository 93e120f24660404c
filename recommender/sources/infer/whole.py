"""The questions that only all the rows of all the sources can raise."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recommender.errors import RecommenderError
from recommender.sources.cells import CODES
from recommender.sources.gathering import Piece
from recommender.sources.infer.roles import ONE_PERSON
from recommender.sources.options import ReadOptions

_FEWEST_TO_TELL = 8
_CONTINUOUS = 2000  # more distinct values than this, in a sample, and ratings are not steps of a scale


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


def check_marks(ratings: pa.ChunkedArray, disowned: Collection[float] = ()) -> None:
    """Stops if the ratings, for which no scale was declared, hold such a number.

    `disowned` are those that were labelled like "not seen", which a form may well offer after its best answer.
    """
    counts = _counts(ratings)
    mark = _suspect(counts) if len(counts) > 2 else None
    if mark is None and len(counts) > 2 and max(counts) in disowned and max(counts) not in (5, 10):
        mark = max(counts)
    if mark is not None:
        low, high = min(counts), max(counts)
        others = [value for value in counts if value != mark]
        raise RecommenderError(
            f"{mark:g} may be a mark for 'not rated': it is {counts[mark]:,} of the {len(ratings):,} values, "
            f"and the others run from {min(others):g} to {max(others):g}. "
            f"If it is, pass --missing {mark:g}. If it is a real rating, pass --scale {low:g} {high:g}."
        )


def _counts(ratings: pa.ChunkedArray) -> dict[float, int]:
    counts: dict[float, int] = {}
    if len(ratings.slice(0, 10 * _CONTINUOUS).unique()) > _CONTINUOUS:  # only whole numbers can be marks
        is_whole = pc.equal(ratings, pc.floor(ratings))
        fractions = ratings.filter(pc.invert(is_whole))
        counts = {bound.as_py(): 1 for bound in pc.min_max(fractions).values() if bound.is_valid}
        ratings = ratings.filter(is_whole)
    found = pc.value_counts(ratings)
    return counts | dict(zip(found.field(0).to_pylist(), found.field(1).to_pylist(), strict=True))


def _suspect(counts: dict[float, int]) -> float | None:
    values = sorted(counts)
    ordinary = [value for value in values if value not in CODES]
    if len(ordinary) > 1:
        for mark in (values[-1], values[0]):
            if mark in CODES and _is_far(mark, ordinary, 1.5) and (abs(mark) > 9 or ordinary[0] >= 0):
                return mark
    for mark, others in ((values[-1], values[:-1]), (values[0], values[1:])):
        is_survey_code = mark == 9 and sum(counts.values()) >= 20 and 0 <= others[0] < others[-1] <= 5
        if len(others) > 3 and (is_survey_code or _is_far(mark, others, 5)):
            return mark
    if values[0] == -1 and values[1] >= 0 and (values[-1] > 2 or not values[1].is_integer() or len(values) > 4):
        return -1
    if values[0] == 0 and _stands_out(counts, values):
        return 0
    return None


def _is_far(mark: float, others: list[float], ranges: float) -> bool:
    """Whether a value lies that many times the others' range beyond them, and is of another size altogether."""
    gap = max(mark - others[-1], others[0] - mark)
    return gap > ranges * (others[-1] - others[0]) and (mark <= 0 or mark > 2 * others[-1])


def _stands_out(counts: dict[float, int], values: list[float]) -> bool:
    """Whether 0 is the commonest value, or far commoner than the low ratings next to it, or cut off from the rest."""
    n_zeros, others = counts[0], [counts[value] for value in values[1:]]
    if n_zeros < 2 or n_zeros < 0.01 * sum(others):
        return False
    is_spike = n_zeros > 3 * max(others[:2]) + 5 * np.sqrt(n_zeros) and len(values) < 25
    is_cut_off = values[1] > max(2, values[-1] / 2)
    return bool(is_cut_off or n_zeros > max(others) or (n_zeros == max(others) and n_zeros > 2 * others[0]) or is_spike)
